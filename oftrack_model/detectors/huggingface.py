"""Any Hugging Face object detector, run by PyTorch."""

import logging
import math
import os
import sys
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from safetensors import SafetensorError

from oftrack_model.detectors.classes import numbered
from oftrack_model.detectors.detector import Scan
from oftrack_model.detectors.layout import Aim, Layout
from oftrack_model.detectors.letterbox import Intake, Letterbox
from oftrack_model.detectors.rf_detr import IMAGENET_MEAN, IMAGENET_STD
from oftrack_model.detectors.view import View
from oftrack_model.errors import OFTrackError
from oftrack_model.objects import Detections
from oftrack_model.runtime.buckets import Plan
from oftrack_model.settings.models import ModelSettings

_RESNET_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}
_LONGEST_TIMEOUT_S = 86_400

log = logging.getLogger(__name__)


class HuggingFaceDetector:
    reads_image = True

    def __init__(self, model: str, settings: ModelSettings, on_gpu: bool) -> None:
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"  # or loading a checkpoint can start a job on the hub
        try:
            import torch
            import transformers
        except ImportError as error:
            raise OFTrackError(
                f"the detector hf:{model} needs PyTorch and Transformers: install the extra 'huggingface'"
            ) from error
        transformers.logging.set_verbosity_error()
        if not sys.stderr.isatty():
            transformers.logging.disable_progress_bar()
        try:
            self._processor, self._model = _load(transformers, model)
        except (OSError, ValueError, ImportError, RuntimeError, SafetensorError) as error:
            cause = str(error).strip().splitlines()[0]
            raise OFTrackError(f"cannot load hf:{model} ({cause}); a saved copy works too, as hf:FOLDER") from error
        if settings.threads:
            torch.set_num_threads(settings.threads)
        self._model.to("cuda" if on_gpu and torch.cuda.is_available() else "cpu").eval()
        self.name, self._lock = f"hf:{model}", threading.Lock()
        self.class_names, self._pixels = numbered(self._model.config.id2label), settings.input_pixels
        self._intake = _intake(self._processor.size, self._model.config)

    def layout(self, height: int, width: int, fovea: bool, doubled: bool = False) -> Layout:
        if self._intake is None:
            return Layout(Letterbox.unchanged(height, width))
        layout = Layout.fit(height, width, self._pixels, self._intake, fovea, doubled)
        if layout.window or self._intake != Intake():
            return layout
        return Layout(replace(layout.whole, canvas=layout.whole.content))  # these models need no padding

    def start(
        self, views: Sequence[View], layout: Layout, aims: Sequence[Aim], class_ids: tuple[int, ...]
    ) -> list[Scan]:
        return [partial(self._scan, view.source, layout, aim, class_ids) for view, aim in zip(views, aims)]

    def plans(self, layout: Layout, class_ids: tuple[int, ...], batched: bool) -> list[Plan]:
        return []

    def _scan(
        self, image: np.ndarray, layout: Layout, aim: Aim, class_ids: tuple[int, ...], min_score: float
    ) -> Detections:
        import torch

        rgb = cv2.cvtColor(layout.compose(image, aim), cv2.COLOR_BGR2RGB)
        options = {"do_resize": self._intake is None, "input_data_format": "channels_last", "return_tensors": "pt"}
        with self._lock, torch.inference_mode():
            outputs = self._model(**self._processor(images=rgb, **options).to(self._model.device))
            _restore_odds(outputs.logits, self._model.config)
            (answer,) = self._processor.post_process_object_detection(outputs, min_score, [rgb.shape[:2]])
        found = Detections(*(answer[name].cpu().numpy() for name in ("boxes", "scores", "labels")))
        return layout.to_source(found[np.isin(found.class_ids, class_ids)], aim)


def _intake(size: Any, config: Any) -> Intake | None:
    """How we resize for the model, or None if its processor does. One that states an edge length takes any size."""
    if config.model_type != "rf_detr":
        return Intake() if size.get("shortest_edge") else None
    if size.get("height"):  # its makers resize without antialiasing, as OpenCV does and Pillow cannot
        return Intake((size["height"], size["width"]), stretched=True)
    return Intake(multiple=config.backbone_config.patch_size * config.backbone_config.num_windows)


def _restore_odds(logits: Any, config: Any) -> None:
    """DETR and its kin are trained with "no object" weighted by `eos_coefficient`, usually 0.1, so an object's odds
    come out ten times too high. With that undone, a score is about the chance that its box is right, as YOLOX's is.
    """
    if logits.shape[-1] == config.num_labels + 1:  # the others score each class alone, and have no such column
        logits[..., -1] -= math.log(getattr(config, "eos_coefficient", None) or 1)


def _load(transformers: Any, model: str) -> tuple[Any, Any]:
    """From this machine if it is there, so that only the first start touches the network."""
    try:
        return _read(transformers, model, local_files_only=True)
    except OSError:
        if Path(model).exists():
            raise
    from huggingface_hub import constants

    log.warning("downloading %s from the Hugging Face hub", model)
    # Some mirrors ask for a timeout of decades, which overflows in the hub's HTTP client.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_TIMEOUT_S)
    return _read(transformers, model, local_files_only=False)


def _read(transformers: Any, model: str, local_files_only: bool) -> tuple[Any, Any]:
    options = {"local_files_only": local_files_only, "trust_remote_code": False}
    config = transformers.AutoConfig.from_pretrained(model, **options)
    backbone, renames = getattr(config, "backbone_config", None), None
    # DETR's checkpoints ask for timm's ResNet, and timm needs torchvision. Transformers has the same network.
    if (depths := _RESNET_DEPTHS.get(getattr(backbone, "backbone", ""))) and not getattr(config, "dilation", False):
        stages = list(backbone.out_indices)  # type: ignore[union-attr]
        config.backbone_config, renames = transformers.ResNetConfig(depths=depths, out_indices=stages), _resnet_names()
    network, report = transformers.AutoModelForObjectDetection.from_pretrained(
        model, config=config, key_mapping=renames, output_loading_info=True, **options
    )
    if report["missing_keys"]:  # they would be left random
        raise ValueError(f"it has no weights for {min(report['missing_keys'])}")
    if config.model_type != "rf_detr":
        return transformers.AutoImageProcessor.from_pretrained(model, **options), network
    # RF-DETR's own processor needs torchvision. RT-DETR's does the same work, with other defaults.
    stand_in = transformers.RTDetrImageProcessorPil
    stored, _ = stand_in.get_image_processor_dict(model, local_files_only=local_files_only)
    usual = {"do_normalize": True, "image_mean": IMAGENET_MEAN, "image_std": IMAGENET_STD}
    return stand_in.from_dict(usual | stored | {"do_pad": False}), network


def _resnet_names() -> dict[str, str]:
    """Patterns for timm's names of a ResNet's weights, and Transformers' names for them."""
    names = {
        r"model\.conv1\.": "model.embedder.embedder.convolution.",
        r"model\.bn1\.": "model.embedder.embedder.normalization.",
    }
    parts = {r"downsample\.0": "shortcut.convolution", r"downsample\.1": "shortcut.normalization"}
    for step in range(3):
        parts |= {f"conv{step + 1}": f"layer.{step}.convolution", f"bn{step + 1}": f"layer.{step}.normalization"}
    for stage in range(4):
        for old, new in parts.items():
            names[rf"model\.layer{stage + 1}\.(\d+)\.{old}\."] = rf"model.encoder.stages.{stage}.layers.\1.{new}."
    return names
