"""YOLOX to ONNX, in the layout of the official exports."""

import json
from collections.abc import Sequence
from pathlib import Path

import onnx

from oftrack_model.errors import OFTrackError
from oftrack_model.files import atomic
from oftrack_model.network.tracing import trace
from oftrack_model.network.yolox.graph import CLASS_NAMES_KEY
from oftrack_model.network.yolox.model import Yolox


def export_yolox(model: Yolox, path: Path | str, class_names: Sequence[str]) -> None:
    """Write a graph from `images` [B,3,H,W] to `output` [B,A,5+K], which carries its class names."""
    if len(class_names) != model.classes:
        raise OFTrackError(f"the detector has {model.classes} classes, but {len(class_names)} names were given")
    exported = trace(model, {"images": ("B", 3, "H", "W")}, {"output": ("B", "A", 5 + model.classes)})
    onnx.helper.set_model_props(exported, {CLASS_NAMES_KEY: json.dumps(list(class_names))})
    with atomic(Path(path)) as draft:
        onnx.save(exported, draft)
