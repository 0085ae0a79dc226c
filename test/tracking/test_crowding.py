import numpy as np
import pytest

from oftrack_model import Detections
from oftrack_model.tracking.crowding import COPY_COST, Crowding


def crowding(second_box, score=0.6, class_id=0):
    found = Detections([[0, 0, 100, 200], second_box], [0.9, score], [0, class_id])
    return Crowding(found, found.class_ids)


def test_only_a_real_box_that_stands_lower_hides_another():
    pair = crowding([75, -50, 175, 150])
    assert pair.hidden_shares(np.array([True, True])).tolist() == [0, 0.25 * 0.75]
    assert pair.hidden_shares(np.array([False, True])).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("second", "doubt"),
    [
        (([80, 0, 180, 200],), 0),
        (([45, 0, 145, 200],), COPY_COST),
        (([45, 0, 145, 200], 0.88), 0),
        (([45, 0, 145, 200], 0.6, 1), 0),
        (([30, 0, 70, 60],), np.inf),
        (([30, 0, 70, 60], 0.8), COPY_COST),
    ],
)
def test_a_copy_or_a_part_is_doubted_unless_it_is_sure_or_of_another_class(second, doubt):
    assert crowding(*second).doubts(np.zeros(2, bool)).tolist() == [0, doubt]


def test_a_taken_box_outranks_a_better_one():
    found = Detections([[0, 0, 100, 200], [45, 0, 145, 200]], [0.7, 0.5], [0, 0])
    assert Crowding(found, found.class_ids).doubts(np.array([False, True]))[0] == COPY_COST
