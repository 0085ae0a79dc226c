"""Writing a video file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from oftrack_model.errors import OFTrackError
from oftrack_model.files import atomic
from oftrack_model.io.videos import name_for_opencv

CODECS = {".mp4": "mp4v", ".mkv": "mp4v", ".mov": "mp4v", ".avi": "MJPG", ".webm": "VP80"}  # every OpenCV has these
_MAX_FPS = 240.0  # MPEG-4 cannot state every higher rate


class VideoWriter:
    """The video has the size of its first image."""

    def __init__(self, draft: Path, path: Path, fps: float) -> None:
        self._draft, self._path, self._fps = name_for_opencv(draft), path, min(max(round(fps, 2), 0.01), _MAX_FPS)
        self._writer: cv2.VideoWriter | None = None
        self._size = (0, 0)
        self._count = 0

    def write(self, image: np.ndarray) -> None:
        height, width = image.shape[:2]
        if height % 2 or width % 2:  # the codecs need even sizes, and OpenCV would cut a row off
            image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        size = image.shape[1], image.shape[0]
        if self._writer is None:
            codec = cv2.VideoWriter.fourcc(*CODECS[self._path.suffix.lower()])
            self._writer, self._size = cv2.VideoWriter(self._draft, cv2.CAP_FFMPEG, codec, self._fps, size), size
            if not self._writer.isOpened():
                raise OFTrackError(
                    f"cannot write {self._path}: the disk is full, or OpenCV cannot encode {width}x{height} in it"
                )
        self._writer.write(image if size == self._size else cv2.resize(image, self._size))
        self._count += 1

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()

    def check(self) -> None:
        """OpenCV does not report a failed write, so count the packets that reached the file."""
        capture = cv2.VideoCapture(self._draft, cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])
        packets = 0
        while capture.grab():
            packets += 1
        capture.release()
        if packets < self._count:
            raise OFTrackError(
                f"cannot write {self._path}: only {packets} of {self._count} frames fit; is the disk full?"
            )


@contextmanager
def open_video(path: Path, fps: float) -> Iterator[VideoWriter]:
    """The file appears only if the block succeeds."""
    if path.suffix.lower() not in CODECS:
        raise OFTrackError(f"cannot write {path}: a video's name ends in one of {', '.join(CODECS)}")
    with atomic(path) as draft:
        video = VideoWriter(draft, path, fps)
        try:
            yield video
        finally:
            video.close()
        video.check()
