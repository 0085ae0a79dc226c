"""From a detector's candidates to its detections."""

import numpy as np

from oftrack_model import boxes as box_maths
from oftrack_model.kernels import Bools1D, Ints1D, Singles1D, Singles2D, helper, kernel
from oftrack_model.objects import Detections

VOTER_SCORE, VOTER_IOU = 0.1, 0.7


def suppress(found: Detections, max_iou: float) -> Detections:
    """Non-maximum suppression within each class. The result is ordered by falling score.

    A kept box becomes the mean of its near copies, which is steadier from frame to frame than the best of them.
    """
    if len(found) < 2:
        return found
    order = (-found.scores).argsort(kind="stable")
    sides, scores, class_ids = found.boxes.T.take(order, 1), found.scores.take(order), found.class_ids.take(order)
    kept, means = scores > 0, np.empty((len(order), 4), np.float32)
    scratch = np.empty((1, len(order)), np.float32), np.empty(len(order), np.int64)
    count = _suppress(sides, scores, class_ids, max_iou, *scratch, kept, means)
    return Detections(means[:count], scores[kept], class_ids[kept])


@helper
def _fill_ious(sides: np.ndarray, own: int, ious: np.ndarray) -> None:
    """Of one box with each. The processor takes several at once, since `sides` is (4, N) and nothing is skipped."""
    left, top, right, bottom = sides[0, own], sides[1, own], sides[2, own], sides[3, own]
    area, zero = (right - left) * (bottom - top), np.float32(0)
    for other in range(len(ious)):
        x1, y1, x2, y2 = sides[0, other], sides[1, other], sides[2, other], sides[3, other]
        shared = max(min(right, x2) - max(left, x1), zero) * max(min(bottom, y2) - max(top, y1), zero)
        ious[other] = shared / (area + (x2 - x1) * (y2 - y1) - shared)


@kernel
def _suppress(
    sides: Singles2D,
    scores: Singles1D,
    class_ids: Ints1D,
    max_iou: float,
    scratch: Singles2D,
    voters: Ints1D,
    kept: Bools1D,
    means: Singles2D,
) -> int:
    """Strikes the suppressed from `kept`, lists the others' `means`, and counts them. `voters` is scratch too."""
    ious = scratch[0]
    for own in range(len(scores)):
        if kept[own]:
            _fill_ious(sides, own, ious)
            for other in range(len(scores)):
                if ious[other] > np.float32(max_iou) and other > own and class_ids[other] == class_ids[own]:
                    kept[other] = False
    count = 0
    for own in range(len(scores)):
        if kept[own]:
            _fill_ious(sides, own, ious)
            votes, total = 0, 1.0 * (scores[own] * scores[own])
            for other in range(len(scores)):
                is_copy = ious[other] > VOTER_IOU and class_ids[other] == class_ids[own] and not kept[other]
                if is_copy and scores[other] >= VOTER_SCORE:
                    voters[votes], votes, total = other, votes + 1, total + scores[other] * scores[other]
            for side in range(4):
                pull = 0.0
                for other in voters[:votes]:
                    pull += (sides[side, other] - sides[side, own]) * scores[other] ** 2
                means[count, side] = sides[side, own] + pull / total
            count += 1
    return count


def inside(found: Detections, height: int, width: int) -> Detections:
    """Clipped to the image, without the boxes that have no area there or are not numbers."""
    boxes = box_maths.clip(found.boxes, width, height)
    kept = (box_maths.sizes(boxes) > 0).all(axis=1)
    return Detections(boxes[kept], found.scores[kept], found.class_ids[kept])
