import numpy as np
import pytest

from oftrack_model.errors import OFTrackError
from oftrack_model.formats import kitti


def test_truth(read):
    labels = read(
        "3 -1 DontCare -1 -1 -10 1 2 3 4 -1000 -1000 -1000 -10 -1 -1 -1\n"
        "3 1 Car 0 1 -1.5 10 20 40 60 1.5 1.6 4 1 1.75 20 0\n"
        "3 2 Person 1 0 -1.5 10 20 40 60 1.5 1.6 4 1 1.75 20 0\n"
        "3 3 Van 0 3 -1.5 10 20 40 60 1.5 1.6 4 1 1.75 20 0\n"
    )
    assert (labels.format, labels.frames[0]) == ("kitti", 3)
    assert labels.class_names.tolist() == ["dontcare", "car", "person_sitting", "van"]
    assert labels.ignored.tolist() == [True, False, False, False]
    assert labels.unscored.tolist() == [False, False, True, True]
    np.testing.assert_equal(labels.visibility, [np.nan, 0.65, 1, np.nan])
    np.testing.assert_equal(labels.positions_m[:2], [[np.nan] * 3, [1, 1, 20]])


def test_tracks_are_written_with_kittis_own_types(read, frame):
    labels = read(kitti.lines(frame, ["person", "CAR", "traffic light"]))
    assert labels.class_names.tolist() == ["pedestrian", "car", "misc"]
    np.testing.assert_equal([labels.frames, labels.ids, labels.scores], [[4] * 3, frame.ids, frame.scores])
    np.testing.assert_equal(labels.boxes, frame.boxes)


@pytest.mark.parametrize("name", ["P2:", "P2", "P_rect_02:"])
def test_calibration(tmp_path, name):
    path = tmp_path / "calib.txt"
    path.write_text(f"calib_time: 09-Jan-2012\n\nP0: {'9 ' * 12}\n{name} {' '.join(map(str, range(12)))}\n")
    np.testing.assert_equal(kitti.read_calibration(path), np.arange(12).reshape(3, 4))
    path.write_text(f"P0: {'9 ' * 12}\n")
    with pytest.raises(OFTrackError, match="no line 'P2:'"):
        kitti.read_calibration(path)


def test_a_detectors_person_sits_only_if_it_also_knows_pedestrians(read):
    row = "0 -1 {} -1 -1 -10 10 20 40 60 -1 -1 -1 -1000 -1000 -1000 -10 0.9\n"
    assert read(row.format("person")).class_names.tolist() == ["person"]
    assert set(read(row.format("Person") + row.format("Pedestrian")).class_names) == {"person_sitting", "pedestrian"}
