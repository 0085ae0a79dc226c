"""YOLOX to ONNX, in the layout of the official exports."""

import io
import json
import warnings
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch

from oftrack_model.errors import OFTrackError
from oftrack_model.files import atomic
from oftrack_model.network.yolox.graph import CLASS_NAMES_KEY
from oftrack_model.network.yolox.model import Yolox


def export_yolox(model: Yolox, path: Path | str, class_names: Sequence[str]) -> None:
    """Write a graph from `images` [B,3,H,W] to `output` [B,A,5+K], which carries its class names."""
    if len(class_names) != model.classes:
        raise OFTrackError(f"the detector has {model.classes} classes, but {len(class_names)} names were given")
    traced = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the tracing exporter itself, and the strided slices of the stem
        torch.onnx.export(
            model,
            (next(model.parameters()).new_zeros(1, 3, 64, 64),),
            traced,  # type: ignore[arg-type]
            input_names=["images"],
            output_names=["output"],
            dynamic_axes={"images": {0: "B", 2: "H", 3: "W"}, "output": {0: "B", 1: "A"}},
            opset_version=17,
            dynamo=False,
        )
    exported = onnx.load_from_string(traced.getvalue())
    exported.graph.output[0].type.tensor_type.shape.dim[2].dim_value = 5 + model.classes
    onnx.helper.set_model_props(exported, {CLASS_NAMES_KEY: json.dumps(list(class_names))})
    with atomic(Path(path)) as draft:
        onnx.save(exported, draft)
