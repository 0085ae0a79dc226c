"""What the CPU backends share."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx

from oftrack_model.errors import OFTrackError
from oftrack_model.runtime.engine import Array, Engine, Pending, one_line

Function = Callable[[dict[str, np.ndarray]], dict[str, np.ndarray]]


class CpuBackend(ABC):
    name: str
    version: str
    on_device = False
    auto_precision = "fp32"

    def __init__(self, threads: int = 0, cameras: int = 1) -> None:
        """Cameras run side by side, each on its share of the threads: a network's threads often wait for each other."""
        total = threads or usable_cores()
        self.streams = min(cameras, total)
        self.threads = threads if self.streams == 1 else total // self.streams  # of one run; 0 is the library's choice
        self._worker = ThreadPoolExecutor(self.streams, "oftrack-detector")

    @abstractmethod
    def load(self, graph: onnx.ModelProto) -> Function:
        """The graph as a thread-safe function."""

    def compile(self, graph: onnx.ModelProto, resident: Collection[str] = (), background: bool = False) -> Engine:
        alongside = background and (self.threads or usable_cores()) > 1
        try:
            return CpuEngine(self.load(graph), self._worker if alongside else None)
        except Exception as error:  # the libraries' errors have no common base
            raise OFTrackError(f"{self.name} cannot load the {graph.graph.name} model: {one_line(error)}") from error

    def upload(self, array: np.ndarray) -> Array:
        return array

    def download(self, array: Array) -> np.ndarray:
        return array

    def drain(self) -> None:  # noqa: B027  # such runs have finished when they return
        pass


class CpuEngine:
    def __init__(self, function: Function, worker: ThreadPoolExecutor | None) -> None:
        self._function, self._worker = function, worker

    def run(self, inputs: Mapping[str, Array | list[Array]]) -> Mapping[str, Array]:
        arrays = {name: _joined(value) for name, value in inputs.items()}
        if self._worker is None:
            return self._function(arrays)
        return Pending(self._worker.submit(self._function, arrays).result)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _joined(value: np.ndarray | list[np.ndarray]) -> np.ndarray:
    if isinstance(value, list):
        value = value[0] if len(value) == 1 else np.concatenate(value)
    return np.ascontiguousarray(value)
