import numpy as np

from oftrack_model.tracking.association import assign


def test_the_assignment_is_optimal_where_the_greedy_one_is_not():
    rows, columns = assign(np.array([[5.0, 4.0], [4.0, -np.inf]]))
    assert (rows.tolist(), columns.tolist()) == ([0, 1], [1, 0])


def test_pairs_without_gain_stay_apart_and_do_not_displace_a_good_one():
    rows, columns = assign(np.array([[5.0, -0.1], [-0.1, -9.0]]))
    assert (rows.tolist(), columns.tolist()) == ([0], [0])
