import json

import pytest

from oftrack_model import Detections
from oftrack_model.formats import read_labels
from oftrack_model.formats.classes import COCO_CLASSES
from oftrack_model.io.text import detection_lines, track_lines


def test_jsonl_is_strict_json_with_a_line_for_each_frame(tracked):
    line = json.loads(track_lines("jsonl", tracked(3), COCO_CLASSES), parse_constant=pytest.fail)
    car = {"id": 2, "class": "car", "score": 0.5, "box": [30, 20.25, 60, 40], "velocity_px_s": [None, None]}
    assert (line["index"], line["stamp"], line["tracks"][1]) == (3, 0.3, car | {"age_s": 0.3, "undetected_s": 0.1})
    assert json.loads(track_lines("jsonl", tracked(4, ids=()), COCO_CLASSES))["tracks"] == []


@pytest.mark.parametrize("form", ["mot", "kitti"])
def test_detections_are_read_back(tmp_path, form):
    (tmp_path / "a.txt").write_text(detection_lines(form, 4, 0.4, Detections([[1, 2, 3, 5]], [0.5], [2]), COCO_CLASSES))
    rows = read_labels(tmp_path / "a.txt")
    columns = rows.frames, rows.ids, rows.boxes, rows.scores, rows.class_names
    assert [column.tolist() for column in columns] == [[4], [-1], [[1, 2, 3, 5]], [0.5], ["car"]]
