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
    boxes, scores, class_ids = found.boxes.take(order, 0), found.scores.take(order), found.class_ids.take(order)
    kept, means = scores > 0, np.empty(boxes.shape, np.float32)
    count = _suppress(boxes, scores, class_ids, max_iou, kept, means)
    return Detections(means[:count], scores[kept], class_ids[kept])


@helper
def _overlap(boxes: np.ndarray, first: int, second: int, min_iou: float) -> bool:
    """Whether the IoU of two rows is above `min_iou`. It is not if either has no area or is not a number."""
    a, b = boxes[first], boxes[second]
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    union = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - width * height
    return (width > 0) & (height > 0) & (width * height > min_iou * union)


@kernel
def _suppress(
    boxes: Singles2D, scores: Singles1D, class_ids: Ints1D, max_iou: float, kept: Bools1D, means: Singles2D
) -> int:
    """The rows are by falling score. Strikes the suppressed from `kept`, lists the others' `means`, and counts them."""
    for row in range(len(boxes)):
        if kept[row]:
            for other in range(row + 1, len(boxes)):
                if kept[other] and class_ids[other] == class_ids[row] and _overlap(boxes, row, other, max_iou):
                    kept[other] = False
    count = 0
    for row in range(len(boxes)):
        if kept[row]:
            mean, total = means[count], scores[row] ** 2
            for side in range(4):
                mean[side] = boxes[row, side]
            for other in range(len(boxes)):
                may_vote = (not kept[other]) & (scores[other] >= VOTER_SCORE) & (class_ids[other] == class_ids[row])
                if may_vote and _overlap(boxes, row, other, VOTER_IOU):
                    total += scores[other] ** 2
                    for side in range(4):
                        mean[side] += (boxes[other, side] - mean[side]) * scores[other] ** 2 / total
            count += 1
    return count


def inside(found: Detections, height: int, width: int) -> Detections:
    """Clipped to the image, without the boxes that have no area there or are not numbers."""
    boxes = box_maths.clip(found.boxes, width, height)
    kept = (box_maths.sizes(boxes) > 0).all(axis=1)
    return Detections(boxes[kept], found.scores[kept], found.class_ids[kept])
