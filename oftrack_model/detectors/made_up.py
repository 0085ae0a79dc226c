"""A scene with a chosen size and number of objects, for timing the tracker without footage."""

import math
from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from oftrack_model.detectors.detector import Detector, Scan
from oftrack_model.detectors.layout import Aim, Layout
from oftrack_model.detectors.letterbox import Letterbox, check_size
from oftrack_model.detectors.view import View
from oftrack_model.errors import OFTrackError
from oftrack_model.objects import Detections
from oftrack_model.runtime.buckets import Plan

_PERIOD = 16  # frames in one sway of the camera


class MadeUpScene:
    """A swaying texture, and a detector for it: the real one runs, for its cost, and a grid of boxes is reported."""

    name = "a made-up scene"

    def __init__(self, height: int, width: int, objects: int, class_id: int, real: Detector | None) -> None:
        check_size(height, width)
        if objects < 0:
            raise OFTrackError(f"objects must be at least 0, not {objects}")
        self._real, self._class_id = real, class_id
        self.class_names = real.class_names if real else ()
        self.reads_image = bool(real and real.reads_image)
        patches = np.random.default_rng(0).integers(96, 224, (48, 96, 3), np.uint8)
        texture = cv2.resize(patches, (width, height), interpolation=cv2.INTER_CUBIC)
        texture[:, np.arange(width) * 96 // width % 12 == 6] = 0  # sharp edges, as a working camera shows
        self._shifts = np.rint(width / 200 * np.sin(2 * np.pi * np.arange(_PERIOD) / _PERIOD)).astype(int)
        self._images = [np.roll(texture, shift, axis=1) for shift in self._shifts]
        columns = max(math.ceil(math.sqrt(objects * width / height)), 1)
        cell = np.array([width / columns, height / max(math.ceil(objects / columns), 1)])
        corners = np.stack(np.divmod(np.arange(objects), columns)[::-1], axis=1)
        self._boxes = np.hstack([(corners + 0.2) * cell, (corners + 0.8) * cell])

    def image(self, index: int) -> np.ndarray:
        return self._images[index % _PERIOD]

    def detections(self, index: int) -> Detections:
        boxes = self._boxes + self._shifts[index % _PERIOD] * np.array([1, 0, 1, 0])
        return Detections(boxes, np.full(len(boxes), 0.9), np.full(len(boxes), self._class_id))

    def layout(self, height: int, width: int, fovea: bool, doubled: bool = False) -> Layout:
        if self._real:
            return self._real.layout(height, width, fovea, doubled)
        return Layout(Letterbox.unchanged(height, width))

    def start(
        self, views: Sequence[View], layout: Layout, aims: Sequence[Aim], class_ids: tuple[int, ...]
    ) -> list[Scan]:
        scans = self._real.start(views, layout, aims, class_ids) if self._real else [None] * len(views)
        return [partial(self._scan, view.index, scan) for view, scan in zip(views, scans)]

    def plans(self, layout: Layout, class_ids: tuple[int, ...], batched: bool) -> list[Plan]:
        return self._real.plans(layout, class_ids, batched) if self._real else []

    def _scan(self, index: int, real: Scan | None, min_score: float) -> Detections:
        if real:
            real(min_score)
        return self.detections(index)
