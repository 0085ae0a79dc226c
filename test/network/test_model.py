import shutil

import pytest
import torch

from oftrack_model.errors import OFTrackError
from oftrack_model.manifest import SHIPPED, Manifest
from oftrack_model.network.model import WEIGHTS_FILE, FlowModel
from oftrack_model.settings.network import NetworkSettings


def test_a_saved_model_loads_as_it_was(tmp_path):
    model = FlowModel(Manifest(NetworkSettings(width=16, grid=1), (8, 16), [0.5]))
    model.save(tmp_path)
    loaded = FlowModel.load(tmp_path)
    assert loaded.manifest == model.manifest and not loaded.training
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)


def test_weights_that_are_cut_short_or_of_another_size_are_refused(tmp_path):
    Manifest(NetworkSettings(width=16)).write(tmp_path)
    path = shutil.copy(SHIPPED / "standalone" / WEIGHTS_FILE, tmp_path / WEIGHTS_FILE)
    with pytest.raises(OFTrackError, match="does not fit"):
        FlowModel.load(tmp_path)
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(OFTrackError, match="cannot read weights"):
        FlowModel.load(tmp_path)
