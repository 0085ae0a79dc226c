"""An engine on a GPU: fixed buffers, a replayed CUDA graph between them, and the copies in and out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache

import numpy as np
import onnx

from oftrack_model.runtime.engine import Array, Engine, Pending
from oftrack_model.runtime.gpu.cuda import Cuda, Stream
from oftrack_model.runtime.gpu.memory import Block, DeviceArray, Layout, Lease, Pool, Staging
from oftrack_model.runtime.graphs import Spec, specs

# Takes the address of each input and output, and a stream. Gives the function that queues one run on that stream.
Binder = Callable[[dict[str, int], Stream], Callable[[], None]]


class GpuEngine:
    """Arrays on the device are only touched on the main stream. A background engine runs on the side stream."""

    def __init__(
        self, cuda: Cuda, graph: onnx.ModelProto, resident: Collection[str], background: bool, bind: Binder
    ) -> None:
        self._sent, self._taken = _host_and_resident(specs(graph.graph.input), resident)
        self._fetched, self._kept = _host_and_resident(specs(graph.graph.output), resident)
        self._cuda, self._background = cuda, background and not self._kept.specs
        self._stream = cuda.side if self._background else cuda.main
        with cuda.lock:
            layouts = (self._sent, self._taken, self._fetched, self._kept)
            self._blocks = {layout: Block(cuda, layout.nbytes) for layout in layouts}
            self._addresses: dict[str, int] = {}
            for layout, block in self._blocks.items():
                self._addresses |= layout.addresses(block.address)
            self._staging = Staging(cuda, self._sent) if self._sent.specs else None
            self._host_pool, self._device_pool = Pool(cuda, self._fetched.nbytes, True), Pool(cuda, self._kept.nbytes)
            self._filled, self._finished = cuda.event(self), cuda.event(self)
            cuda.drain()
            self._replay = bind(self._addresses, self._stream)

    def run(self, inputs: Mapping[str, Array | list[Array]]) -> Mapping[str, Array]:
        cuda = self._cuda
        with cuda.lock:
            if self._background:
                cuda.hold_back(cuda.main, self._finished)  # the last run may still be reading the inputs
            if self._staging:
                self._staging.send(inputs, self._blocks[self._sent].address)
            for name in self._taken.specs:
                self._gather(name, inputs[name])
            if self._background:
                cuda.record(self._filled, cuda.main)
                cuda.hold_back(self._stream, self._filled)
            self._replay()
            if self._background:
                cuda.record(self._finished, self._stream)
            outputs: dict[str, Array] = {}
            if self._kept.specs:
                lease = self._copy_out(self._kept, self._device_pool)
                for name, address in self._kept.addresses(lease.block.address).items():
                    outputs[name] = DeviceArray(address, self._kept.specs[name], lease)
            if not self._fetched.specs:
                return outputs
            lease = self._copy_out(self._fetched, self._host_pool)
            cuda.record(lease.block.copied, self._stream)

        def arrived() -> Mapping[str, Array]:
            cuda.wait(lease.block.copied)
            return outputs | self._fetched.arrays(lease.block, lease)

        return Pending(arrived)

    def _gather(self, name: str, value: DeviceArray | list[DeviceArray]) -> None:
        spans: list[list[int]] = []  # start and size; frames that were computed in one batch need only one copy
        lease = None
        for piece in value if isinstance(value, list) else [value]:
            if piece.lease is lease and sum(spans[-1]) == piece.address:
                spans[-1][1] += piece.spec.nbytes
            else:
                spans.append([piece.address, piece.spec.nbytes])
            lease = piece.lease
        if sum(nbytes for _, nbytes in spans) != self._taken.specs[name].nbytes:
            raise ValueError(f"{name} must have the shape {self._taken.specs[name].shape}")
        address = self._addresses[name]
        for start, nbytes in spans:
            self._cuda.copy(address, start, nbytes, self._cuda.main)
            address += nbytes

    def _copy_out(self, layout: Layout, pool: Pool) -> Lease:
        lease = pool.take()
        self._cuda.copy(lease.block.address, self._blocks[layout].address, layout.nbytes, self._stream)
        return lease


class GpuBackend(ABC):
    name: str
    version: str
    on_device = True
    auto_precision = "fp32"

    def __init__(self, cuda: Cuda) -> None:
        self.cuda = cuda
        self._route = lru_cache(8)(lambda spec: _route(cuda, spec))

    @abstractmethod
    def compile(self, graph: onnx.ModelProto, resident: Collection[str] = (), background: bool = False) -> Engine: ...

    def upload(self, array: np.ndarray) -> DeviceArray:
        spec = Spec(array.shape, array.dtype)
        with self.cuda.lock:
            staging, pool = self._route(spec)
            lease = pool.take()
            staging.send({"array": array}, lease.block.address)
        return DeviceArray(lease.block.address, spec, lease)

    def download(self, array: DeviceArray) -> np.ndarray:
        result = np.empty(*array.spec)
        with self.cuda.lock:
            self.cuda.copy(result.ctypes.data, array.address, result.nbytes, self.cuda.main)
            self.cuda.drain()
        return result

    def drain(self) -> None:
        with self.cuda.lock:
            self.cuda.drain()


def _route(cuda: Cuda, spec: Spec) -> tuple[Staging, Pool]:
    layout = Layout({"array": spec})
    return Staging(cuda, layout), Pool(cuda, layout.nbytes)


def _host_and_resident(tensors: Mapping[str, Spec], resident: Collection[str]) -> tuple[Layout, Layout]:
    host = {name: spec for name, spec in tensors.items() if name not in resident}
    return Layout(host), Layout({name: spec for name, spec in tensors.items() if name in resident})
