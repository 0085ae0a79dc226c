import shutil
from itertools import count

import cv2
import numpy as np
import pytest

from oftrack_model.errors import OFTrackError
from oftrack_model.formats import Labels
from oftrack_model.io.sources import open_source
from oftrack_model.training import footage as module
from oftrack_model.training.footage import footage_of, labelled, load_footage
from oftrack_model.training.frame_store import FrameFiles

PIXELS = 96 * 128


def test_labels_are_scaled_with_their_frames(sequence):
    (footage,) = load_footage([sequence], PIXELS // 4)
    assert footage.images.shape == (20, 48, 64, 3)
    assert footage.boxes[1].tolist() == [[7, 7, 19, 19], [43.5, 28, 55.5, 40]]


def test_frames_read_on_demand_equal_those_decoded_at_once(sequence, footage, monkeypatch):
    monkeypatch.setattr(module, "MOST_DECODED_BYTES", 0)
    (lazy,), frames = load_footage([sequence], PIXELS), np.array([7, 3, 3])
    assert isinstance(lazy.images, FrameFiles) and lazy.images.shape == footage[0].images.shape
    np.testing.assert_array_equal(lazy.images[frames], footage[0].images[frames])
    np.testing.assert_array_equal(lazy.boxes, footage[0].boxes)


def test_a_trackers_output_beside_the_input_gives_its_confident_tracks(sequence, tmp_path):
    shutil.copytree(sequence / "img1", tmp_path / "yard")
    assert load_footage([tmp_path / "yard"], PIXELS)[0].labels is None
    tracks = {1: (20, 0.8), 2: (20, 0.3), 3: (5, 0.9), -1: (20, 0.9)}  # frames and score
    rows = [f"{f + 1},{i},{i},0,9,9,{score},-1,-1,2\n" for i, (count, score) in tracks.items() for f in range(count)]
    (tmp_path / "yard.txt").write_text("".join(rows))
    (footage,) = load_footage([tmp_path / "yard"], PIXELS)
    assert footage.boxes[0].tolist() == [[1, 0, 10, 9]] and set(footage.labels.ids) == {1}


def test_boxes_without_area_are_left_out(sequence):
    labels = Labels.of([0, 0, 0], [1, 2, 3], [[0, 0, 9, 9], [5, 5, 5, 9], [np.nan, 0, 9, 9]])
    assert footage_of(open_source(sequence), labels, PIXELS).labels.ids.tolist() == [1]


def test_unknown_visibility_comes_from_what_stands_in_front():
    labels = Labels.of([0, 0], [1, 2], [[0, 0, 10, 10], [5, 0, 15, 12]])
    assert labelled("pair", 10, np.zeros((1, 16, 16, 3)), labels).visibility.tolist() == [[0.5, 1]]


def test_a_change_of_size_is_refused(sequence, tmp_path):
    shutil.copytree(sequence, tmp_path / "mixed")
    cv2.imwrite(str(tmp_path / "mixed/img1/000004.png"), np.zeros((50, 50, 3), np.uint8))
    with pytest.raises(OFTrackError, match="changes its frame size at frame 4"):
        load_footage([tmp_path / "mixed"], PIXELS)


def test_a_failure_does_not_wait_for_the_other_inputs(sequence, tmp_path, monkeypatch):
    source = open_source(sequence)
    frame, read, most = next(iter(source)), count(), 50_000

    def frames(source):
        if source.name == "bad":
            raise OFTrackError("unreadable")
        return iter(lambda: frame if next(read) < most else None, None)

    monkeypatch.setattr(type(source), "__iter__", frames)
    with pytest.raises(OFTrackError, match="unreadable"):
        load_footage([shutil.copytree(sequence, tmp_path / "bad"), sequence], 16)
    assert next(read) < most


@pytest.mark.parametrize(("path", "fps"), [("kitti/image_02/0002", 10), ("mot/TUD-Stadtmitte", 25)])
def test_real_layouts_load_with_their_labels(path, fps, data, monkeypatch):
    monkeypatch.setattr(module, "MOST_DECODED_BYTES", 0)
    (footage,) = load_footage([data / "train" / path], PIXELS)
    assert footage.fps == fps and footage.boxes.shape[1] > 3 and "dontcare" not in footage.class_names
