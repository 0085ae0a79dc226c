"""Measuring, on the user's own footage, the range that INT8 must cover at each layer of the detector."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from oftrack_model.detection.letterbox import Letterbox
from oftrack_model.detection.yolox_graph import YoloxGraph
from oftrack_model.errors import OFTrackError
from oftrack_model.runtime.graphs import Graph
from oftrack_model.runtime.onnxruntime_backend import OnnxRuntimeBackend
from oftrack_model.runtime.precision import quantisable


def calibrate(network: YoloxGraph, images: Iterable[np.ndarray], letterbox: Letterbox) -> dict[str, float]:
    """For `precision.to_int8`: the median, over the frames, of each layer's largest input."""
    graph = Graph("calibration")
    trunk = network.add_trunk(graph, letterbox.add_input(graph, 1, in_graph=False))
    network.add_cells(graph, trunk, 1, letterbox.canvas, [0])
    for node, _, key in list(quantisable(graph.finish())):
        graph.output(key, graph.op("ReduceMax", graph.op("Abs", node.input[0]), keepdims=0), ())
    measure = OnnxRuntimeBackend().load(graph.finish())
    peaks = defaultdict(list)
    for image in images:
        for key, peak in measure({"frames": letterbox.apply(image)[None]}).items():
            peaks[key].append(peak)
    if not peaks:
        raise OFTrackError("there are no frames to calibrate on")
    return {key: float(np.median(values)) for key, values in peaks.items()}
