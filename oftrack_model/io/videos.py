"""Frames from a video file."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path

import cv2

from oftrack_model.errors import OFTrackError
from oftrack_model.io.frames import DEFAULT_FPS, Frame, Source, stamp_of

logger = logging.getLogger(__name__)

VIDEO_SUFFIXES = {
    *(".3gp", ".avi", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4"),
    *(".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv"),
}
_TEXT_CODEC = int.from_bytes(b"ansi", "little")  # FFmpeg plays any text file, as a terminal would show it
_CLOCK_STEP_S = 0.001  # Matroska and FLV round their stamps to this
_RETRIES = 300  # packets in a row that may fail to decode before the video counts as ended


class VideoSource(Source):
    """Stamps are the file's own, so a variable rate is kept, unless `fps` is given."""

    def __init__(self, path: Path, fps: float | None, stride: int) -> None:
        capture = _open(path)
        own_fps, length = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
        capture.release()
        self._own_fps = own_fps if 0.01 <= own_fps <= 1000 else DEFAULT_FPS
        self._length = int(length) if 0 < length < 1e9 else 0
        self._own_stamps = fps is None
        super().__init__(path, path.stem, fps or self._own_fps, stride, math.ceil(self._length / stride) or None)

    def __iter__(self) -> Iterator[Frame]:
        capture = _open(self.path)
        index, stamp = 0, -1 / self._own_fps
        try:
            while self._grab(capture, index):
                stamp = self._stamp(capture, index, stamp)
                if index % self.stride == 0:  # the others are decoded, since later frames build on them, but no more
                    decoded, image = capture.retrieve()
                    if not decoded:
                        raise OFTrackError(f"cannot decode frame {index + 1} of {self.path}")
                    yield Frame(index, stamp if self._own_stamps else stamp_of(index, self.fps), image)
                index += 1
        finally:
            capture.release()
        if index == 0:
            raise OFTrackError(f"cannot read {self.path}: the video has no frame that can be decoded")
        # The stated length is an estimate from the duration, so it is checked against the time as well.
        if max(index, stamp * self._own_fps + 1) < 0.95 * self._length - 2:
            logger.warning(  # a longer sound track, or a cut made without encoding again, looks the same
                f"{self.path} may be cut short: read {index} frames, where its header suggests {self._length}"
            )

    def _grab(self, capture: cv2.VideoCapture, index: int) -> bool:
        """OpenCV reports a damaged packet as it reports the end, but can read on after it."""
        for failures in range(_RETRIES):
            if capture.grab():
                if failures:
                    logger.warning(f"{self.path} is damaged after frame {index}: skipped what cannot be decoded")
                return True
        return False

    def _stamp(self, capture: cv2.VideoCapture, index: int, previous: float) -> float:
        stamp, regular = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, stamp_of(index, self._own_fps)
        if not stamp > previous:  # a raw stream has no stamps
            stamp = previous + 1 / self._own_fps
        return regular if abs(stamp - regular) <= _CLOCK_STEP_S else round(stamp, 9)


def name_for_opencv(path: Path) -> str:
    """Absolute, or FFmpeg would take what is before a colon for a protocol."""
    name = str(path.resolve())
    try:
        name.encode()
    except UnicodeError:  # OpenCV would crash the process
        raise OFTrackError(f"a video's path must be valid UTF-8; rename {name!a}") from None
    return name


def _open(path: Path) -> cv2.VideoCapture:
    path.open("rb").close()  # OpenCV does not say why a file cannot be opened
    capture = cv2.VideoCapture(name_for_opencv(path), cv2.CAP_FFMPEG)
    if not capture.isOpened() or capture.get(cv2.CAP_PROP_FOURCC) == _TEXT_CODEC:
        raise OFTrackError(f"cannot read {path}: it is damaged, or not a video, an image or a bag")
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    return capture
