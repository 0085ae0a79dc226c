"""One camera's use of the shared networks. The modes observe frames through nothing else."""

from collections.abc import Sequence
from itertools import compress, groupby
from weakref import WeakKeyDictionary

import numpy as np

from oftrack_model.detectors.classes import are_unhanded, wanted_ids
from oftrack_model.detectors.detector import Scan
from oftrack_model.detectors.layout import Aim
from oftrack_model.detectors.suppression import VOTER_SCORE, inside, suppress
from oftrack_model.detectors.view import View
from oftrack_model.objects import Detections
from oftrack_model.perception.band import Band, rows_of
from oftrack_model.perception.fovea import Fovea
from oftrack_model.perception.perception import Perception
from oftrack_model.runtime.flow_io import FlowEstimate, FlowRequest
from oftrack_model.settings import Settings


class Observer:
    def __init__(self, perception: Perception, settings: Settings) -> None:
        self.perception = perception
        self._scans: WeakKeyDictionary[View, Scan] = WeakKeyDictionary()  # begun, and not yet read
        self._windows: WeakKeyDictionary[View, tuple[int, int, int, int]] = WeakKeyDictionary()
        self._fovea: Fovea | None = None
        self._band = Band()
        self._may_double = not settings.detect_every  # otherwise that canvas was not among the plans
        self.has_sparse_keyframes = False  # the mode keeps it up to date
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """Take changed live settings."""
        self._class_ids = wanted_ids(settings.classes, self.perception.class_names)
        self._settings = settings

    def reset(self) -> None:
        """Forget where objects were."""
        self._fovea, self._band = None, Band()

    def take(self, image_bgr: np.ndarray, index: int) -> View:
        """Fit a frame to the networks. The caller may reuse the image's memory once its `update` has returned.

        A stream with its own detector has then finished with the view, so there the image is not copied.
        """
        return self.perception.take(image_bgr, index, self._settings.mode == "stream" and self.perception.has_detector)

    def start(self, views: Sequence[View], detect: Sequence[bool], features: bool) -> None:
        """Say what will be wanted of `views`, so that the work can begin at once, and in batches."""
        for run in _of_one_size([view for view in compress(views, detect) if view not in self._scans]):
            self._start_detector(run)
        for run in _of_one_size(views if features else ()):
            self._encode(run)

    def detect(self, view: View) -> Detections:
        """The wanted classes down to `min_score`, in source pixels. Call once for each keyframe, in order."""
        if view not in self._scans:
            self._start_detector([view])
        if (scan := self._scans.pop(view, None)) is None:
            return Detections.empty()
        min_score, timings = self._settings.min_score, self.perception.timings
        with timings.measure("detector"):
            found = scan(min(min_score, VOTER_SCORE))  # so that a higher floor moves no box
        with timings.measure("suppression"):
            found = suppress(found, self.perception.settings.nms_iou)
            found = inside(found, *view.letterbox.source)
        if self._fovea and view in self._windows:
            with timings.measure("fovea"):
                self._fovea.learn(found[found.scores >= VOTER_SCORE])
        return found[found.scores >= min_score]

    def window(self, view: View) -> tuple[int, int, int, int] | None:
        """Where the fovea looked in a keyframe, as x1, y1, x2, y2 in source pixels; None if it did not."""
        return self._windows.get(view)

    def describe(self, view: View, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The queries (N, Q) and unit embeddings (N, E) of (N, 4) boxes in source pixels."""
        self._cover([view], boxes)
        return self.perception.describe(view, boxes)

    def follow(self, views: Sequence[View], request: FlowRequest) -> FlowEstimate:
        """Where the objects are in each of `views`, which are of one size."""
        self._cover(views, request.starts)
        return self.perception.follow(views, request)

    def _takes_bands(self, view: View) -> bool:
        """Outside detections may come late, and the order of their arrival must not change the features."""
        is_steered = self._settings.fovea and self.perception.has_detector and view.features is None
        return is_steered and self.perception.load().encoder.takes_bands

    def _encode(self, views: Sequence[View]) -> None:
        encoder = self.perception.load().encoder
        if self._takes_bands(views[0]) and (band := self._band.choose(views[0].letterbox)):
            for view in views:
                encoder.encode_band(view, band)
        else:
            encoder.maps(views)

    def _cover(self, views: Sequence[View], boxes: np.ndarray) -> None:
        """See that views of one size have features wherever the boxes are."""
        if len(boxes) and self._takes_bands(views[0]):
            self._band.learn(rows := rows_of(boxes, views[0].letterbox))
            for view in views:
                self.perception.load().encoder.require(view, rows)
            self._encode(views)

    def _start_detector(self, views: Sequence[View]) -> None:
        detector, timings = self.perception.detector, self.perception.timings
        if detector is None:
            return
        doubled, aims = self._may_double and self.has_sparse_keyframes, [Aim()] * len(views)
        layout = detector.layout(*views[0].letterbox.source, self._settings.fovea, doubled)
        if layout.window:
            with timings.measure("fovea"):
                if self._fovea is None or self._fovea.layout != layout:
                    self._fovea = Fovea(layout, are_unhanded(detector.class_names))
                aims = [self._fovea.aim() for _ in views]
                self._windows.update(zip(views, map(layout.box, aims)))
        with timings.measure("detector"):
            self._scans.update(zip(views, detector.start(views, layout, aims, self._class_ids)))


def _of_one_size(views: Sequence[View]) -> list[list[View]]:
    return [list(run) for _, run in groupby(views, lambda view: view.letterbox)]
