import json

import pytest

from oftrack_model.errors import OFTrackError
from oftrack_model.manifest import SHIPPED, Manifest
from oftrack_model.settings.network import NetworkSettings


def test_a_manifest_reads_back_as_it_was(tmp_path):
    manifest = Manifest(NetworkSettings(grid=2, channels=8, steps_px=(1, 2, 3, 4)), (64, 128), [0.25])
    manifest.write(tmp_path)
    assert Manifest.read(tmp_path) == manifest and manifest.query_size == 32


@pytest.mark.parametrize("features", ["standalone", "shared"])
def test_the_shipped_weights_are_what_their_folders_say(features):
    assert Manifest.read(SHIPPED / features).features == features


def test_another_format_is_named(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(OFTrackError, match="has format 99"):
        Manifest.read(tmp_path)


@pytest.mark.parametrize("text", [None, "", "[]", '{"format": 1', '{"format": 1}'])
def test_a_missing_or_damaged_manifest_is_named(tmp_path, text):
    if text is not None:
        (tmp_path / "model.json").write_text(text)
    with pytest.raises(OFTrackError, match="is not a folder of flow weights"):
        Manifest.read(tmp_path)
