"""Floors on real sequences, a little under what the shipped weights and the default settings reach."""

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

    def run(name, stride=1, features="standalone", **settings):
        source = open_source(data / SEQUENCES[name])
        if (name, features) not in cached:
            frames = (frame for frame, _ in zip(source, range(FRAMES)))
            cached[name, features] = remember(
                Settings(features=features), frames, [name], tmp_path_factory.mktemp(name)
            )
        perception = load_perception(Settings(features=features))
        results = replay(perception, cached[name, features][::stride], settings | {"classes": name})
        return score(Truth(read_labels(source.labels), range(0, FRAMES, stride)), results, name)["HOTA"]

    yield run
    load_perception.cache_clear()


@pytest.mark.parametrize(
    ("name", "settings", "floor"),
    [
        ("car", {}, 64),
        ("car", {"stride": 2}, 64),
        ("car", {"stride": 5}, 54),
        ("car", {"detect_every": 4}, 57),
        ("car", {"mode": "section"}, 64.5),
        ("person", {}, 48),
        ("person", {"stride": 5}, 50.5),
        ("person", {"features": "shared"}, 48),
        ("person", {"mode": "section"}, 52),
        ("person", {"mode": "offline"}, 54),
    ],
)
def test_hota_holds_its_floor(hota, name, settings, floor):
    assert hota(name, **settings) >= floor


def test_flow_carries_tracks_between_keyframes_better_than_the_motion_prior(hota):
    assert hota("car", detect_every=4) > hota("car", detect_every=4, flow=False) + 1.5
