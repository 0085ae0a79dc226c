"""What a detection's neighbours say about it: whether it is partly hidden, and whether it is an object of its own."""

import numpy as np

from oftrack_model import boxes as box
from oftrack_model.objects import Detections

PART_SHARE = 0.6  # a detection this far inside a better one of its class is taken for a part of it,
WHOLE_SCORE = 0.75  # unless it scores this, as a child in front of an adult does
COPY_IOU = 0.3  # one that overlaps a better one this far is more often a second box than a second object,
OWN_SCORE = 0.85  # unless it scores this


class Crowding:
    """Of detections in order of falling score."""

    def __init__(self, found: Detections, groups: np.ndarray) -> None:
        self._found = found
        self._pairs = box.overlaps(
            found.boxes, found.boxes, (groups[:, None] == groups) & ~np.eye(len(found), dtype=bool)
        )

    def hidden_shares(self, real: np.ndarray) -> np.ndarray:
        """How much of each box the `real` detection in front of it covers. In front is lower in the image."""
        rows, columns, _, covered = self._pairs
        feet, shares = self._found.boxes[:, 3], np.zeros(len(real))
        np.maximum.at(shares, rows, covered * (real[columns] & (feet[rows] < feet[columns])))
        return shares

    def may_start(self, taken: np.ndarray) -> np.ndarray:
        """Those that no track has `taken`, and that repeat neither a better detection nor a taken one."""
        rows, columns, ious, covered = self._pairs
        scores, class_ids = self._found.scores[rows], self._found.class_ids
        repeats = ((covered > PART_SHARE) & (scores < WHOLE_SCORE)) | ((ious > COPY_IOU) & (scores < OWN_SCORE))
        free = ~taken
        free[rows[repeats & ((columns < rows) | taken[columns]) & (class_ids[rows] == class_ids[columns])]] = False
        return free
