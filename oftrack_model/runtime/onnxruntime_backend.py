"""ONNX Runtime on the CPU: always installed, and the reference that the other backends are checked against."""

import os
from typing import Any

import onnx

from oftrack_model.runtime.cpu import CpuBackend, Function, usable_cores


def import_onnxruntime() -> Any:
    """The package, with its telemetry off."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


class OnnxRuntimeBackend(CpuBackend):
    name = "onnxruntime"

    def __init__(self, threads: int = 0, cameras: int = 1) -> None:
        super().__init__(threads, cameras)
        self._onnxruntime = import_onnxruntime()
        self.version = f"ONNX Runtime {self._onnxruntime.__version__} on the CPU"

    def load(self, graph: onnx.ModelProto) -> Function:
        onnxruntime = self._onnxruntime
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # failures arrive as exceptions
        # Left to itself it counts the machine's cores, not those that this process may use.
        restricted = usable_cores() < (os.cpu_count() or 1)
        options.intra_op_num_threads = self.threads or (usable_cores() if restricted else 0)
        # Each session has its own pool. One that spins halves the speed of whatever else wants its cores.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = onnxruntime.InferenceSession(graph.SerializeToString(), options, ["CPUExecutionProvider"])
        names = [output.name for output in graph.graph.output]
        return lambda inputs: dict(zip(names, session.run(names, inputs)))
