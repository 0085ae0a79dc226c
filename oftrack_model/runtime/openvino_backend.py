"""OpenVINO on the CPU."""

import io
import sys
import threading
from functools import cache
from typing import Any

import cv2
import numpy as np
import onnx

from oftrack_model.errors import OFTrackError
from oftrack_model.runtime.cache import cached, digest
from oftrack_model.runtime.cpu import CpuBackend, Function
from oftrack_model.runtime.fast_silu import with_fast_silu

_AVX2, _AVX512 = 11, 13  # OpenCV's numbers for them
_CONVERTER = "openvino.tools.ovc"


def import_openvino() -> Any:
    """The package without its model converter, whose import reports usage to Intel and writes an ID file."""
    hidden = _CONVERTER not in sys.modules
    if hidden:
        sys.modules[_CONVERTER] = None  # type: ignore[assignment]  # an ImportError, which OpenVINO allows for
    try:
        import openvino
    except ImportError as error:
        raise OFTrackError("OpenVINO is not installed (extra 'openvino')") from error
    finally:
        if hidden:
            del sys.modules[_CONVERTER]
    return openvino


@cache
def shared_core() -> Any:
    """The process's one Core. Each installs a signal stack of its own, and when two end in the wrong order a freed
    stack stays installed, so that the next signal, such as Ctrl-C, crashes the process.
    """
    return import_openvino().Core()


class OpenVinoBackend(CpuBackend):
    name = "openvino"

    def __init__(self, threads: int = 0) -> None:
        super().__init__(threads)
        openvino, self._core = import_openvino(), shared_core()
        self._config = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "f32",  # its own default is bf16 or fp16 on CPUs that have them
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,  # the cores are shared with the rest of the robot
        }
        self._only_avx2 = cv2.checkHardwareSupport(_AVX2) and not cv2.checkHardwareSupport(_AVX512)
        processor = self._core.get_property("CPU", "FULL_DEVICE_NAME").strip()
        self.version = f"OpenVINO {openvino.get_version()} on {processor}"
        self._identity = f"{self.version} {self._core.get_property('CPU', 'OPTIMIZATION_CAPABILITIES')}"

    def load(self, graph: onnx.ModelProto) -> Function:
        config = self._config
        if not any(node.op_type == "Conv" for node in graph.graph.node):
            # Generating fused kernels for the head's many small steps doubles its loading time, and gains nothing.
            config = config | {"SNIPPETS_MODE": "DISABLE"}
        elif self._only_avx2:
            graph = with_fast_silu(graph)
        content = graph.SerializeToString()

        def build() -> tuple[Any, bytes]:
            compiled = self._core.compile_model(self._core.read_model(content), "CPU", config)
            blob = io.BytesIO()
            compiled.export_model(blob)
            return compiled, blob.getvalue()

        def restore(blob: bytes) -> Any:
            return self._core.import_model(io.BytesIO(blob), "CPU", config)

        key = f"{self._identity} {config}".encode() + content
        compiled = cached(f"{self.name}-{graph.graph.name}-{digest(key)}", build, restore)
        request, lock = compiled.create_infer_request(), threading.Lock()
        # Shapes are fixed, so these views of the request's own memory stay valid; they skip its slow Python dispatch.
        sources = {name: request.get_tensor(port).data for port in compiled.inputs for name in port.get_names()}
        results = {each.name: request.get_output_tensor(at) for at, each in enumerate(graph.graph.output)}

        def run(inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
            with lock:
                for name, array in inputs.items():
                    sources[name][...] = array
                request.infer(share_outputs=True)
                return {name: tensor.data.copy() for name, tensor in results.items()}

        return run
