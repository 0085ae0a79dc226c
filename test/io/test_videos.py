import os
import struct
from fractions import Fraction

import numpy as np
import pytest

from oftrack_model import OFTrackError
from oftrack_model.io.recording import open_video
from oftrack_model.io.sources import open_source


@pytest.fixture
def video(tmp_path, picture):
    def make(name="une vidéo 100%d.mp4", fps=25, count=20, **size):
        with open_video(tmp_path / name, fps) as writer:
            for number in range(count):
                writer.write(picture(number, **size))
        return tmp_path / name

    return make


@pytest.mark.parametrize("suffix", [".mp4", ".avi", ".mkv", ".mov", ".webm"])
def test_stamps_are_those_of_a_folder_at_the_same_rate(video, suffix, picture, caplog):
    source = open_source(video(f"clip{suffix}", 30), stride=3)
    frames = list(source)
    assert (source.fps, source.count, source.name) == (30, 7, "clip")
    assert [(each.index, each.stamp) for each in frames] == [(index, index / 30) for index in range(0, 20, 3)]
    assert all(np.abs(each.image.astype(int) - picture(each.index)).mean() < 4 for each in frames)
    assert not caplog.text


def test_a_variable_rate_is_kept_unless_a_rate_is_given(tmp_path, picture, unavailable, caplog):
    try:
        import av
    except ImportError:
        unavailable("PyAV is not installed")
    times_ms = [0, 40, 80, 400, 420, 440, 1000]
    with av.open(str(tmp_path / "phone.mp4"), "w") as container:
        stream = container.add_stream("mpeg4", width=64, height=48)
        stream.codec_context.time_base = Fraction(1, 1000)
        for number, time_ms in enumerate(times_ms):
            frame = av.VideoFrame.from_ndarray(picture(number), "bgr24")
            frame.pts = time_ms
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    assert [1000 * each.stamp for each in open_source(tmp_path / "phone.mp4")] == pytest.approx(times_ms)
    assert [each.stamp for each in open_source(tmp_path / "phone.mp4", fps=2)] == [0, 0.5, 1, 1.5, 2, 2.5, 3]
    assert not caplog.text


def test_a_rotated_video_is_turned_upright(video):
    path = video()
    upright = next(iter(open_source(path))).image
    data = bytearray(path.read_bytes())
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = struct.pack(">5i", 0, 65536, 0, -65536, 0)  # a quarter turn clockwise
    path.write_bytes(data)
    assert np.array_equal(next(iter(open_source(path))).image, np.rot90(upright, -1))


def test_a_video_cut_short_gives_its_start_and_says_so(video, caplog):
    path = video("clip.avi", count=60, height=96, width=128)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 10 < len(list(open_source(path))) < 40
    assert "cut short" in caplog.text


@pytest.mark.parametrize(
    ("name", "content"), [("a.mp4", b""), ("a.mp4", b"junk" * 999), ("gt.txt", b"1,2,3,4\n" * 999)]
)
def test_what_is_not_a_video_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(OFTrackError, match="cannot read"):
        list(open_source(tmp_path / name))


def test_a_name_that_opencv_would_crash_on_is_refused(video, tmp_path):
    latin = os.fsdecode(b"vid\xe9o.mp4")
    with pytest.raises(OFTrackError, match="valid UTF-8"):
        open_source(video().rename(tmp_path / latin))
    with pytest.raises(OFTrackError, match="valid UTF-8"):
        video(latin)
