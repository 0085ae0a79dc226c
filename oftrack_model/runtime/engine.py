"""The interface that every backend gives: compile an ONNX graph of fixed shapes, then run it."""

import textwrap
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, Protocol

import numpy as np
import onnx

# A NumPy array or, from a GPU backend, a handle to device memory. Both have `shape` and slice along the first axis.
Array = Any


class Engine(Protocol):
    def run(self, inputs: Mapping[str, Array | list[Array]]) -> Mapping[str, Array]:
        """The graph's outputs, which later runs leave alone. Reading one waits for it. Any thread may call this.

        A list stands for its items joined along the first axis.
        """


class Backend(Protocol):
    name: str
    version: str  # of the library, and what it runs on
    on_device: bool  # a GPU: it pays to batch, and to resize and select candidates inside the graph
    auto_precision: str  # what the setting precision=auto means here

    def compile(self, graph: onnx.ModelProto, resident: Collection[str] = (), background: bool = False) -> Engine:
        """The inputs and outputs in `resident` live in the backend's memory; the others are NumPy arrays.

        A `background` engine works alongside the caller and the other engines.
        """

    def upload(self, array: np.ndarray) -> Array:
        """`array` in the backend's memory, which on a CPU is `array` itself."""

    def download(self, array: Array) -> np.ndarray:
        """The reverse of `upload`, for checks: tracking never brings such an array back."""

    def drain(self) -> None:
        """Wait for the runs whose outputs are resident, for timing them."""


class Pending(Mapping[str, Array]):
    """Outputs that are still being computed."""

    def __init__(self, wait: Callable[[], Mapping[str, Array]]) -> None:
        self._wait = wait
        self._arrived: Mapping[str, Array] | None = None

    @property
    def _outputs(self) -> Mapping[str, Array]:
        if self._arrived is None:
            self._arrived = self._wait()
        return self._arrived

    def __getitem__(self, name: str) -> Array:
        return self._outputs[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._outputs)

    def __len__(self) -> int:
        return len(self._outputs)


def one_line(error: Exception) -> str:
    """A library's message, fit for an OFTrackError."""
    return textwrap.shorten(str(error), 400)
