import resource
import signal

import numpy as np
import pytest

from oftrack_model import OFTrackError
from oftrack_model.io.recording import open_video
from oftrack_model.io.sources import open_source


def test_odd_and_changing_sizes_lose_no_frame(tmp_path, picture):
    with open_video(tmp_path / "out.mp4", 29.97002997) as video:
        for size in [(47, 63), (47, 63), (96, 32)]:
            video.write(picture(0, *size))
    assert [frame.image.shape for frame in open_source(tmp_path / "out.mp4")] == [(48, 64, 3)] * 3


@pytest.mark.parametrize("name", ["out.mp4", "out.avi", "out.mkv"])
def test_a_full_disk_is_an_error_and_keeps_the_old_file(tmp_path, name):
    (tmp_path / name).write_text("old")
    noise = np.random.default_rng(0).integers(0, 256, (30, 240, 320, 3), np.uint8)
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, limits[1]))
    try:
        with pytest.raises(OFTrackError, match="disk full"), open_video(tmp_path / name, 10) as video:
            for image in noise:
                video.write(image)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_unknown_container_is_refused(tmp_path):
    with pytest.raises(OFTrackError, match=r"\.mp4"), open_video(tmp_path / "out.gif", 10):
        pass
