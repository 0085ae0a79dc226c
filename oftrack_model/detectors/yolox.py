"""YOLOX, whole or going on from the backbone's maps that shared features leave."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import onnx

from oftrack_model.detectors.family import Candidates, Family, metadata
from oftrack_model.detectors.graph_detector import GraphDetector
from oftrack_model.detectors.layout import Aim, Layout
from oftrack_model.detectors.view import View
from oftrack_model.detectors.yolox_graph import YoloxGraph, cell_grid, yolox_layers
from oftrack_model.errors import OFTrackError
from oftrack_model.runtime.engine import Array
from oftrack_model.runtime.graphs import Graph

TRUNK = ("stride8", "stride16")


class Yolox(Family):
    layout = "YOLOX, Nano to X: its own layers, in fp32, on BGR from 0 to 255"
    takes_int8 = True

    def __init__(self, model: onnx.ModelProto, classes: Sequence[str]) -> None:
        self.network = YoloxGraph(model, classes)
        self.class_names = self.network.class_names

    @staticmethod
    def recognises(model: onnx.ModelProto) -> bool:
        """By its layers, since only those are taken from the file, unless it presents itself as Ultralytics' do."""
        if "stride" in metadata(model) and model.graph.output[0].name == "output0":
            return False
        try:
            return bool(yolox_layers(model))
        except OFTrackError:
            return False

    def add(
        self, graph: Graph, image: str, batch: int, canvas: tuple[int, int], class_ids: Sequence[int]
    ) -> Candidates:
        return self.add_head(graph, self.network.add_trunk(graph, image), batch, canvas, class_ids)

    def add_head(
        self, graph: Graph, trunk: Sequence[str], batch: int, canvas: tuple[int, int], class_ids: Sequence[int]
    ) -> Candidates:
        return Candidates(*self.network.add_cells(graph, trunk, batch, canvas, class_ids), cell_grid(canvas)[1].size)


class SharedYolox(GraphDetector):
    resident = TRUNK

    def __init__(self, maps: Callable[[Sequence[View], Sequence[str]], Mapping[str, list[Array]]], *rest: Any) -> None:
        """`maps` gives the encoder's outputs for some views, by name."""
        super().__init__(*rest)
        self._maps, self.reads_image = maps, False

    def layout(self, height: int, width: int, fovea: bool, doubled: bool = False) -> Layout:
        """The backbone has seen the encoder's canvas, which has no window."""
        return super().layout(height, width, False)

    @staticmethod
    def add_network(
        family: Family, graph: Graph, layout: Layout, batch: int, class_ids: tuple[int, ...], on_device: bool
    ) -> Candidates:
        assert isinstance(family, Yolox)
        shapes = family.network.trunk_shapes(batch, layout.whole.canvas)
        trunk = [graph.input(name, shape) for name, shape in zip(TRUNK, shapes)]
        return family.add_head(graph, trunk, batch, layout.whole.canvas, class_ids)

    def inputs(self, views: Sequence[View], layout: Layout, aims: Sequence[Aim]) -> Mapping[str, Array]:
        return self._maps(views, TRUNK)
