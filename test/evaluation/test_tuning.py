import json

import numpy as np
import pytest

from oftrack_model import Tracker
from oftrack_model.errors import OFTrackError
from oftrack_model.evaluation.replay import load_perception, remember, replay
from oftrack_model.evaluation.tuning import search_space
from oftrack_model.formats import Labels
from oftrack_model.io.sources import open_source
from oftrack_model.settings import Settings

SMALL = {"backend": "onnxruntime", "input_pixels": 256 * 192, "threads": 1}


@pytest.fixture
def tune(oftrack, walk, tmp_path):
    """Tunes birth_score, from 0.6, on true boxes that score `early` while tuning and `late` when held out."""

    def run(early, late, *flags):
        rows = [line.split(",") for line in (walk / "gt/gt.txt").read_text().splitlines()]
        lines = [f"{row[0]},-1,{','.join(row[2:6])},{early if int(row[0]) <= 28 else late}\n" for row in rows]
        (tmp_path / "detections.txt").write_text("".join(lines))
        (tmp_path / "start.yaml").write_text(json.dumps(SMALL | {"birth_score": 0.6, "preset": "people"}))
        status, said = oftrack(
            *("tune", walk, "--config", tmp_path / "start.yaml", "--detections", tmp_path / "detections.txt"),
            *("--search", "birth_score=0.1:0.3", "--trials", 4, *flags),
            *("--out", tmp_path / "tuned.yaml", "--json", tmp_path / "trials.json"),
        )
        assert status == 0, said
        tuned = Settings.resolve({"config": tmp_path / "tuned.yaml"})
        return tuned, json.loads((tmp_path / "trials.json").read_text()), said

    return run


def test_better_settings_are_found_in_parallel_and_written(tune):
    tuned, outcome, _ = tune(0.5, 0.5, "--jobs", 2, "--rates", "native,5")
    assert tuned.birth_score == outcome["best"]["birth_score"] < 0.5
    assert (tuned.preset, tuned.input_pixels, tuned.detections) == ("people", SMALL["input_pixels"], "")
    assert outcome["trials"][0] == {"birth_score": 0.6, "HOTA": 0} and len(outcome["trials"]) == 4
    assert list(outcome["tuned_on"][1]) == ["native", "5", "mean"] and outcome["gain"] > 30


def test_a_gain_on_the_tuned_frames_alone_is_not_kept(tune):
    tuned, outcome, said = tune(0.5, 0.05)
    assert outcome["tuned_on"][1]["mean"] > 30 and outcome["gain"] == 0
    assert tuned.birth_score == 0.6 and "keeps the starting settings" in said


@pytest.mark.parametrize("mode", ["stream", "section"])
@pytest.mark.parametrize("fovea", [False, True])
def test_a_replay_gives_the_tracks_of_the_real_frames(data, yolox_nano, tmp_path, mode, fovea):
    source = open_source(data / "train/kitti/image_02/0000", stride=2)
    frames = [frame for frame, _ in zip(source, range(11))]
    given = SMALL | {"input_pixels": 120_000, "classes": ("car", "person"), "mode": mode, "fovea": fovea}
    models = Settings.resolve(given)
    given |= {"min_score": 0.2}
    tracker = Tracker(**given)
    tracked = [each for frame in frames for each in tracker.update(frame.image, frame.stamp, index=frame.index)]
    real = Labels.from_tracks(tracked + tracker.flush(), tracker.class_names)
    replayed = replay(load_perception(models), remember(models, frames, models.classes, tmp_path), given)
    assert len(real) > 0
    if fovea:  # a replay has the features of whole frames, where the tracker encodes a band
        np.testing.assert_equal(replayed.ids, real.ids)
        np.testing.assert_allclose(replayed.boxes, real.boxes, atol=1)
    else:
        np.testing.assert_equal(vars(replayed), vars(real))


def test_the_search_space_comes_from_the_declarations():
    declared = {name: each.search for name, each in Settings.options().items() if each.search}
    assert search_space([], fixed=()) == declared
    assert search_space([], fixed={"birth_score"}).keys() == declared.keys() - {"birth_score"}
    assert search_space(["detect-every=1:4", "reid"], ()) == {"detect_every": (1, 4), "reid": (False, True)}
    for asked, cause in [("birth_scor", "did you mean"), ("input_pixels", "unknown"), ("hold_s=2:1", "LOW below HIGH")]:
        with pytest.raises(OFTrackError, match=cause):
            search_space([asked], ())


def test_footage_too_short_to_split_is_refused(oftrack, walk, tmp_path):
    flags = "--detections", walk / "gt/gt.txt", "--backend", "onnxruntime", "--input-pixels", 20_000
    status, said = oftrack("tune", walk, "--out", tmp_path / "tuned.yaml", "--rates", 2, *flags)
    assert status == 1 and "10 labelled frames" in said and not list(tmp_path.iterdir())
