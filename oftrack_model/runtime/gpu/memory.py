"""Device and pinned memory that is reused from frame to frame, since allocating it stalls the GPU."""

import ctypes
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from oftrack_model.runtime.gpu.cuda import Cuda
from oftrack_model.runtime.graphs import Spec

_ALIGNMENT = 256  # bytes; TensorRT requires it of every tensor


class Layout:
    """Several tensors in one block, so that one copy moves them all."""

    def __init__(self, specs: Mapping[str, Spec]) -> None:
        self.specs, self.offsets, self.nbytes = specs, dict[str, int](), 0
        for name, spec in specs.items():
            self.offsets[name] = self.nbytes
            self.nbytes += -(-spec.nbytes // _ALIGNMENT) * _ALIGNMENT
        self._bytes = ctypes.c_byte * self.nbytes  # a class, which is slow to make and is cached only weakly

    def addresses(self, start: int) -> dict[str, int]:
        return {name: start + offset for name, offset in self.offsets.items()}

    def arrays(self, block: "Block", keeping: object) -> dict[str, np.ndarray]:
        """Views of a pinned block, which keep `keeping` alive."""
        memory: Any = self._bytes.from_address(block.address)
        memory.keeping = keeping
        return {name: np.ndarray(*spec, memory, self.offsets[name]) for name, spec in self.specs.items()}


class Block:
    def __init__(self, cuda: Cuda, nbytes: int, pinned: bool = False) -> None:
        self.address = cuda.allocate(self, max(nbytes, 1), pinned)
        self.copied = cuda.event(self)  # marks the end of the last copy to or from it, where that matters


class Lease:
    """The use of a pool's block, for as long as this object lives."""

    def __init__(self, block: Block, give_back: Callable[[Block], None]) -> None:
        self.block, self._give_back = block, give_back

    def __del__(self) -> None:
        self._give_back(self.block)


class Pool:
    """Blocks of one size. All copies to and from them must be on one stream, whose order then makes reuse safe."""

    def __init__(self, cuda: Cuda, nbytes: int, pinned: bool = False) -> None:
        self._cuda, self._nbytes, self._pinned = cuda, nbytes, pinned
        self._free: list[Block] = []

    def take(self) -> Lease:
        block = self._free.pop() if self._free else Block(self._cuda, self._nbytes, self._pinned)
        return Lease(block, self._free.append)


class Staging:
    """Sends host arrays through two pinned blocks in turn: one is filled while the other is still being read."""

    def __init__(self, cuda: Cuda, layout: Layout) -> None:
        self._cuda, self._nbytes = cuda, layout.nbytes
        blocks = [Block(cuda, layout.nbytes, pinned=True) for _ in range(2)]
        self._slots = deque((block, layout.arrays(block, block)) for block in blocks)

    def send(self, values: Mapping[str, np.ndarray | list[np.ndarray]], address: int) -> None:
        self._slots.rotate()
        block, arrays = self._slots[0]
        self._cuda.wait(block.copied)
        for name, array in arrays.items():
            value = values[name]
            array[...] = np.concatenate(value) if isinstance(value, list) else value
        self._cuda.copy(address, block.address, self._nbytes, self._cuda.main)
        self._cuda.record(block.copied, self._cuda.main)


@dataclass(frozen=True)
class DeviceArray:
    address: int
    spec: Spec
    lease: Lease

    @property
    def shape(self) -> tuple[int, ...]:
        return self.spec.shape

    def __getitem__(self, rows: slice) -> "DeviceArray":
        start, stop, _ = rows.indices(self.shape[0])
        spec = Spec((stop - start, *self.shape[1:]), self.spec.dtype)
        return DeviceArray(self.address + start * self.spec.nbytes // self.shape[0], spec, self.lease)
