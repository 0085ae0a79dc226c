"""From a PyTorch module to an ONNX graph with named inputs and outputs, and open sizes."""

import io
import warnings

import onnx
import torch
from torch import nn

OPSET = 17  # TensorRT 10.13 gets GridSample wrong at opset 20
Shapes = dict[str, tuple[str | int, ...]]  # a size given by name stays open in the graph
_EXAMPLE_SIZES = {"B": 2, "N": 5, "T": 3, "P": 7, "H": 96, "W": 160, "h": 12, "w": 20, "h16": 6, "w16": 10}


def trace(module: nn.Module, inputs: Shapes, outputs: Shapes) -> onnx.ModelProto:
    """The graph of `module` as it evaluates. The module keeps its own mode and device."""
    weight = next(module.parameters())
    examples = (
        weight.new_ones([_EXAMPLE_SIZES[size] if isinstance(size, str) else size for size in shape])
        for shape in inputs.values()
    )
    shapes = inputs | outputs
    axes = {name: {i: size for i, size in enumerate(shape) if isinstance(size, str)} for name, shape in shapes.items()}
    file = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # the tracing exporter is deprecated, but it is the one that writes opset 17
        torch.onnx.export(
            module,
            tuple(examples),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    graph = onnx.load_from_string(file.getvalue())
    for output in graph.graph.output:  # the tracer leaves sizes open that the settings fix
        for dimension, size in zip(output.type.tensor_type.shape.dim, outputs[output.name]):
            if isinstance(size, int):
                dimension.dim_value = size
    return graph
