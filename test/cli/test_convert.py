import zipfile

import numpy as np
import pytest

from oftrack_model.formats import kitti, read_labels
from oftrack_model.io.bags.boxes import TRUTH_TOPIC, read_box_topic, truth_origin
from oftrack_model.io.bags.reader import Bag
from oftrack_model.io.sources import open_source


@pytest.mark.parametrize("flags", [[], ["--images", "png", "--storage", "sqlite3"]])
def test_a_bag_holds_the_frames_the_calibration_and_every_label(oftrack, street, tmp_path, flags):
    assert oftrack("convert", street, "--out", tmp_path / "bag", *flags)[0] == 0
    source, replayed, bag = open_source(street), open_source(tmp_path / "bag"), Bag(tmp_path / "bag")
    for frame, again in zip(source, replayed, strict=True):
        assert (frame.index, frame.stamp) == (again.index, again.stamp) and np.array_equal(frame.image, again.image)
    info = replayed.camera_info()
    assert (info.width, info.height) == (1242, 375)
    assert np.array_equal(info.k.reshape(3, 3), kitti.read_calibration(source.calibration)[:, :3])
    truth, published = read_labels(source.labels), list(read_box_topic(bag, TRUTH_TOPIC))
    assert (len(published), truth_origin(bag, TRUTH_TOPIC)) == (10, ("kitti", "0000"))
    assert [name for each in published for name in each.class_names] == truth.class_names.tolist()
    assert np.allclose(np.vstack([each.boxes for each in published]), truth.boxes)
    ignored = np.hstack([each.scores for each in published]) == 0
    assert ignored.any() and np.array_equal(ignored, truth.ignored | truth.unscored)


def test_a_single_image_without_labels_is_an_uncalibrated_camera(oftrack, street, tmp_path):
    assert oftrack("convert", street / "000000.png", "--out", tmp_path / "a.mcap", "--images", "jpeg")[0] == 0
    assert set(Bag(tmp_path / "a.mcap").topics) == {"/camera/image_raw/compressed", "/camera/camera_info"}
    assert not open_source(tmp_path / "a.mcap").camera_info().k.any()


def test_a_zip_is_for_cvat(oftrack, street, tmp_path):
    status, (line,) = oftrack("convert", open_source(street).labels, "--out", tmp_path / "a.zip")
    assert status == 0 and "cyclist, pedestrian, van" in line
    assert zipfile.ZipFile(tmp_path / "a.zip").read("gt/labels.txt") == b"cyclist\npedestrian\nvan"
