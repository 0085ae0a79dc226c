"""Floors on real sequences, a little under what the shipped weights and the default settings reach.

They are in fp32, which every machine rounds alike.
"""

import pytest

from oftrack_model import Settings
from oftrack_model.evaluation.metrics import score
from oftrack_model.evaluation.replay import load_perception, remember, replay
from oftrack_model.evaluation.truth import Truth
from oftrack_model.formats import read_labels
from oftrack_model.io.sources import open_source

SEQUENCES = {"car": "val/kitti/image_02/0001", "person": "val/mot/TUD-Campus"}
FRAMES = 70


@pytest.fixture(scope="module")
def hota(data, yolox_nano, tmp_path_factory):
    cached = {}

    def run(name, stride=1, features="standalone", precision="fp32", **settings):
        source, models = open_source(data / SEQUENCES[name]), Settings(features=features, precision=precision)
        if (name, models) not in cached:
            frames = (frame for frame, _ in zip(source, range(FRAMES)))
            cached[name, models] = remember(models, frames, [name], tmp_path_factory.mktemp(name))
        perception = load_perception(models)
        results = replay(perception, cached[name, models][::stride], settings | {"classes": name})
        return score(Truth(read_labels(source.labels), range(0, FRAMES, stride)), results, name)["HOTA"]

    yield run
    load_perception.cache_clear()


@pytest.mark.parametrize(
    ("name", "settings", "floor"),
    [
        ("car", {}, 64.5),
        ("car", {"stride": 2}, 64.5),
        ("car", {"stride": 5}, 54.5),
        ("car", {"detect_every": 4}, 57.5),
        ("car", {"mode": "section"}, 65),
        ("person", {}, 48.5),
        ("person", {"stride": 5}, 50.5),
        ("person", {"features": "shared"}, 48.5),
        ("person", {"mode": "section"}, 52.5),
        ("person", {"mode": "offline"}, 54.5),
    ],
)
def test_hota_holds_its_floor(hota, name, settings, floor):
    assert hota(name, **settings) >= floor


@pytest.mark.parametrize("name", SEQUENCES)
def test_the_default_precision_keeps_the_accuracy_of_fp32(hota, name):
    assert hota(name, precision="auto") > hota(name) - 1.5


def test_flow_carries_tracks_between_keyframes_better_than_the_motion_prior(hota):
    assert hota("car", detect_every=4) > hota("car", detect_every=4, flow=False) + 1.5
