"""Fitting any number of frames and objects to the few fixed shapes that get compiled."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import onnx

from oftrack_model.runtime.engine import Backend, Engine

GROUP_SIZE = 64  # the most objects in one run, and so the most that attend to each other
GPU_BATCHES = (1, 4, 8)
ItemT = TypeVar("ItemT")


def bucket(count: int, sizes: Sequence[int]) -> int:
    """The smallest of the ascending `sizes` that holds `count`, or `count` itself beyond them."""
    return next((size for size in sizes if size >= count), count)


def batches(frames: Sequence[ItemT], backend: Backend) -> Iterator[tuple[Sequence[ItemT], int]]:
    """Runs of `frames`, each with the batch size to pad it to. A CPU is fastest on one frame, which fits its cache."""
    sizes = GPU_BATCHES if backend.on_device else (1,)
    for start in range(0, len(frames), sizes[-1]):
        some = frames[start : start + sizes[-1]]
        yield some, bucket(len(some), sizes)


def padded(array: np.ndarray, *sizes: int) -> np.ndarray:
    """`array` as float32, with zeros appended to give its leading axes these sizes."""
    result = np.zeros(sizes + array.shape[len(sizes) :], np.float32)
    result[tuple(map(slice, array.shape))] = array
    return result


def spatial_groups(points: np.ndarray, limit: int = GROUP_SIZE) -> list[np.ndarray]:
    """The indices of `points` (N, 2) in as few groups of neighbours as hold them, of about equal size."""

    def split(rows: np.ndarray, count: int) -> list[np.ndarray]:
        if count == 1:
            return [rows]
        widest = np.ptp(points[rows], axis=0).argmax()
        rows = rows[np.argsort(points[rows, widest], kind="stable")]
        cut = len(rows) * (count // 2) // count
        return split(rows[:cut], count // 2) + split(rows[cut:], count - count // 2)

    return split(np.arange(len(points)), -(-len(points) // limit)) if len(points) else []


class Engines:
    """One graph, compiled for each set of shapes when first called with it. Those unused for longest are dropped."""

    def __init__(
        self, backend: Backend, assemble: Callable[..., onnx.ModelProto], limit: int = 32, **options: Any
    ) -> None:
        self._backend, self._assemble, self._limit, self._options = backend, assemble, limit, options
        self._engines: OrderedDict[Hashable, Engine] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(self, *key: Hashable) -> Engine:
        with self._lock:
            if key not in self._engines:
                self._engines[key] = self._backend.compile(self._assemble(*key), **self._options)
                if len(self._engines) > self._limit:
                    self._engines.popitem(last=False)
            self._engines.move_to_end(key)
            return self._engines[key]
