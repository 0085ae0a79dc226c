"""A detector of any ONNX family, on any backend."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

import numpy as np
import onnx

from oftrack_model.detectors.classes import wanted_ids
from oftrack_model.detectors.detector import Scan
from oftrack_model.detectors.family import Candidates, Family
from oftrack_model.detectors.layout import Aim, Layout
from oftrack_model.detectors.precision import Precision
from oftrack_model.detectors.view import View
from oftrack_model.errors import OFTrackError
from oftrack_model.objects import Detections
from oftrack_model.runtime.buckets import SHARED_BATCH_SIZES, Engines, ItemT, Plan, batch_sizes, bucket
from oftrack_model.runtime.engine import Array, Backend
from oftrack_model.runtime.graphs import Graph
from oftrack_model.runtime.timings import Timings
from oftrack_model.settings.models import ModelSettings

MAX_CANDIDATES = 3840  # that leave a GPU for each frame; TensorRT's TopK goes no further
FEW_CLASSES = 8  # with no more than these, copying every candidate back is quicker than choosing among them


class GraphDetector:
    resident: Collection[str] = ("frames",)

    def __init__(
        self,
        name: str,
        family: Family,
        backend: Backend,
        precision: Precision,
        settings: ModelSettings,
        timings: Timings,
    ) -> None:
        """Scoring few classes is quicker, so those in `settings` get an engine of their own."""
        if precision.name == "int8" and not family.takes_int8:
            raise OFTrackError(f"int8 is for YOLOX detectors, not for {name}")
        self.name, self.class_names, self.reads_image = name, family.class_names, not backend.on_device
        self._backend, self._pixels, self._intake = backend, settings.input_pixels, family.intake
        self._timings = timings
        self._batch_sizes = (family.batch,) if family.batch else batch_sizes(backend)
        shares = settings.batch_cameras and backend.on_device and not family.batch
        self._shared_sizes = SHARED_BATCH_SIZES if shares else ()
        self._usual = self._every_class = wanted_ids((), self.class_names)
        if backend.name != "tensorrt":  # whose second engine would keep a live change of classes waiting for minutes
            self._usual = wanted_ids(settings.classes, self.class_names)
        assemble = partial(_graph, family, self.add_network, backend.on_device, precision)
        self._engines = Engines(backend, assemble, limit=16, resident=self.resident, background=True)

    def layout(self, height: int, width: int, fovea: bool, doubled: bool = False) -> Layout:
        return Layout.fit(height, width, self._pixels, self._intake, fovea, doubled)

    def start(
        self, views: Sequence[View], layout: Layout, aims: Sequence[Aim], class_ids: tuple[int, ...]
    ) -> list[Scan]:
        scans: list[Scan] = []
        scored, most = self._scored(class_ids), self._batch_sizes[-1]
        rows = None if class_ids == scored else np.searchsorted(scored, class_ids)
        for first in range(0, len(views), most):
            some, places = views[first : first + most], aims[first : first + most]
            size = bucket(len(some), self._batch_sizes)
            inputs = self.inputs(filled(some, size), layout, filled(places, size))
            if self._shared_sizes and size == 1:
                outputs = self._engines.run_shared({n: (layout, n, scored) for n in self._shared_sizes}, inputs)
            else:
                outputs = self._engines(layout, size, scored).run(inputs)
            scans += [
                partial(_read, self._timings, outputs, at, layout, aim, class_ids, rows)
                for at, aim in enumerate(places)
            ]
        return scans

    def plans(self, layout: Layout, class_ids: tuple[int, ...], batched: bool) -> list[Plan]:
        sizes = self._batch_sizes if batched else self._shared_sizes or self._batch_sizes[:1]
        return [Plan(f"detector-{size}", self._engines, (layout, size, self._scored(class_ids))) for size in sizes]

    def inputs(self, views: Sequence[View], layout: Layout, aims: Sequence[Aim]) -> Mapping[str, Array]:
        if not self._backend.on_device:
            with self._timings.measure("resizing"):
                return {"frames": [layout.compose(view.source, aim)[None] for view, aim in zip(views, aims)]}
        frames = {"frames": [view.frame for view in views]}
        return {**frames, "windows": np.array(aims, np.float32)} if layout.window else frames

    @staticmethod
    def add_network(
        family: Family, graph: Graph, layout: Layout, batch: int, class_ids: tuple[int, ...], on_device: bool
    ) -> Candidates:
        return family.add(graph, layout.add_input(graph, batch, on_device), batch, layout.whole.canvas, class_ids)

    def _scored(self, class_ids: tuple[int, ...]) -> tuple[int, ...]:
        return self._usual if class_ids == self._usual or set(class_ids) <= set(self._usual) else self._every_class


def filled(items: Sequence[ItemT], count: int) -> list[ItemT]:
    """A batch of `count`, which the last item fills."""
    return [*items, *[items[-1]] * (count - len(items))]


def _graph(
    family: Family,
    add_network: Callable[..., Candidates],
    on_device: bool,
    precision: Precision,
    layout: Layout,
    batch: int,
    class_ids: tuple[int, ...],
) -> onnx.ModelProto:
    graph = Graph("detector", family.opset)
    found = add_network(family, graph, layout, batch, class_ids, on_device)
    count, best = found.number, None
    if on_device and count > MAX_CANDIDATES and len(class_ids) > FEW_CLASSES:
        count, best = MAX_CANDIDATES, graph.op_with_outputs(2, "TopK", found.objectness, [MAX_CANDIDATES], axis=2)[1]
    for name, rows in {"boxes": 4, "objectness": 1, "classes": len(class_ids)}.items():
        tensor = getattr(found, name)
        if best:
            tensor = graph.op("GatherElements", tensor, graph.op("Expand", best, [batch, rows, count]), axis=2)
        graph.output(name, tensor, (batch, rows, count))
    return precision(graph.finish())


def _read(
    timings: Timings,
    outputs: Mapping[str, Array],
    frame: int,
    layout: Layout,
    aim: Aim,
    class_ids: tuple[int, ...],
    rows: np.ndarray | None,
    min_score: float,
) -> Detections:
    """Each candidate takes its best class among `class_ids`, which are these `rows` of the output, or all of them."""
    objectness, classes = outputs["objectness"][frame, 0], outputs["classes"][frame]
    with timings.measure("decoding"):
        likely = np.flatnonzero(objectness >= min_score)
        classes = classes.take(likely, 1) if rows is None else classes[rows[:, None], likely]
        scores = classes.max(axis=0) * objectness[likely]
        kept = np.flatnonzero(scores >= min_score)
        boxes = outputs["boxes"][frame].take(likely[kept], 1).T
        return layout.to_source(Detections(boxes, scores[kept], np.take(class_ids, classes.argmax(axis=0)[kept])), aim)
