import numpy as np

from oftrack_model.formats import mot
from oftrack_model.objects import Detections


def test_mot16_truth_has_flag_class_and_visibility(read):
    labels = read("1,1,10,20,30,40,1,1,0.5\n2,2,0,0,5,5,0,7,1\n")
    assert labels.frames.tolist() == [0, 1]
    assert labels.boxes[0].tolist() == [10, 20, 40, 60]
    assert labels.class_names.tolist() == ["pedestrian", "static_person"]
    assert labels.visibility.tolist() == [0.5, 1]
    assert labels.ignored.tolist() == [False, True]


def test_mot15_world_coordinates_are_not_a_class_and_a_visibility(read):
    labels = read("1,1,88,99,61,218,1,4.4852,0.5,0\n1,2,181,95,75,227,0,3,1,0\n")
    assert labels.class_names.tolist() == ["", ""]
    assert np.isnan(labels.visibility).all()
    assert labels.ignored.tolist() == [False, True]


def test_other_trackers_results_have_no_class(read):
    for tail in ("", ",-1,-1,-1,-1", ",1,-1,-1,-1", ",1,0,-1"):
        labels = read(f"1,1,10,20,30,40{tail}\n")
        assert (labels.class_names[0], labels.scores[0], labels.ignored[0]) == ("", 1, False)


def test_cvat_names_its_classes_beside_the_truth(read, tmp_path):
    (tmp_path / "labels.txt").write_text("Forklift\r\nCone\r\n")
    assert read("1,1,10,20,30,40,1,2,1.0\n", "gt.txt").class_names.tolist() == ["cone"]


def test_tracks_survive_a_round_trip_as_numbers_that_trackeval_takes(read, frame):
    text = mot.lines(frame, ["Pedestrian", "car", "traffic light"])
    labels, numbers = read(text), np.loadtxt(text.splitlines(), delimiter=",")
    assert labels.class_names.tolist() == ["person", "car", "traffic light"]
    np.testing.assert_equal([labels.frames, labels.ids, labels.scores], [[4] * 3, frame.ids, frame.scores])
    np.testing.assert_equal(labels.boxes, frame.boxes)
    assert numbers.shape == (3, 10) and (numbers[:, 0] == 5).all() and (numbers[:, 7] <= 1).all()


def test_detections_keep_a_class_that_coco_lacks(read, frame):
    labels = read(mot.detection_lines(0, Detections(frame.boxes, frame.scores, [0, 1, 2]), ["Road cone", "car", "a,b"]))
    assert labels.class_names.tolist() == ["road cone", "car", "a b"]
    assert labels.ids.tolist() == [-1] * 3
    assert mot.detection_lines(0, Detections.empty(), []) == ""


def test_any_flag_but_0_counts_a_row(read):
    labels = read("".join(f"{frame},1,10,20,30,40,{flag},-1,-1,-1\n" for frame, flag in enumerate((0, -1, 2), 1)))
    assert labels.ignored.tolist() == [True, False, False]


def test_class_numbers_of_unknown_meaning_are_not_guessed(read, caplog):
    assert not any(read("1,-1,10,20,30,40,0.9,0\n1,-1,50,20,30,40,0.8,2\n").class_names)
    assert "column 8 is not read as a class" in caplog.text
