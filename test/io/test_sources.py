import pytest

from oftrack_model import OFTrackError
from oftrack_model.io.sources import find_sequences, name_of, open_source


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def test_a_mot_sequence_by_its_folder_or_its_images(folder_of):
    images = folder_of(["000001.png", "000002.png"], "dancetrack0004/img1")
    write(
        images.parent / "seqinfo.ini", "\ufeff[Sequence]\r\nname=100%\r\nimDir=img1\r\nframeRate=20\r\nseqLength=2\r\n"
    )
    labels = write(images.parent / "gt" / "gt.txt")
    for path in (images, images.parent):
        source = open_source(path, assumed_fps=7)
        assert (source.name, source.fps, source.count, source.labels) == ("dancetrack0004", 20, 2, labels)
    assert [frame.stamp for frame in open_source(images, fps=4)] == [0, 0.25]


def test_frames_stay_with_their_labels_when_the_first_are_missing(folder_of):
    mot = folder_of(["000003.png", "000004.png"], "MOT17-02/img1").parent
    write(mot / "seqinfo.ini", "[Sequence]\nframeRate=30\nseqLength=4\n")
    kitti = folder_of(["000002.png", "000003.png"], "training/image_02/0007")
    assert [[frame.index for frame in open_source(path)] for path in (mot, kitti)] == [[2, 3], [2, 3]]


@pytest.mark.parametrize("text", ["frameRate=30", "[Sequence]\nframeRate=fast", "[Sequence]\nframeRate=0"])
def test_a_bad_seqinfo_is_named(folder_of, text):
    sequence = folder_of(["1.png"], "sequence/img1").parent
    write(sequence / "seqinfo.ini", text)
    with pytest.raises(OFTrackError, match=r"seqinfo\.ini"):
        open_source(sequence)


def test_a_kitti_sequence_has_its_rate_labels_and_calibration(folder_of, tmp_path):
    images = folder_of(["000000.png"], "training/image_02/0007")
    labels, calibration = (write(tmp_path / "training" / kind / "0007.txt") for kind in ("label_02", "calib"))
    source = open_source(images)
    assert (source.name, source.fps, source.labels, source.calibration) == ("0007", 10, labels, calibration)


def test_every_recording_below_a_root_is_found(folder_of, tmp_path):
    for folder in ("kitti/image_02/0000", "kitti/image_03/0000", "mot/b/img1", "drive_1/image_02/data"):
        folder_of(["0.png", "1.png"], folder)
    folder_of(["clip2.png", "clip10.png"], "videos")  # thumbnails
    for name in ("videos/clip10.MP4", "videos/clip2.mov", "x/old.bag", "x/run/run_0.db3", "x/run/run_1.db3", "x/a.txt"):
        write(tmp_path / name)
    (tmp_path / "x" / "loop").symlink_to(tmp_path)
    names = [name_of(path) for path in find_sequences(tmp_path)]
    assert names == ["drive_1", "0000", "b", "clip2", "clip10", "old", "run"]
    with pytest.raises(OFTrackError, match="holds 7 recordings"):
        open_source(tmp_path)


def test_a_plain_folder_takes_the_assumed_rate_and_one_image_is_one_frame(folder_of):
    folder = folder_of(["1.png", "2.png"])
    assert open_source(folder, assumed_fps=5).fps == 5
    assert len(list(open_source(folder / "2.png"))) == 1
    with pytest.raises(OFTrackError, match="not a bag"):
        open_source(folder, topic="/image")
