"""The model that cameras share: a detector and the flow networks, on whichever backend runs them."""

import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from oftrack_model.detectors import classes, sources
from oftrack_model.detectors.detector import Detector
from oftrack_model.detectors.layout import Aim
from oftrack_model.detectors.view import View
from oftrack_model.errors import OFTrackError
from oftrack_model.formats.detection_file import DetectionFile
from oftrack_model.manifest import Manifest
from oftrack_model.runtime.flow_io import FlowEstimate, FlowRequest
from oftrack_model.runtime.timings import Timings
from oftrack_model.settings import Settings

if TYPE_CHECKING:
    from oftrack_model.perception.networks import Networks
    from oftrack_model.runtime.buckets import Plan
    from oftrack_model.runtime.engine import Backend


class Perception:
    """It keeps nothing about a stream, so trackers and threads can share it. Each reaches it through an `Observer`.

    With outside detections there may never be an image, so then the networks are loaded when first needed.
    """

    def __init__(self, settings: Settings, backend: "Backend | None" = None, cameras: int = 1) -> None:
        """`cameras` is how many threads will use it at once. A CPU then shares its cores out among them."""
        self.settings, self.timings = settings, Timings()
        folder, name = sources.weights_folder(settings), sources.detector_name(settings)
        self._manifest = manifest = Manifest.read(folder)
        if settings.features == "shared" and manifest.features != "shared":
            raise OFTrackError(f"features is shared, but the weights in {folder} are standalone")
        if manifest.features == "shared" and not sources.is_file(name):
            raise OFTrackError(f"shared features come from a YOLOX detector; use features=standalone with {name}")
        if settings.precision == "int8" and not settings.calibration:
            raise OFTrackError("int8 needs the setting calibration: `oftrack export --calibrate FOOTAGE` writes it")
        self._backend, self._cameras, self._loading = backend, cameras, threading.Lock()
        self._networks: Networks | None = None
        self.detector: Detector | None = None
        self.detection_file: DetectionFile | None = None  # its rows are outside detections, which a tracker looks up
        self.detector_name, self.class_names = name, classes.outside_class_names(settings.classes)
        if settings.detections:
            path = Path(settings.detections).expanduser()
            self.detection_file = DetectionFile(path, settings.classes, settings.min_score)
            self.detector_name, self.class_names = str(path), self.detection_file.class_names
        elif name != "external" and (detector := self.load().detector):
            self.detector, self.class_names = detector, detector.class_names
        self.class_ids(settings.classes)  # a misspelt one fails here
        self.query_size = manifest.query_size
        reid = self.load().reid if settings.reid_model else None
        self.embedding_size = reid.size if reid else manifest.network.embedding_size

    def load(self) -> "Networks":
        """The networks, which the first call loads. Call it early where images are sure to come, to fail early."""
        with self._loading:
            if self._networks is None:
                from oftrack_model.perception.networks import Networks  # ONNX and the backends are slow to import

                self._networks = Networks(self.settings, self._manifest, self._backend, self._cameras, self.timings)
            return self._networks

    @property
    def has_detector(self) -> bool:
        return self.detector is not None

    @property
    def backend(self) -> "Backend":
        return self.load().backend

    @property
    def backend_name(self) -> str:
        return self.backend.name

    @property
    def precision(self) -> str:
        return self.load().precision

    def class_ids(self, names: Iterable[str]) -> np.ndarray:
        """The ids of class names, in any letter case."""
        return np.array(classes.class_ids(names, self.class_names), np.int64)

    def take(self, image_bgr: np.ndarray, index: int, borrow: bool = False) -> View:
        """Fit a frame to the networks. If it may `borrow` the image, the view is good only until that changes."""
        networks = self.load()
        with self.timings.measure("prepare"):
            return networks.take(image_bgr, index, borrow)

    def features(self, view: View) -> np.ndarray:
        """A view's feature map (1, C, h, w) on the host. `View(index, letterbox, features=...)` stands in for it."""
        return self.backend.download(self.load().encoder.maps([view])["features"][0])

    def follow(self, views: Sequence[View], request: FlowRequest) -> FlowEstimate:
        """Where the objects are in each of `views`, which are of one size. Boxes are in source pixels."""
        networks = self.load()
        maps = networks.encoder.maps(views if len(request) else ())["features"]
        with self.timings.measure("flow head"):
            return networks.flow.follow(views[0].letterbox, maps, request)

    def describe(self, view: View, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The queries (N, Q) and unit embeddings (N, E) of (N, 4) boxes in source pixels."""
        networks = self.load()
        maps = networks.encoder.maps([view] if len(boxes) else ())["features"]
        with self.timings.measure("describe"):
            queries, embeddings = networks.flow.describe(view.letterbox, maps, boxes)
            if networks.reid and view.image is not None:
                embeddings = networks.reid.embed(view.image, boxes)
            return queries, embeddings

    def plans(self, height: int, width: int, settings: Settings | None = None) -> list["Plan"]:
        """Every graph that a camera of this size can need, under its own `settings` or else the model's."""
        settings = settings or self.settings
        return self.load().plans(height, width, settings, classes.wanted_ids(settings.classes, self.class_names))

    def warm_up(self, height: int, width: int, settings: Settings | None = None) -> None:
        """Compile all that such a camera can need, so that no frame waits for it."""
        settings = settings or self.settings
        for plan in reversed(self.plans(height, width, settings)):  # if not all are kept in memory, the smallest are
            plan.engine()
        view = self.take(np.zeros((height, width, 3), np.uint8), 0)
        self.load().encoder.maps([view])
        if detector := self.detector:
            layout = detector.layout(height, width, settings.fovea)
            detector.start([view], layout, [Aim()], classes.wanted_ids(settings.classes, self.class_names))[0](1.0)
