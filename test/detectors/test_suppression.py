import numpy as np

from oftrack_model import Detections
from oftrack_model.detectors.suppression import inside, suppress


def test_only_a_stronger_box_of_the_same_class_suppresses():
    boxes = [[-5, 0, 10, 10], [-4, 0, 11, 10], [-5, 0, 10, 10], [20, 0, 30, 10]]
    kept = suppress(Detections(boxes, [0.5, 0.9, 0.4, 0.6], [0, 0, 1, 0]), 0.5)
    np.testing.assert_allclose(kept.scores, [0.9, 0.6, 0.4])


def test_near_copies_steady_a_box_and_nothing_else_moves_it():
    boxes = [[0, 0, 100, 100], [10, 0, 110, 100], [0, 30, 100, 130], [0, 5, 100, 105], [0, 5, 100, 105]]
    kept = suppress(Detections(boxes, [0.8, 0.4, 0.7, 0.05, 0.6], [0, 0, 0, 0, 1]), 0.5)
    np.testing.assert_allclose(kept.boxes, [[2, 0, 102, 100], boxes[4]], atol=1e-4)


def test_a_box_that_is_no_number_or_has_no_area_harms_no_other():
    boxes = [[np.nan, 0, 10, 10], [0, 0, np.inf, 10], [10, 10, 0, 0], [5, 5, 5, 5], [0, 0, 10, 10], [0, 0, 10, 6]]
    kept = suppress(Detections(boxes, [0.9, 0.9, 0.9, 0.9, 0.5, 0.4], [0] * 6), 0.5)
    assert kept.boxes[kept.scores < 0.6].tolist() == [[0, 0, 10, 10]]


def test_boxes_are_clipped_and_the_unusable_ones_dropped():
    boxes = [[-5, -5, 200, 10], [120, 0, 130, 10], [np.nan, 0, 5, 5], [9, 9, 3, 3]]
    assert inside(Detections(boxes, [1] * 4, [0] * 4), 50, 100).boxes.tolist() == [[0, 0, 100, 10]]
