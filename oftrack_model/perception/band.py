"""The rows of a frame that a camera's tracks need features in. On a road, the sky and the bonnet seldom hold any."""

from collections import deque

import numpy as np

from oftrack_model.detectors.letterbox import Letterbox, rounded_up

SHARES = (0.5, 0.75)  # of the frame's rows; each is an engine of its own
MULTIPLE = 16  # the encoder's coarsest stride, so that a band's cells are the whole frame's
ROOM, LEAST_ROOM = 24, 12  # canvas pixels beyond the boxes: when a band is chosen, and for it to serve them
MEMORY = 8  # sets of boxes


def band_heights(letterbox: Letterbox) -> list[int]:
    """Those that are worth an engine, ascending."""
    heights = {rounded_up(letterbox.content[0] * share, MULTIPLE) for share in SHARES}
    return sorted(height for height in heights if 4 * ROOM <= height < 0.85 * letterbox.canvas[0])


def rows_of(boxes: np.ndarray, letterbox: Letterbox) -> range:
    """The canvas rows that (..., 4) boxes in source pixels span."""
    factor = letterbox.content[0] / letterbox.source[0]
    return range(int(boxes[..., 1].min() * factor), int(boxes[..., 3].max() * factor) + 1)


def holds(band: range, rows: range, letterbox: Letterbox, room: int = LEAST_ROOM) -> bool:
    return band.start <= max(rows.start - room, 0) and band.stop >= min(rows.stop + room, letterbox.content[0])


class Band:
    """One camera's. It depends only on the boxes that were described and followed, in their order."""

    def __init__(self) -> None:
        self._recent: deque[range] = deque(maxlen=MEMORY)

    def learn(self, rows: range) -> None:
        self._recent.append(rows)

    def choose(self, letterbox: Letterbox) -> range | None:
        """The narrowest band that holds the recent boxes; None if only the whole frame does."""
        if not self._recent:
            return None
        rows = range(min(each.start for each in self._recent), max(each.stop for each in self._recent))
        for height in band_heights(letterbox):
            top = round((rows.start + rows.stop - height) / 2 / MULTIPLE) * MULTIPLE
            top = min(max(top, 0), letterbox.canvas[0] - height)
            if holds(band := range(top, top + height), rows, letterbox, ROOM):
                return band
        return None
