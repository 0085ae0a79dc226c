"""One camera's use of the shared networks. The modes observe frames through nothing else."""

from collections.abc import Sequence
from itertools import compress, groupby
from weakref import WeakKeyDictionary

import numpy as np

from oftrack_model.detectors.classes import wanted_ids
from oftrack_model.detectors.detector import Scan
from oftrack_model.detectors.suppression import VOTER_SCORE, inside, suppress
from oftrack_model.detectors.view import View
from oftrack_model.objects import Detections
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
        self._may_double = not settings.detect_every  # otherwise that canvas was not among the plans
        self.has_sparse_keyframes = False  # the mode keeps it up to date
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """Take changed live settings."""
        self._class_ids = wanted_ids(settings.classes, self.perception.class_names)
        self._settings = settings

    def reset(self) -> None:
        """Forget where objects were."""
        self._fovea = None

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
            self.perception.load().encoder.maps(run)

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
        return self.perception.describe(view, boxes)

    def follow(self, views: Sequence[View], request: FlowRequest) -> FlowEstimate:
        """Where the objects are in each of `views`, which are of one size."""
        return self.perception.follow(views, request)

    def _start_detector(self, views: Sequence[View]) -> None:
        detector, timings = self.perception.detector, self.perception.timings
        if detector is None:
            return
        doubled, corners = self._may_double and self.has_sparse_keyframes, [(0, 0)] * len(views)
        layout = detector.layout(*views[0].letterbox.source, self._settings.fovea, doubled)
        if layout.window:
            with timings.measure("fovea"):
                if self._fovea is None or self._fovea.layout != layout:
                    self._fovea = Fovea(layout)
                corners = [self._fovea.aim() for _ in views]
                self._windows.update(zip(views, map(layout.box, corners)))
        with timings.measure("detector"):
            self._scans.update(zip(views, detector.start(views, layout, corners, self._class_ids)))


def _of_one_size(views: Sequence[View]) -> list[list[View]]:
    return [list(run) for _, run in groupby(views, lambda view: view.letterbox)]
