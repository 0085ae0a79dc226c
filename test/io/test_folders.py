import cv2
import numpy as np
import pytest

from oftrack_model import OFTrackError
from oftrack_model.io.folders import read_image
from oftrack_model.io.sources import open_source


def numbers(source):
    """Each frame's index, and which picture it shows."""
    return [(frame.index, int(frame.image[0, 0, 0]) // 10 - 1) for frame in source]


@pytest.mark.parametrize(
    "names",
    [
        [f"{number}.png" for number in range(1, 13)],
        [f"Frame {number} é.{'PNG' if number % 2 else 'png'}" for number in range(12)],
        [f"{1700000000000000000 + 33333333 * number}.png" for number in range(12)],
        [f"{number / 4}.png" for number in range(12)],
        [f"frame_{number / 4}.png" for number in range(12)],
        [f"take_1.{number}.png" for number in range(12)],
        [f"20240101_120{(55 + number) // 60}{(55 + number) % 60:02d}.png" for number in range(12)],
        [f"clip{number // 4}_{number % 4}.png" for number in range(12)],
        [f"{10 * number}.png" for number in range(12)],
        [f"{letter}.png" for letter in "aBcDeFgHiJkL"],
    ],
)
def test_frames_come_in_the_order_that_a_person_counts(folder_of, names, caplog):
    assert numbers(open_source(folder_of(names, "caméra avant"))) == [(number, number) for number in range(12)]
    assert not caplog.text


def test_stray_files_are_left_out(folder_of, caplog):
    folder = folder_of(["1.png", "2.png", "3.png", "preview.png"])
    for name in ("Thumbs.db", "._1.png", "notes.txt", "annotated.mp4"):
        (folder / name).write_text("stray")
    (folder / "more.png").mkdir()
    assert numbers(open_source(folder)) == [(0, 0), (1, 1), (2, 2)]
    assert "preview.png" in caplog.text and "annotated.mp4" in caplog.text


def test_frames_after_a_gap_keep_their_number_and_time(folder_of, caplog):
    source = open_source(folder_of(["1.png", "2.png", "3.png", "6.png", "7.png"]), fps=10)
    assert [(frame.index, frame.stamp) for frame in source] == [(0, 0), (1, 0.1), (2, 0.2), (5, 0.5), (6, 0.6)]
    assert np.array_equal(source.stamps(), [0, 0.1, 0.2, np.nan, np.nan, 0.5, 0.6], equal_nan=True)
    assert "2 missing, the first before 6.png" in caplog.text


def test_a_stride_keeps_numbers_and_stamps_and_reads_no_other_file(folder_of):
    folder = folder_of([f"{number}.png" for number in range(7)])
    (folder / "1.png").write_bytes(b"")
    source = open_source(folder, fps=10, stride=3)
    assert ([(frame.index, frame.stamp) for frame in source], source.count) == ([(0, 0), (3, 0.3), (6, 0.6)], 3)
    with pytest.raises(OFTrackError, match=r"cannot read .*1\.png"):
        list(open_source(folder))


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("1.png 1.jpg 2.png", "twice, as 1.jpg and 1.png"),
        ("1.png 2.png 1_mask.png 2_mask.png", "several series"),
        ("left1.png left2.png right1.png right2.png", "several series"),
        ("1.png 2.png 3.png 20240101120000.png", "20240101120000.png is too far"),
    ],
)
def test_images_that_are_not_one_recording_are_refused(folder_of, names, cause):
    with pytest.raises(OFTrackError, match=cause):
        open_source(folder_of(names.split()))


def test_deep_grey_and_transparent_images_equal_the_plain_ones(tmp_path, picture):
    colour, grey = picture(4, 47, 63), picture(4)[..., 2]
    forms = [
        (colour.astype(np.uint16) * 257, colour),
        (colour.astype(np.uint16) << 4, colour),
        (np.dstack([colour, np.full((47, 63), 255, np.uint8)]), colour),
        (grey, np.dstack([grey] * 3)),
        (grey.astype(np.uint16) << 8, np.dstack([grey] * 3)),
    ]
    for stored, expected in forms:
        cv2.imwrite(str(tmp_path / "image.png"), stored)
        assert np.array_equal(read_image(tmp_path / "image.png"), expected)


def test_a_png_cut_short_is_named_and_nothing_else_is_printed(folder_of, capfd):
    path = folder_of(["1.png"]) / "1.png"
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(OFTrackError, match=r"1\.png: the PNG is cut short"):
        read_image(path)
    assert not capfd.readouterr().err
