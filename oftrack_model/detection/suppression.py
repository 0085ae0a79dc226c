"""From a detector's candidates to its detections."""

import cv2
import numpy as np

from oftrack_model import boxes as box_maths
from oftrack_model.objects import Detections


def suppress(found: Detections, max_iou: float) -> Detections:
    """Non-maximum suppression within each class. The result is ordered by falling score."""
    if len(found) < 2:
        return found
    boxes_ltwh = box_maths.to_ltwh(found.boxes).astype(np.float64)
    boxes_ltwh[:, 0] += found.class_ids * (float(np.ptp(found.boxes)) + 1)  # classes side by side never overlap
    kept = cv2.dnn.NMSBoxes(boxes_ltwh, found.scores, 0.0, max_iou)  # type: ignore[arg-type]
    return found[np.asarray(kept, np.int64).reshape(-1)]


def inside(found: Detections, height: int, width: int) -> Detections:
    """Clipped to the image, without the boxes that have no area there or are not numbers."""
    boxes = box_maths.clip(found.boxes, width, height)
    kept = (box_maths.sizes(boxes) > 0).all(axis=1)
    return Detections(boxes[kept], found.scores[kept], found.class_ids[kept])
