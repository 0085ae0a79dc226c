import zipfile

from oftrack_model.formats import Labels, read_labels
from oftrack_model.io.cvat import write_cvat


def test_the_archive_has_cvats_layout_and_one_class_for_each_track(tmp_path):
    names = ["truck", "car", "car", "person", "dontcare"]
    tracks = Labels.of([0, 1, 2, 2, 2], [0, 0, 0, 1, -1], [[1, 2, 11, 22]] * 5, class_names=names)
    assert write_cvat(tracks, tmp_path / "tracks.zip") == ["car", "person"]
    with zipfile.ZipFile(tmp_path / "tracks.zip") as archive:
        assert archive.namelist() == ["gt/gt.txt", "gt/labels.txt"]
        archive.extractall(tmp_path)
    assert (tmp_path / "gt/gt.txt").read_text().splitlines()[0] == "1,1,1.00,2.00,10.00,20.00,1,1,1"
    back = read_labels(tmp_path / "gt/gt.txt")
    assert (back.ids.tolist(), back.class_names.tolist()) == ([1, 1, 1, 2], ["car", "car", "car", "person"])
