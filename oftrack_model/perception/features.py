"""From frames to the feature map that the flow head reads."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import onnx

from oftrack_model.detectors.graph_detector import filled
from oftrack_model.detectors.letterbox import Letterbox
from oftrack_model.detectors.precision import Precision
from oftrack_model.detectors.view import View
from oftrack_model.detectors.yolox import TRUNK
from oftrack_model.detectors.yolox_graph import YoloxGraph
from oftrack_model.perception.band import holds
from oftrack_model.runtime.buckets import Engines, batches
from oftrack_model.runtime.engine import Array, Backend
from oftrack_model.runtime.graphs import Graph, read_model
from oftrack_model.runtime.timings import Timings
from oftrack_model.settings.network import STRIDE


class FeatureNetwork:
    """Encodes each view once, and keeps its maps for as long as the view lives."""

    def __init__(
        self,
        folder: Path,
        channels: int,
        backend: Backend,
        precision: Precision,
        backbone: YoloxGraph | None,
        timings: Timings,
    ) -> None:
        """With a `backbone`, the features are shared: its maps are kept too, for the detector to go on from."""
        self._backend, self._timings = backend, timings
        self._maps: WeakKeyDictionary[View, dict[str, Array]] = WeakKeyDictionary()
        self._bands: WeakKeyDictionary[View, range] = WeakKeyDictionary()  # of the views that are encoded in part
        self.takes_bands = not (backbone or backend.on_device)  # a GPU would gain nothing, and batch no longer
        encoder = read_model(folder / "encoder.onnx")
        assemble = partial(_graph, encoder, channels, backbone, backend.on_device, precision)
        self.engines = Engines(backend, assemble, limit=16, resident=("frames", "features", *TRUNK))

    def maps(self, views: Sequence[View], names: Sequence[str] = ("features",)) -> Mapping[str, list[Array]]:
        """The named maps of views of one size, each a batch of one in the backend's memory."""
        if lacking := list(dict.fromkeys(view for view in views if view not in self._maps)):
            with self._timings.measure("encoder"):
                self._encode(lacking)
        return {name: [self._maps[view][name] for view in views] for name in names}

    def encode_band(self, view: View, band: range) -> None:
        """Encode only these rows of a view that has no features yet. The others are zero, as beyond a frame's edge."""
        if view in self._maps:
            return
        height, width = view.letterbox.canvas
        with self._timings.measure("encoder"):
            frames = self._canvas(view)[:, band.start : band.stop]
            part = self.engines(Letterbox.unchanged(len(band), width), 1).run({"frames": frames})["features"]
            features = np.zeros((*part.shape[:2], height // STRIDE, width // STRIDE), np.float32)
            features[:, :, band.start // STRIDE : band.stop // STRIDE] = part
        self._maps[view], self._bands[view] = {"features": features}, band

    def require(self, view: View, rows: range) -> None:
        """If the view's band does not hold these rows, `maps` will encode the whole of it."""
        if view in self._bands and not holds(self._bands[view], rows, view.letterbox):
            del self._bands[view], self._maps[view]

    def _canvas(self, view: View) -> Array:
        with self._timings.measure("resizing"):
            return view.letterbox.apply(view.source)[None] if view.frame is None else view.frame

    def _encode(self, views: Sequence[View]) -> None:
        for view in views:
            if view.features is not None:
                self._maps[view] = {"features": self._backend.upload(view.features)}
        for some, size in batches([view for view in views if view.features is None], self._backend):
            frames = [self._canvas(view) for view in some]
            outputs = self.engines(some[0].letterbox, size).run({"frames": filled(frames, size)})
            for row, view in enumerate(some):
                self._maps[view] = {name: maps[row : row + 1] for name, maps in outputs.items()}


def _graph(
    encoder: onnx.ModelProto,
    channels: int,
    backbone: YoloxGraph | None,
    on_device: bool,
    precision: Precision,
    letterbox: Letterbox,
    batch: int,
) -> onnx.ModelProto:
    graph, (height, width) = Graph("encoder"), letterbox.canvas
    feeds = {"image": letterbox.add_input(graph, batch, on_device)}
    if backbone:
        feeds = dict(zip(TRUNK, backbone.add_trunk(graph, feeds["image"])))
        for name, shape in zip(TRUNK, backbone.trunk_shapes(batch, letterbox.canvas)):
            graph.output(name, feeds[name], shape)
    (features,) = graph.include(encoder, feeds, ["features"])
    graph.output("features", features, (batch, channels, height // STRIDE, width // STRIDE))
    return precision(graph.finish())
