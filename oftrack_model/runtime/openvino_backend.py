"""OpenVINO on the CPU."""

import io
import sys
from functools import cache
from queue import SimpleQueue
from typing import Any

import cv2
import numpy as np
import onnx

from oftrack_model.errors import OFTrackError
from oftrack_model.runtime.bf16 import is_bf16
from oftrack_model.runtime.cache import cached, digest
from oftrack_model.runtime.cpu import CpuBackend, Function
from oftrack_model.runtime.fast_silu import with_fast_silu
from oftrack_model.runtime.graphs import specs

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

    def __init__(self, threads: int = 0, cameras: int = 1) -> None:
        super().__init__(threads, cameras)
        openvino, self._core = import_openvino(), shared_core()
        self._config = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "f32",  # its own default is bf16 or fp16 on CPUs that have them
            "NUM_STREAMS": str(self.streams),
            "INFERENCE_NUM_THREADS": self.threads * self.streams,
            "ENABLE_CPU_PINNING": False,  # the cores are shared with the rest of the robot
        }
        if self._core.get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino.Type.bf16:
            self.auto_precision = "bf16"
        self._only_avx2 = cv2.checkHardwareSupport(_AVX2) and not cv2.checkHardwareSupport(_AVX512)
        processor = self._core.get_property("CPU", "FULL_DEVICE_NAME").strip()
        self.version = f"OpenVINO {openvino.get_version()} on {processor}"
        self._identity = f"{self.version} {self._core.get_property('CPU', 'OPTIMIZATION_CAPABILITIES')}"

    def load(self, graph: onnx.ModelProto) -> Function:
        config = self._config
        if not any(node.op_type == "Conv" for node in graph.graph.node):
            # Generating fused kernels for the head's many small steps doubles its loading time, and gains nothing.
            config = config | {"SNIPPETS_MODE": "DISABLE"}
            if graph.graph.name == "describe":  # it is done before a second thread would wake
                config |= {"INFERENCE_NUM_THREADS": self.streams}
        elif is_bf16(graph):
            config = config | {"INFERENCE_PRECISION_HINT": "bf16"}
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
        idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(self.streams):
            idle.put(compiled.create_infer_request())
        ports = {name: port for port in compiled.inputs for name in port.get_names()}
        ports |= {each.name: port for each, port in zip(graph.graph.output, compiled.outputs)}
        sources, results, tensor = specs(graph.graph.input), specs(graph.graph.output), import_openvino().Tensor

        def run(inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
            arrays = {name: np.require(inputs[name], spec.dtype, ("C", "W")) for name, spec in sources.items()}
            outputs = {name: np.empty(*spec) for name, spec in results.items()}
            request = idle.get()
            try:  # it works in the arrays' own memory; binding them here skips its slow Python dispatch
                for name, array in (arrays | outputs).items():
                    request.set_tensor(ports[name], tensor(array, shared_memory=True))
                request.infer(share_outputs=True)
            finally:
                idle.put(request)
            return outputs

        return run
