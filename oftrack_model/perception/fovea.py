"""Where a camera's fovea looks next: at small objects that were detected lately, and where it has not looked."""

from itertools import cycle

import numpy as np

from oftrack_model import boxes as box_maths
from oftrack_model.detectors.layout import Aim, Layout
from oftrack_model.objects import Detections

PLACES = (13, 17)  # that the window can take, down and across the frame
MEMORY = 0.8  # the share of earlier keyframes' evidence that each one keeps
SMALL_PX = 16  # an object of this size in the whole view counts half as much as a tiny one
CURIOSITY = 0.1  # what a place gains with each keyframe that it goes unseen
PATIENCE = 10  # keyframes, after which it gains no more
HORIZON = 0.06  # the pull towards the middle rows, where far objects usually are
# A detector repeats its errors on a like image, and a track cannot average those away. So keyframes take turns: the
# window shifts by half of the detector's finest cell, across and down in canvas pixels, and is mirrored.
# The whole view stays as it is: mirroring that too lets a passing vehicle take a near one's track more often.
TURNS = ((0, 0, False), (4, 4, True), (4, 0, False), (0, 4, True))


class Fovea:
    """One camera's. It depends only on that camera's detections, in their order."""

    def __init__(self, layout: Layout, may_mirror: bool) -> None:
        assert layout.window
        self.layout, self._factor = layout, float(layout.window.factors[0])
        self._turns = cycle((across, down, mirrored and may_mirror) for across, down, mirrored in TURNS)
        self._frame, self._window = layout.whole.source, layout.window.source
        self._tops, self._lefts = (
            np.linspace(0, whole - part, count).round()[:, None]
            for whole, part, count in zip(self._frame, self._window, PLACES)
        )
        rows, columns = (np.linspace(-1, 1, count) ** 2 for count in PLACES)
        self._prior = -HORIZON * (rows[:, None] + columns / 3)
        self._evidence, self._unseen = np.zeros(PLACES), np.zeros(PLACES[1])

    def aim(self) -> Aim:
        """The window's place for the next keyframe, which then counts as seen."""
        row, column = divmod(int((self._evidence + self._prior + CURIOSITY * self._unseen).argmax()), PLACES[1])
        left = self._lefts[column, 0]
        missed = np.minimum(np.abs(self._lefts[:, 0] - left) / self._window[1], 1)
        self._unseen = np.minimum((self._unseen + 1) * missed, PATIENCE)
        across, down, mirrored = next(self._turns)
        return Aim(self._shifted(self._lefts, column, across), self._shifted(self._tops, row, down), mirrored)

    def learn(self, found: Detections) -> None:
        """Take a keyframe's detections, in source pixels."""
        boxes, factors = found.boxes, self.layout.whole.factors
        weights = np.sqrt(found.scores) / (1 + box_maths.areas(boxes) * (factors[0] * factors[1] / SMALL_PX**2))
        down = _held(self._tops, self._window[0], boxes[:, 1], boxes[:, 3])
        across = _held(self._lefts, self._window[1], boxes[:, 0], boxes[:, 2])
        self._evidence = MEMORY * self._evidence + (down * weights) @ across.T

    def _shifted(self, starts: np.ndarray, place: int, shift_px: int) -> int:
        """A window at the frame's edge stays there, for the objects that are entering."""
        start = starts[place, 0]
        return int(min(start + shift_px / self._factor, starts[-1, 0])) if start else 0


def _held(starts: np.ndarray, length: int, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """(places, boxes): how well a window holds a box along one axis: 0 if it cuts it, and 1 with room to move."""
    before, after = lows - starts, starts + length - highs
    before[0], after[-1] = length, length  # nothing lies beyond the frame's edge
    room = np.minimum(before, after) / length
    return (room > 0) * np.minimum(0.7 + 3 * room, 1)
