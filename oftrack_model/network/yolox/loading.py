"""YOLOX from an ONNX export or an official checkpoint."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from google.protobuf.message import DecodeError
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from oftrack_model.errors import OFTrackError
from oftrack_model.network.yolox.blocks import Unit
from oftrack_model.network.yolox.graph import (
    Convolution,
    convolutions,
    for_bgr_pixels,
    stage_starts,
    takes_normalised_rgb,
)
from oftrack_model.network.yolox.model import Size, Yolox

FILTER_NORM = 2.0  # typical of the layers that folding leaves alone

# The official trainer stores its best score beside the weights, as a NumPy scalar.
_SCALAR = np.float64().__reduce__()[0]
_NUMPY_SCALARS: list[Any] = [
    (_SCALAR, "numpy.core.multiarray.scalar"),
    (_SCALAR, "numpy._core.multiarray.scalar"),
    np.dtype,
    type(np.dtype(np.float64)),
]


def load_yolox(path: Path | str) -> Yolox:
    """The network in an `.onnx` or `.pth` file, on the CPU; its size and class count are read from the weights."""
    path = Path(path)
    if not path.is_file():
        raise OFTrackError(f"{path}: no such file")
    try:
        return (_from_graph(path) if path.suffix.lower() == ".onnx" else _from_checkpoint(path)).eval()
    except OFTrackError as error:
        raise OFTrackError(f"{path}: {error}") from error


def _from_checkpoint(path: Path) -> Yolox:
    try:
        with torch.serialization.safe_globals(_NUMPY_SCALARS):
            saved = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, ValueError) as error:
        raise OFTrackError("the checkpoint is damaged, or holds objects other than weights") from error
    try:
        state = {key.removeprefix("module."): value for key, value in saved.get("model", saved).items()}
        size = Size(
            channels=len(state["backbone.backbone.stem.conv.conv.weight"]),
            repeats=len({key.split(".")[5] for key in state if key.startswith("backbone.backbone.dark2.1.m.")}),
            depthwise=any(".dconv." in key for key in state),
        )
        model = Yolox(size, classes=len(state["head.cls_preds.0.weight"]))
        model.load_state_dict(state)
    except (AttributeError, KeyError, RuntimeError) as error:
        raise OFTrackError("the checkpoint does not have the layers of YOLOX") from error
    stem = model.backbone.backbone.stem.conv
    folded = fuse_conv_bn_eval(stem.conv.eval(), stem.bn.eval()).state_dict()
    if takes_normalised_rgb(folded["weight"].numpy()):
        weight, bias = for_bgr_pixels(folded["weight"].numpy(), folded["bias"].numpy())
        _fill(stem, Convolution("", "", weight, bias, stride=1, feeds_sigmoid=True))
    return model


def _from_graph(path: Path) -> Yolox:
    try:
        layers = convolutions(onnx.load(path).graph)
    except DecodeError as error:
        raise OFTrackError("the file is damaged, or is not ONNX") from error
    dark2, dark3, *_ = stage_starts(layers)
    depthwise = layers[dark2].weight.shape[1] == 1
    # A stage is a 3x3 step, three 1x1 convolutions, and bottlenecks of a 1x1 and a 3x3 step; depthwise steps count two.
    repeats = (dark3 - dark2 - 4 - depthwise) // (2 + depthwise)
    model = Yolox(Size(len(layers[0].weight), repeats, depthwise), classes=len(layers[-1].weight))
    modules = list(_in_graph_order(model))
    if len(modules) != len(layers):
        raise OFTrackError(f"the graph has {len(layers)} convolutions, where YOLOX of that size has {len(modules)}")
    for module, layer in zip(modules, layers):
        _fill(module, layer)
    return model


def _in_graph_order(model: Yolox) -> Iterator[nn.Module]:
    """The units and the output convolutions, as `graph.convolutions` meets them."""
    neck, head = model.backbone, model.head
    paths: list[list[nn.Module]] = [
        [neck.backbone, neck.lateral_conv0, neck.C3_p4, neck.reduce_conv1, neck.C3_p3],
        [neck.bu_conv2, neck.C3_n3],
        [neck.bu_conv1, neck.C3_n4],
    ]
    parts = (head.stems, head.reg_convs, head.reg_preds, head.obj_preds, head.cls_convs, head.cls_preds)
    for level, path in enumerate(paths):
        for block in [*path, *(part[level] for part in parts)]:
            yield from [block] if isinstance(block, nn.Conv2d) else (m for m in block.modules() if isinstance(m, Unit))


def _fill(module: nn.Module, layer: Convolution) -> None:
    conv = module.conv if isinstance(module, Unit) else module
    assert isinstance(conv, nn.Conv2d)
    if conv.weight.shape != layer.weight.shape or conv.stride[0] != layer.stride:
        raise OFTrackError("the graph does not have the layers of YOLOX")
    weight, bias = torch.from_numpy(layer.weight), torch.from_numpy(layer.bias)
    if not isinstance(module, Unit):
        module.load_state_dict({"weight": weight, "bias": bias})
    elif layer.feeds_sigmoid:
        # Folding leaves layers a thousand times apart in scale, and one learning rate would wreck the smallest.
        # So the batch norm takes the scale back, and the bias.
        gain = weight.flatten(1).norm(dim=1).square().mean().sqrt().clamp(min=1e-6) / FILTER_NORM
        norm = {"bn.weight": gain, "bn.bias": bias, "bn.running_var": torch.tensor(1 - module.bn.eps)}
        state = {name: value.expand_as(bias) for name, value in norm.items()}
        module.bn.reset_running_stats()
        module.load_state_dict({"conv.weight": weight / gain, **state}, strict=False)
    else:
        raise OFTrackError("the graph's activation is not the SiLU of YOLOX")
