"""The few calls of the CUDA runtime that the GPU backends need, without PyTorch."""

import gc
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeAlias

from oftrack_model.errors import OFTrackError

Stream: TypeAlias = Any
Event: TypeAlias = Any


class Cuda:
    """The first visible GPU. Hold `lock` while queueing work, so that one thread's steps stay together."""

    def __init__(self, api: Any) -> None:
        self.api, self.lock = api, threading.RLock()
        self._garbage: deque[tuple[str, Any]] = deque()
        properties = self.call("cudaGetDeviceProperties", 0)
        self.name = bytes(properties.name).rstrip(b"\0").decode()
        self.identity = f"{self.name}, compute capability {properties.major}.{properties.minor}"
        self.main, self.side = (self.call("cudaStreamCreateWithFlags", api.cudaStreamNonBlocking) for _ in range(2))

    def call(self, function: str, *arguments: Any) -> Any:
        status, *results = getattr(self.api, function)(*arguments)
        if status != self.api.cudaError_t.cudaSuccess:
            raise OFTrackError(f"{function} failed with {status.name}")
        return results[0] if results else None

    def allocate(self, owner: object, nbytes: int, pinned: bool) -> int:
        """The address of device or pinned host memory that lasts as long as `owner`."""
        self._collect()
        if pinned:
            return self._owned(owner, "cudaFreeHost", self.call("cudaHostAlloc", nbytes, self.api.cudaHostAllocDefault))
        address = self._owned(owner, "cudaFree", self.call("cudaMalloc", nbytes))
        self.call("cudaMemsetAsync", address, 0, nbytes, self.main)
        return address

    def event(self, owner: object) -> Event:
        event = self.call("cudaEventCreateWithFlags", self.api.cudaEventDisableTiming)
        return self._owned(owner, "cudaEventDestroy", event)

    def copy(self, target: int, source: int, nbytes: int, stream: Stream) -> None:
        self.call("cudaMemcpyAsync", target, source, nbytes, self.api.cudaMemcpyKind.cudaMemcpyDefault, stream)

    def record(self, event: Event, stream: Stream) -> None:
        self.call("cudaEventRecord", event, stream)

    def hold_back(self, stream: Stream, until: Event) -> None:
        self.call("cudaStreamWaitEvent", stream, until, 0)

    def wait(self, event: Event) -> None:
        self.call("cudaEventSynchronize", event)

    def drain(self) -> None:
        """Wait for all that has been queued."""
        for stream in (self.main, self.side):
            self.call("cudaStreamSynchronize", stream)

    def capture(self, launch: Callable[[], None], stream: Stream) -> Callable[[], None]:
        """A function that queues, as one CUDA graph, what `launch` queues on `stream`."""
        with no_collection():
            mode = self.api.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
            self.call("cudaStreamBeginCapture", stream, mode)
            try:
                launch()
            finally:
                graph = self.call("cudaStreamEndCapture", stream)
        executable = self.call("cudaGraphInstantiate", graph, 0)
        self.call("cudaGraphDestroy", graph)

        def replay() -> None:
            self.call("cudaGraphLaunch", executable, stream)

        self._owned(replay, "cudaGraphExecDestroy", executable)
        return replay

    def _owned(self, owner: object, release: str, handle: Any) -> Any:
        # Freeing memory during a capture would break it, so a finaliser, which may run at any time, only takes note.
        weakref.finalize(owner, self._garbage.append, (release, handle))
        return handle

    def _collect(self) -> None:
        if self._garbage:
            self.drain()
        while self._garbage:
            self.call(*self._garbage.popleft())


@contextmanager
def no_collection() -> Iterator[None]:
    """For a capture, which fails if the garbage collector destroys an old engine in the middle of it."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@cache
def open_cuda() -> Cuda:
    """One for the process, shared by all backends."""
    try:
        from cuda.bindings import runtime
    except ImportError as error:
        raise OFTrackError("cuda-bindings is not installed (extra 'tensorrt' or 'cuda')") from error
    try:
        return Cuda(runtime)
    except (OFTrackError, RuntimeError) as error:  # some releases raise when the driver's library is missing
        raise OFTrackError(f"no usable NVIDIA GPU ({error})") from error
