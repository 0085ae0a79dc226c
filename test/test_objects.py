import numpy as np
import pytest

from oftrack_model import Detections, OFTrackError


def test_lists_become_arrays_and_rows_are_picked_and_joined():
    found = Detections([[0, 0, 2, 2], [1, 1, 3, 3]], [0.5, 0.25], [7, 8])
    assert [column.dtype for column in found.columns().values()] == [np.float32, np.float32, np.int64]
    joined = found[found.scores < 0.3] + Detections.empty() + found
    assert len(joined) == 3 and joined.class_ids.tolist() == [8, 7, 8] and joined.boxes[:, 0].tolist() == [1, 0, 1]


def test_empty_lists_are_no_detections():
    assert Detections([], [], []).boxes.shape == (0, 4)


@pytest.mark.parametrize(
    "columns",
    [([0, 0, 2, 2], [1], [0]), ([[0, 0, 2, 2, 0.9]], [1], [0]), ([[0, 0, 2, 2]], [1, 1], [0]), ([], [1], [0])],
)
def test_columns_that_do_not_fit_are_refused(columns):
    with pytest.raises(OFTrackError, match=r"detections need boxes \(N, 4\)"):
        Detections(*columns)
