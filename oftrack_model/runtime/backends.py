"""Starting a backend by name, or choosing one."""

import logging

from oftrack_model.errors import OFTrackError
from oftrack_model.runtime.engine import Backend
from oftrack_model.runtime.gpu.cuda import open_cuda
from oftrack_model.runtime.graphs import Graph
from oftrack_model.settings.models import BACKENDS

log = logging.getLogger(__name__)


def start_backend(name: str, threads: int = 0, cameras: int = 1) -> Backend:
    """The named backend, or for "auto" the fastest that starts."""
    if name != "auto":
        try:
            return _start(name, threads, cameras)
        except OFTrackError as error:
            raise OFTrackError(f"backend {name} cannot start: {error}") from error
    causes: dict[str, list[str]] = {}
    for candidate in BACKENDS[1:-1]:
        try:
            backend = _start(candidate, threads, cameras)
            break
        except OFTrackError as error:
            causes.setdefault(str(error), []).append(candidate)
    else:
        backend = _start(BACKENDS[-1], threads, cameras)
    reasons = "".join(f"; not {' or '.join(names)}: {cause}" for cause, names in causes.items())
    log.info("backend %s, the fastest that starts here%s", backend.name, reasons)
    return backend


def _start(name: str, threads: int, cameras: int) -> Backend:
    if name == "tensorrt":
        from oftrack_model.runtime.gpu.tensorrt_backend import TensorRtBackend
        from oftrack_model.runtime.gpu.tensorrt_builder import EngineBuilder, import_tensorrt

        return _proven(TensorRtBackend(open_cuda(), EngineBuilder(import_tensorrt())))
    if name == "cuda":
        cuda = open_cuda()  # first, so that a machine without a GPU never waits for PyTorch to load
        try:
            from oftrack_model.runtime.gpu.torch_backend import TorchBackend
        except ImportError as error:
            raise OFTrackError("PyTorch is not installed (extra 'cuda')") from error
        return _proven(TorchBackend(cuda))
    if name == "openvino":
        from oftrack_model.runtime.openvino_backend import OpenVinoBackend

        return OpenVinoBackend(threads, cameras)
    from oftrack_model.runtime.onnxruntime_backend import OnnxRuntimeBackend

    return OnnxRuntimeBackend(threads, cameras)


def _proven(backend: Backend) -> Backend:
    """A library can load and still not support the GPU, which shows only when it is given a graph."""
    graph = Graph("trial")
    graph.output("y", graph.op("Sigmoid", graph.input("x", (1, 8))), (1, 8))
    backend.compile(graph.finish())
    return backend
