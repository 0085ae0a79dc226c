"""The networks that the settings name, loaded on one backend."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from oftrack_model.detectors import sources
from oftrack_model.detectors.detector import Detector
from oftrack_model.detectors.letterbox import Letterbox
from oftrack_model.detectors.loading import load_backbone, load_detector
from oftrack_model.detectors.precision import Precision
from oftrack_model.detectors.view import View
from oftrack_model.detectors.yolox import SharedYolox
from oftrack_model.manifest import Manifest
from oftrack_model.perception.band import band_heights
from oftrack_model.perception.features import FeatureNetwork
from oftrack_model.perception.flow import FlowNetwork
from oftrack_model.perception.reid import ReidNetwork
from oftrack_model.runtime.backends import start_backend
from oftrack_model.runtime.buckets import Plan, batch_sizes
from oftrack_model.runtime.engine import Backend
from oftrack_model.runtime.precision import read_calibration
from oftrack_model.runtime.timings import Timings
from oftrack_model.settings import Settings


class Networks:
    def __init__(
        self, settings: Settings, manifest: Manifest, backend: Backend | None, cameras: int, timings: Timings
    ) -> None:
        folder, name = sources.weights_folder(settings), sources.detector_name(settings)
        ranges = read_calibration(Path(settings.calibration).expanduser()) if settings.precision == "int8" else {}
        self.backend = backend = backend or start_backend(settings.backend, settings.threads, cameras)
        self.precision = backend.auto_precision if settings.precision == "auto" else settings.precision
        precision = Precision(self.precision, ranges, backend.on_device)
        shared = load_backbone(settings, manifest.backbone or (), folder) if manifest.features == "shared" else None
        backbone = shared.network if shared else None
        self.encoder = FeatureNetwork(folder, manifest.feature_channels, backend, precision, backbone, timings)
        self.flow = FlowNetwork(folder, manifest, settings.iterations, settings.section, backend)
        self.reid = ReidNetwork(Path(settings.reid_model).expanduser(), backend) if settings.reid_model else None
        self.detector: Detector | None = None
        if name != "external" and not settings.detections:
            if shared:
                self.detector = SharedYolox(self.encoder.maps, name, shared, backend, precision, settings, timings)
            else:
                self.detector = load_detector(settings, backend, precision, timings)
        self._pixels = settings.input_pixels if shared else settings.encoder_pixels

    def take(self, image_bgr: np.ndarray, index: int, borrow: bool) -> View:
        letterbox = Letterbox.fit(image_bgr.shape[0], image_bgr.shape[1], self._pixels)
        image = frame = None
        if self.reid or (self.detector and self.detector.reads_image):
            image = np.ascontiguousarray(image_bgr) if borrow else image_bgr.copy()
        if self.backend.on_device:
            frame = self.backend.upload(image_bgr[None])
        elif image is None:
            frame = letterbox.apply(image_bgr)[None]
        return View(index, letterbox, frame, image)

    def plans(self, height: int, width: int, settings: Settings, class_ids: Sequence[int]) -> list[Plan]:
        """Every graph that a camera with these settings can need, the usual one of each network first."""
        letterbox, streaming = Letterbox.fit(height, width, self._pixels), settings.mode == "stream"
        plans = []
        if detector := self.detector:
            usual, doubled = (detector.layout(height, width, settings.fovea, each) for each in (False, True))
            plans = detector.plans(usual, tuple(class_ids), not streaming)
            if doubled != usual and not settings.detect_every:
                larger = detector.plans(doubled, tuple(class_ids), not streaming)
                plans += [plan._replace(name=f"{plan.name}-doubled") for plan in larger]
        for batch in (1,) if streaming else batch_sizes(self.backend):
            plans.append(Plan(f"encoder-{batch}", self.encoder.engines, (letterbox, batch)))
        for rows in band_heights(letterbox) if detector and settings.fovea and self.encoder.takes_bands else ():
            band = Letterbox.unchanged(rows, letterbox.canvas[1])
            plans.append(Plan(f"encoder-{rows}-rows", self.encoder.engines, (band, 1)))
        length = 1 if streaming else settings.section
        for count in self.flow.object_buckets if settings.flow else ():
            plans.append(Plan(f"head-{count}", self.flow.heads, (letterbox.canvas, count, length)))
        for count in self.flow.box_buckets:
            plans.append(Plan(f"describe-{count}", self.flow.describers, (letterbox.canvas, count)))
        return [*plans, Plan("reid", self.reid.engines, (self.reid.size,))] if self.reid else plans
