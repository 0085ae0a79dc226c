import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from oftrack_model.assignment import best_pairs


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (1, 1), (1, 6), (6, 1), (9, 9), (40, 25), (25, 40)])
@pytest.mark.parametrize("share", [0, 0.03, 0.2, 1])
def test_the_pairs_are_scipys_without_those_that_gain_nothing(shape, share):
    for seed in range(20):
        gains = np.random.default_rng(seed).random(shape) - (1 - share)
        rows, columns = linear_sum_assignment(np.maximum(gains, 0), maximize=True)
        kept = gains[rows, columns] > 0
        np.testing.assert_array_equal(best_pairs(gains), (rows[kept], columns[kept]))


def test_equal_gains_give_each_row_and_column_one_partner():
    rows, columns = best_pairs(np.ones((5, 3)))
    assert len(set(rows)) == 3 and sorted(columns) == [0, 1, 2]


def test_a_gain_that_is_not_a_number_is_none():
    assert np.transpose(best_pairs(np.array([[5, 4], [4, np.nan]]))).tolist() == [[0, 1], [1, 0]]
