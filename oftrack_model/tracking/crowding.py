"""What a detection's neighbours say about it: whether it is partly hidden, and whether it is an object of its own."""

import numpy as np

from oftrack_model import boxes as box
from oftrack_model.objects import Detections

PART_SHARE = 0.73  # a detection this far inside a better one of its class is taken for a part of it,
WHOLE_SCORE = 0.75  # unless it scores this, as a child in front of an adult does
COPY_IOU, COPY_SHARE = 0.3, 0.6  # one that overlaps a better one this far is often a second box on its object,
COPY_COST = 0.3  # so towards a new track its score counts for this much less,
OWN_SCORE = 0.85  # unless it is this high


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

    def doubts(self, taken: np.ndarray) -> np.ndarray:
        """What each score loses as evidence of a new object. A detection that a track has `taken` outranks the rest."""
        rows, columns, ious, covered = self._pairs
        scores, class_ids = self._found.scores[rows], self._found.class_ids
        behind = ((columns < rows) | (taken[columns] & ~taken[rows])) & (class_ids[rows] == class_ids[columns])
        doubts = np.zeros(len(taken))
        doubts[rows[behind & ((ious > COPY_IOU) | (covered > COPY_SHARE)) & (scores < OWN_SCORE)]] = COPY_COST
        doubts[rows[behind & ~taken[rows] & (covered > PART_SHARE) & (scores < WHOLE_SCORE)]] = np.inf
        return doubts
