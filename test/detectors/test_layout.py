import math

import numpy as np
import pytest

from oftrack_model import Detections
from oftrack_model.detectors.layout import Aim, Layout
from oftrack_model.detectors.letterbox import Intake
from oftrack_model.runtime.graphs import Graph
from oftrack_model.runtime.onnxruntime_backend import OnnxRuntimeBackend


def test_any_size_fits_its_share_of_the_pixels_and_no_camera_is_enlarged_whole():
    random = np.random.default_rng(0)
    for size in [(1, 1), (1, 16384), (16384, 16384), (480, 640), *random.integers(1, 4200, (500, 2)).tolist()]:
        layout = Layout.fit(*size, 480_000, Intake(), True)
        whole, window = layout.whole, layout.window
        assert all(side % 32 == 0 for side in whole.canvas)
        if 0.25 < size[1] / size[0] < 4 and math.prod(size) >= 640 * 480:
            assert 0.85 < math.prod(whole.canvas) / 288_000 < 1.15 and whole.factors.max() < 1
            assert window.content[0] < whole.corner[0] == whole.canvas[0] - whole.content[0]
            assert window.content[1] <= whole.canvas[1] and window.factors.min() > 2 * whole.factors.max()


def test_a_canvas_is_doubled_only_with_a_window_and_for_a_frame_that_has_the_pixels():
    def growth(size, fixed=None, fovea=True, pixels=480_000):
        usual, doubled = (Layout.fit(*size, pixels, Intake(fixed), fovea, each).whole.canvas for each in (False, True))
        return math.prod(doubled) / math.prod(usual)

    assert growth((720, 1280)) == growth((1080, 1920)) == pytest.approx(2, abs=0.1)
    assert growth((480, 640)) == growth((480, 640), pixels=240_000) == growth((375, 1242)) == 1
    assert growth((1080, 1920), fovea=False) == growth((1080, 1920), (640, 640)) == 1


def test_a_fixed_size_has_a_window_only_in_its_spare_rows():
    boxed, stretched = Intake((640, 640), centred=True), Intake((640, 640), stretched=True)
    layout = Layout.fit(1080, 1920, 0, boxed, True)
    assert (layout.whole.content, layout.whole.canvas, layout.window.content[1]) == ((360, 640), (640, 640), 640)
    assert Layout.fit(1080, 1920, 0, boxed, False).whole.corner == (140, 0)
    assert not Layout.fit(1000, 1000, 0, boxed, True).window and not Layout.fit(1080, 1920, 0, stretched, True).window


@pytest.mark.parametrize("intake", [Intake(), Intake((256, 160)), Intake((128, 160), centred=True)])
def test_the_graph_makes_the_canvas_that_the_host_does(intake):
    images = np.random.default_rng(0).integers(0, 256, (2, 271, 483, 3), np.uint8)
    layout, graph, corners = Layout.fit(271, 483, 60_000, intake, True), Graph("layout"), [Aim(0, 7), Aim(201, 0, True)]
    graph.output("canvas", layout.add_input(graph, 2, in_graph=True), (2, 3, *layout.whole.canvas))
    inputs = {"frames": images} | ({"windows": np.float32(corners)} if layout.window else {})
    found = OnnxRuntimeBackend(1).load(graph.finish())(inputs)["canvas"].transpose(0, 2, 3, 1)
    np.testing.assert_allclose(found, list(map(layout.compose, images, corners)), atol=1)


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_window_gives_only_boxes_that_it_holds_whole_and_outweighs_the_coarse_view_there(mirrored):
    layout, corner = Layout.fit(1080, 1920, 480_000, Intake(), True), Aim(0, 300, mirrored)
    right = layout.box(corner)[2]
    held, at_edge, cut = [100, 400, 130, 480], [0, 400, 20, 480], [right - 20, 400, right, 480]
    outside = [1500, 400, 1530, 480]
    close = (np.float32([held, at_edge, cut]) - corner[:2] * 2) * layout.window.factors
    coarse = np.float32([held, cut, outside]) * layout.whole.factors + layout.whole.corner[::-1] * 2
    width = layout.whole.canvas[1]
    close = close[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (width, 0, width, 0) if mirrored else close
    found = layout.to_source(Detections(np.vstack([close, coarse]), [0.5] * 6, [0] * 6), corner)
    np.testing.assert_allclose(found.boxes, [held, at_edge, held, cut, outside], atol=0.01)
    np.testing.assert_allclose(found.scores, [0.5, 0.5, 0.3, 0.5, 0.5])
