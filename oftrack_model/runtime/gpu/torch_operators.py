"""ONNX operators (opsets 11 to 18) as PyTorch calls, none of which waits for the device or reads from the host.

Each takes the node's inputs, then its attributes by name. Transposes and slices are views, and cost no kernel.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.nn import functional

# From this position on, an operator's inputs must be constants, and arrive as Python numbers or lists.
FIRST_PARAMETER = dict.fromkeys(
    (
        *("Clip", "Expand", "Pad", "ReduceL2", "ReduceMax", "ReduceMean", "ReduceSum", "Reshape", "Resize"),
        *("Slice", "Split", "Squeeze", "Tile", "TopK", "Unsqueeze"),
    ),
    1,
) | {"ConstantOfShape": 0, "Range": 0}


def torch_dtype(dtype: np.dtype) -> torch.dtype:
    return torch.from_numpy(np.empty(0, dtype)).dtype


def tensor(value: Any) -> Tensor:
    return torch.from_numpy(numpy_helper.to_array(value).copy())


def _conv(x: Tensor, weight: Tensor, bias: Tensor | None = None, *, group: int = 1, **window: Any) -> Tensor:
    x = x.contiguous(memory_format=torch.channels_last)
    strides, padding = window.get("strides", [1, 1]), _padding(window)
    if weight.shape[2:] == (1, 1) and (group, strides, padding) == (1, [1, 1], [0, 0]):  # one kernel, with the bias
        return functional.linear(x.permute(0, 2, 3, 1), weight.flatten(1), bias).permute(0, 3, 1, 2)
    return functional.conv2d(x, weight, bias, strides, padding, window.get("dilations", 1), group)


def _padding(window: dict[str, Any]) -> list[int]:
    pads = window.get("pads", [0] * 4)
    if pads[:2] != pads[2:] or window.get("auto_pad", "NOTSET") not in ("NOTSET", "VALID"):
        raise NotImplementedError("uneven padding")
    return pads[:2]


def _max_pool(x: Tensor, *, kernel_shape: list[int], strides: Any = 1, ceil_mode: int = 0, **window: Any) -> Tensor:
    x = x.contiguous()  # the channels-last kernel is very slow on small maps
    return functional.max_pool2d(x, kernel_shape, strides, _padding(window), window.get("dilations", 1), ceil_mode > 0)


def _average_pool(x: Tensor, *, kernel_shape: list[int], strides: Any = 1, ceil_mode: int = 0, **window: Any) -> Tensor:
    with_padding = window.get("count_include_pad", 0) > 0
    return functional.avg_pool2d(x, kernel_shape, strides, _padding(window), ceil_mode > 0, with_padding)


def _resize(
    x: Tensor, _: Any = None, scales: Any = None, sizes: Any = None, *, mode: str = "nearest", **more: Any
) -> Tensor:
    size = sizes[2:] if sizes else [math.floor(side * scale) for side, scale in zip(x.shape[2:], scales[2:])]
    placing = more.get("coordinate_transformation_mode", "half_pixel")
    if (mode, placing, more.get("nearest_mode")) == ("nearest", "asymmetric", "floor"):
        return functional.interpolate(x, size)
    if mode != "linear" or placing not in ("half_pixel", "pytorch_half_pixel", "align_corners"):
        raise NotImplementedError(f"{mode} resizing with {placing} coordinates")
    return functional.interpolate(x, size, mode="bilinear", align_corners=placing == "align_corners")


def _grid_sample(
    x: Tensor, grid: Tensor, *, mode: str = "bilinear", padding_mode: str = "zeros", align_corners: int = 0
) -> Tensor:
    return functional.grid_sample(x, grid, mode, padding_mode, align_corners > 0)


def _gemm(a: Tensor, b: Tensor, c: Tensor | None = None, *, alpha: float = 1, beta: float = 1, **flip: int) -> Tensor:
    a, b = a.T if flip.get("transA") else a, b.T if flip.get("transB") else b
    return a @ b * alpha if c is None else torch.addmm(c, a, b, beta=beta, alpha=alpha)


def _attention(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor, *, scale: float) -> Tensor:
    bias = bias.contiguous()  # or PyTorch falls back from its one kernel to about ten
    return functional.scaled_dot_product_attention(queries, keys.transpose(-1, -2), values, bias, scale=scale)


def _slice(x: Tensor, starts: list[int], ends: list[int], axes: Any = None, steps: Any = None) -> Tensor:
    index = [slice(None)] * x.dim()
    for start, end, axis, step in zip(starts, ends, axes or range(len(starts)), steps or [1] * len(starts)):
        if step < 0:
            x, start, end, step = x.flip(axis), -1 - start, -1 - end, -step
        index[axis] = slice(*slice(start, end, step).indices(x.shape[axis]))
    return x[tuple(index)]


def _unsqueeze(x: Tensor, axes: Sequence[int]) -> Tensor:
    for axis in sorted(axis % (x.dim() + len(axes)) for axis in axes):
        x = x.unsqueeze(axis)
    return x


def _pad(x: Tensor, pads: list[int], value: float | None = None, *, mode: str = "constant") -> Tensor:
    if mode != "constant":
        raise NotImplementedError(f"{mode} padding")
    return functional.pad(
        x, [pads[at] for axis in reversed(range(x.dim())) for at in (axis, axis + x.dim())], value=value
    )


def _reduction(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, axes=None, *, keepdims=1, **_: function(x, dim=axes or list(range(x.dim())), keepdim=keepdims > 0)


def _along(steps: Tensor, x: Tensor, axis: int) -> Tensor:
    return steps.reshape([-1] + [1] * (x.dim() - 1 - axis % x.dim())) if steps.dim() else steps


def _quantise(x: Tensor, scale: Tensor, zero: Tensor, *, axis: int = 1) -> Tensor:
    limits, rounded = torch.iinfo(zero.dtype), (x / _along(scale, x, axis)).round() + _along(zero, x, axis)
    return rounded.clamp(limits.min, limits.max).to(zero.dtype)


OPERATORS: dict[str, Callable[..., Any]] = {
    "Abs": torch.abs,
    "Add": torch.add,
    "AveragePool": _average_pool,
    "BatchNormalization": lambda x, scale, shift, mean, variance, *, epsilon=1e-5, **_: functional.batch_norm(
        x, mean, variance, scale, shift, eps=epsilon
    ),
    "Cast": lambda x, *, to: x.to(torch_dtype(helper.tensor_dtype_to_np_dtype(to))),
    "Clip": lambda x, low=None, high=None: x.clamp(low, high),
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Constant": lambda *, value: tensor(value),
    "ConstantOfShape": lambda shape, *, value=None: (tensor(value)[0] if value else torch.zeros(())).expand(shape),
    "Conv": _conv,
    "Cos": torch.cos,
    "DequantizeLinear": lambda x, scale, zero, *, axis=1: (x.float() - _along(zero, x, axis)) * _along(scale, x, axis),
    "Div": lambda a, b: torch.div(a, b, rounding_mode=None if a.is_floating_point() else "trunc"),
    "Equal": torch.eq,
    "Erf": torch.erf,
    "Exp": torch.exp,
    "Expand": lambda x, shape: x.expand(np.broadcast_shapes(tuple(x.shape), tuple(shape))),
    "Flatten": lambda x, *, axis=1: x.reshape(math.prod(x.shape[:axis]), -1),
    "Gather": lambda x, indices, *, axis=0: x[(slice(None),) * (axis % x.dim()) + (indices,)],
    "GatherElements": lambda x, indices, *, axis=0: x.gather(axis, indices),
    "Gemm": _gemm,
    "GlobalAveragePool": lambda x: x.mean(list(range(2, x.dim())), keepdim=True),
    "Greater": torch.gt,
    "GridSample": _grid_sample,
    "HardSigmoid": lambda x, *, alpha=0.2, beta=0.5: (x * alpha + beta).clamp(0, 1),
    "HardSwish": functional.hardswish,
    "Identity": lambda x: x,
    "InstanceNormalization": lambda x, scale, shift, *, epsilon=1e-5: functional.group_norm(
        x, x.shape[1], scale, shift, epsilon
    ),
    "LayerNormalization": lambda x, scale, shift=None, *, axis=-1, epsilon=1e-5, **_: functional.layer_norm(
        x, x.shape[axis:], scale, shift, epsilon
    ),
    "LeakyRelu": lambda x, *, alpha=0.01: functional.leaky_relu(x, alpha),
    "Less": torch.lt,
    "Log": torch.log,
    "MatMul": torch.matmul,
    "Max": torch.maximum,
    "MaxPool": _max_pool,
    "Min": torch.minimum,
    "Mul": torch.mul,
    "Neg": torch.neg,
    "Not": torch.logical_not,
    "Pad": _pad,
    "Pow": torch.pow,
    "QuantizeLinear": _quantise,
    "Range": torch.arange,
    "Reciprocal": torch.reciprocal,
    "ReduceL2": _reduction(torch.linalg.vector_norm),
    "ReduceMax": _reduction(torch.amax),
    "ReduceMean": _reduction(torch.mean),
    "ReduceSum": _reduction(torch.sum),
    "Relu": torch.relu,
    "Reshape": lambda x, shape, **_: x.reshape([size or x.shape[axis] for axis, size in enumerate(shape)]),
    "Resize": _resize,
    "Round": torch.round,
    "Shape": lambda x, *, start=0, end=None: torch.tensor(x.shape[start:end], dtype=torch.int64),
    "Sigmoid": torch.sigmoid,
    "Sin": torch.sin,
    "Slice": _slice,
    "Softmax": lambda x, *, axis=-1: x.softmax(axis),
    "Split": lambda x, split=None, *, axis=0, num_outputs: x.split(split or -(-x.shape[axis] // num_outputs), axis),
    "Sqrt": torch.sqrt,
    "Squeeze": lambda x, axes=None: x.squeeze(tuple(axes)) if axes else x.squeeze(),
    "Sub": torch.sub,
    "Tanh": torch.tanh,
    "Tile": lambda x, repeats: x.repeat(repeats),
    "TopK": lambda x, k, *, axis=-1, largest=1, **_: tuple(x.topk(k[0], axis, largest > 0)),
    "Transpose": lambda x, *, perm: x.permute(perm),
    "Unsqueeze": _unsqueeze,
    "Where": torch.where,
    # These are not in ONNX: the copy to an output buffer, and what several nodes are fused into.
    "Copy": lambda x, target: target.copy_(x),
    "Attention": _attention,
    "Linear": lambda x, weight, bias: functional.linear(x, weight.T, bias),
    "MulAdd": lambda a, b, c: torch.addcmul(c, a, b),
    "Silu": functional.silu,
}
