"""A detector's canvas: the whole frame and, above it, the fovea's window at a finer scale.

Both share one canvas because each run of a small network has a large fixed cost. Moving the window keeps its shape.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from oftrack_model import boxes as box_maths
from oftrack_model.detectors.letterbox import Intake, Letterbox, add_frames, rounded_up, scaled
from oftrack_model.objects import Detections

if TYPE_CHECKING:
    from oftrack_model.runtime.graphs import Graph

BUDGET = 0.6  # the canvas's share of `input_pixels`
WHOLE_SHARE = 0.45  # of the canvas, for the whole frame
ZOOM = 2.6  # the window's scale, over the whole frame's
MIN_ZOOM, MIN_ROWS = 1.25, 96  # a window with less is not worth having
MAX_ASPECT = 12  # a frame that is any thinner has no room for one
MAX_ENLARGEMENT = 1.5  # of the window, over the source
VGA_PIXELS = 640 * 480  # only smaller frames may be enlarged whole, and no further than this
GAP = 8  # grey rows between the two
EDGE = 4  # a box within so many canvas pixels of the window's edge is taken to be cut by it
SECOND_OPINION = 0.6  # weighs the whole frame's scores where the window has had a closer look
_INWARDS = np.array([1, 1, -1, -1], np.float32)


class Aim(NamedTuple):
    """How one keyframe fills a canvas that has a window."""

    left: int = 0  # of the window, in the source
    top: int = 0
    mirrored: bool = False  # the window is, from left to right


@dataclass(frozen=True)
class Layout:
    whole: Letterbox
    window: Letterbox | None = None  # its source is the part of the frame that it shows

    @classmethod
    @lru_cache(64)
    def fit(cls, height: int, width: int, pixels: int, intake: Intake, fovea: bool, doubled: bool = False) -> "Layout":
        """A fixed size has a window only in the rows that its letterbox would waste.

        A `doubled` canvas has twice the pixels, if it has a window and the frame has more than that, and than VGA.
        """
        if doubled and max(2 * pixels * BUDGET, VGA_PIXELS) < height * width:
            larger = cls.fit(height, width, 2 * pixels, intake, fovea)
            if larger.window:
                return larger
        plain = Letterbox.fit(height, width, pixels, intake)
        if not fovea or max(height, width) > MAX_ASPECT * min(height, width):
            return cls(plain)
        whole = plain if intake.size else _shrunk(plain.source, pixels * BUDGET, intake.multiple)
        rows, columns = whole.canvas[0] - whole.content[0] - GAP, whole.canvas[1]
        coarse = float(whole.factors.min())
        fine = min(coarse * ZOOM, _natural_scale(plain.source) * MAX_ENLARGEMENT)
        if rows < min(MIN_ROWS, whole.content[0] / 2) or fine < coarse * MIN_ZOOM:
            return cls(plain)
        part = min(math.floor(rows / fine), height), min(math.floor(columns / fine), width)
        if min(part) < 1:
            return cls(plain)
        window = Letterbox(part, scaled(part, fine), whole.canvas)
        return cls(replace(whole, corner=(rows + GAP, 0)), window)

    def compose(self, image: np.ndarray, aim: Aim) -> np.ndarray:
        """The canvas, (H, W, 3) uint8."""
        canvas = self.whole.apply(image)
        if self.window:
            left, top, right, bottom = self.box(aim)
            self.window.paint(image[top:bottom, left:right], canvas)
            if aim.mirrored:
                cv2.flip(upper := canvas[: self.whole.corner[0]], 1, upper)
        return canvas

    def add_input(self, graph: "Graph", batch: int, in_graph: bool) -> str:
        """As `Letterbox.add_input`. A window that is cut `in_graph` has its `Aim` in the input `windows` (B, 3)."""
        if not (in_graph and self.window):
            return self.whole.add_input(graph, batch, in_graph)
        image, part = add_frames(graph, batch, self.whole.source, True), self.window.source
        furthest = np.subtract(self.whole.source, part)[::-1].astype(np.float32)
        aims = graph.input("windows", (batch, 3))
        corners, mirrored = (graph.op("Slice", aims, [start], [end], [1]) for start, end in ((0, 2), (2, 3)))
        corners = graph.op("Max", graph.op("Min", corners, furthest), furthest * 0)
        corners, parts = graph.op("Cast", graph.op("Reshape", corners, [-1]), to=7), []
        for at in range(batch):
            crop = graph.op("Slice", image, [at], [at + 1], [0])
            for axis, side, start in zip((2, 3), part, (2 * at + 1, 2 * at)):
                places = graph.op("Add", graph.op("Slice", corners, [start], [start + 1]), list(range(side)))
                crop = graph.op("Gather", crop, places, axis=axis)
            parts.append(crop)
        split, (height, width) = self.whole.corner[0], self.whole.canvas
        upper = replace(self.window, canvas=(split, width)).add(graph, graph.op("Concat", *parts, axis=0), batch)
        lower = replace(self.whole, canvas=(height - split, width), corner=(0, 0)).add(graph, image, batch)
        mirrored = graph.op("Greater", graph.op("Reshape", mirrored, [batch, 1, 1, 1]), np.zeros(1, np.float32))
        upper = graph.op("Where", mirrored, graph.op("Gather", upper, list(range(width))[::-1], axis=3), upper)
        return graph.op("Concat", upper, lower, axis=2)

    def box(self, aim: Aim) -> tuple[int, int, int, int]:
        """The window, in source pixels."""
        assert self.window
        return aim.left, aim.top, aim.left + self.window.source[1], aim.top + self.window.source[0]

    def to_source(self, found: Detections, aim: Aim) -> Detections:
        """From candidates in the canvas, less those that the window's edge cuts."""
        boxes = self.whole.to_source(found.boxes)
        if not self.window:
            return Detections(boxes, found.scores, found.class_ids)
        is_close, close = found.boxes[:, 1] + found.boxes[:, 3] < 2 * self.whole.corner[0] - GAP, found.boxes
        if aim.mirrored:
            close = close[:, [2, 1, 0, 3]]
            close[:, ::2] = self.whole.canvas[1] - close[:, ::2]
        box, (height, width) = np.array(self.box(aim), np.float32), self.whole.source
        boxes = np.where(is_close[:, None], close / self.window.factors + box[[0, 1, 0, 1]], boxes)
        boxes = box_maths.clip(boxes, width, height)
        # The frame's own edge cuts a box in both views alike.
        limits = box + (box != (0, 0, width, height)) * _INWARDS * EDGE / self.window.factors
        is_inside = ((boxes - limits) * _INWARDS >= 0).all(axis=1)
        scores = np.where(is_inside & ~is_close, found.scores * SECOND_OPINION, found.scores)
        return Detections(boxes, scores, found.class_ids)[is_inside | ~is_close]


def _natural_scale(source: tuple[int, int]) -> float:
    return max(math.sqrt(VGA_PIXELS / math.prod(source)), 1)


def _shrunk(source: tuple[int, int], pixels: float, multiple: int) -> Letterbox:
    """The whole frame in a canvas of about `pixels`. Enlarging it would lose near objects."""
    scale, natural = math.sqrt(pixels * WHOLE_SHARE / math.prod(source)), _natural_scale(source)
    content = scaled(source, min(max(round(source[1] * scale / multiple), 1) * multiple / source[1], natural))
    width = rounded_up(content[1], multiple)
    rows = min(max(pixels / width, content[0] * 1.6), content[0] + GAP + source[0] * natural * MAX_ENLARGEMENT)
    return Letterbox(source, content, (rounded_up(max(rows - multiple / 2, content[0]), multiple), width))
