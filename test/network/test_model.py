import pytest
import torch

from oftrack_model.errors import OFTrackError
from oftrack_model.manifest import SHIPPED, Manifest
from oftrack_model.network.model import WEIGHTS_FILE, FlowModel, read_tensors
from oftrack_model.settings.network import NetworkSettings


def test_a_saved_model_reads_back_as_it_was(tmp_path):
    model = FlowModel(Manifest(NetworkSettings(width=16, grid=1), (8, 16), [0.5]))
    model.save(tmp_path)
    assert Manifest.read(tmp_path) == model.manifest
    torch.testing.assert_close(read_tensors(tmp_path / WEIGHTS_FILE), model.state_dict(), rtol=0, atol=0)


def test_weights_that_are_cut_short_are_refused(tmp_path):
    path = tmp_path / WEIGHTS_FILE
    path.write_bytes((SHIPPED / "standalone" / WEIGHTS_FILE).read_bytes()[:20_000])
    with pytest.raises(OFTrackError, match="cannot read weights"):
        read_tensors(path)
