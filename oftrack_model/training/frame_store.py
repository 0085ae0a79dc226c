"""Training frames at the network's scale, in any amount: decoded once into a temporary file, or read as needed."""

import math
import shutil
import tempfile
from concurrent.futures import CancelledError, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from threading import Event
from typing import Any

import cv2
import numpy as np

from oftrack_model.errors import OFTrackError
from oftrack_model.io.folders import read_image
from oftrack_model.io.frames import Source


class FrameFiles:
    """Image files, indexed like an (F, H, W, 3) array by an array of frame numbers."""

    def __init__(self, files: list[Path], input_pixels: int) -> None:
        first = read_image(files[0])
        self.files, self.scale, self._own_shape = files, _scale(first, input_pixels), first.shape
        self.shape = (len(files), *_resized(first, self.scale).shape)

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, frames: Any) -> np.ndarray:
        distinct, order = np.unique(frames.tolist(), return_inverse=True)
        with ThreadPoolExecutor() as pool:
            return np.stack(list(pool.map(self._read, distinct)))[order]

    def _read(self, frame: int) -> np.ndarray:
        image = read_image(self.files[frame])
        if image.shape != self._own_shape:
            raise OFTrackError(f"{self.files[frame]} is not the size of its sequence's first frame")
        return _resized(image, self.scale)


def decode(
    source: Source, input_pixels: int, most: int | None, abandoned: Event | None
) -> tuple[np.ndarray, list[int], float]:
    """The first `most` frames as a mapped (F, H, W, 3) array, their indices in the source, and their scale."""
    needed = 3 * input_pixels * min(source.count or 0, most or math.inf)
    if needed > shutil.disk_usage(folder := tempfile.gettempdir()).free:
        raise OFTrackError(f"decoding {source.name} needs {needed / 1e9:.1f} GB in {folder}; set TMPDIR, or shorten it")
    indices, shape, scale = [], None, 1.0
    with tempfile.TemporaryFile() as store:
        for frame in islice(source, most):
            if abandoned and abandoned.is_set():
                raise CancelledError
            if shape is None:
                shape, scale = frame.image.shape, _scale(frame.image, input_pixels)
            elif frame.image.shape != shape:
                raise OFTrackError(f"{source.name} changes its frame size at frame {frame.index + 1}")
            image = _resized(frame.image, scale)
            store.write(image.data)
            indices.append(frame.index)
        if not indices:
            raise OFTrackError(f"{source.name} has no frames")
        store.flush()
        return np.memmap(store, np.uint8, "r+", shape=(len(indices), *image.shape)), indices, scale


def _scale(image: np.ndarray, input_pixels: int) -> float:
    return math.sqrt(input_pixels / (image.shape[0] * image.shape[1]))


def _resized(image: np.ndarray, scale: float) -> np.ndarray:
    return cv2.resize(
        image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 0.6 else cv2.INTER_LINEAR
    )
