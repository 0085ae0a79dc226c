"""How far an engine's answers are from ONNX Runtime's, on an input made up for the purpose."""

from collections.abc import Collection, Mapping

import numpy as np
import onnx

from oftrack_model.runtime.bf16 import is_bf16
from oftrack_model.runtime.engine import Array, Backend, Engine
from oftrack_model.runtime.graphs import Spec, specs
from oftrack_model.runtime.onnxruntime_backend import OnnxRuntimeBackend
from oftrack_model.runtime.precision import widened


def sample_inputs(graph: onnx.ModelProto) -> dict[str, np.ndarray]:
    random = np.random.default_rng(0)
    return {name: _sample(name, spec, random).astype(spec.dtype) for name, spec in specs(graph.graph.input).items()}


def placed(backend: Backend, inputs: Mapping[str, np.ndarray], resident: Collection[str]) -> dict[str, Array]:
    return {name: backend.upload(values) if name in resident else values for name, values in inputs.items()}


def tolerance(graph: onnx.ModelProto) -> float:
    """The `difference` that rounding explains at the graph's precision."""
    kinds = {tensor.data_type for tensor in graph.graph.initializer}
    if onnx.TensorProto.INT8 in kinds:
        return 0.2
    return 0.08 if is_bf16(graph) else 0.06 if onnx.TensorProto.FLOAT16 in kinds else 0.002


def difference(backend: Backend, engine: Engine, graph: onnx.ModelProto, resident: Collection[str] = ()) -> float:
    """The mean error of the worst output, as a share of that output's mean size. Infinite if any is not a number."""
    inputs = sample_inputs(graph)
    # On ARM, and so on a Jetson, ONNX Runtime would sum in fp16, which makes a poor reference.
    expected = OnnxRuntimeBackend().load(widened(graph))(inputs)
    outputs = engine.run(placed(backend, inputs, resident))
    actual = {name: backend.download(each) if name in resident else each for name, each in outputs.items()}
    if any(node.op_type == "TopK" for node in graph.graph.node):  # near ties may come in either order
        expected, actual = _sorted(expected), _sorted(actual)
    errors = [np.abs(actual[name] - each).mean() / (np.abs(each).mean() + 0.01) for name, each in expected.items()]
    return float(max(errors)) if np.isfinite(errors).all() else np.inf


def _sorted(outputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: np.sort(values, axis=-1) for name, values in outputs.items()}


def _sample(name: str, spec: Spec, random: np.random.Generator) -> np.ndarray:
    if spec.dtype == np.uint8:  # patches of colour, to which a detector answers as it does not to noise
        batch, height, width, colours = spec.shape
        patches = random.integers(0, 256, (batch, 12, 24, colours), np.uint8)
        return patches.take(np.arange(height) * 12 // height, 1).take(np.arange(width) * 24 // width, 2)
    if spec.shape[-1] == 4 and name.endswith(("boxes", "origins", "starts")):
        return random.uniform(0, 40, spec.shape) + np.array([20, 20, 70, 70])
    if name.endswith(("known", "valid")):
        return random.random(spec.shape) < (0.2 if name == "known" else 2)
    return (random.random(spec.shape, np.float32) - 0.5) * 0.6
