import numpy as np
import pytest

from oftrack_model.errors import OFTrackError
from oftrack_model.evaluation.metrics import score
from oftrack_model.evaluation.truth import Truth
from oftrack_model.formats import Labels

BOXES = np.array([[0, 0, 50, 50], [100, 0, 150, 50]])
BOTH = Labels.of([0, 0], [5, 2**50], BOXES)


@pytest.mark.parametrize(
    ("rules", "names", "false_boxes"),
    [
        ("kitti", ["car", "van"], 0),
        ("kitti", ["car", "truck"], 1),
        ("kitti", ["car", "dontcare"], 0),
        ("mot", ["pedestrian", "reflection"], 0),
        ("mot", ["pedestrian", "non_mot_vehicle"], 1),
        ("mot20", ["pedestrian", "non_mot_vehicle"], 0),
        ("mot", ["forklift", "pallet"], 1),
    ],
)
def test_each_benchmark_excuses_its_own_lookalikes(rules, names, false_boxes):
    truth = Truth(Labels.of([0, 0], [1, 2], BOXES, class_names=names), [0], rules)
    figures = score(truth, BOTH, names[0])
    assert (figures["misses"], figures["false_boxes"]) == (0, false_boxes)


def test_no_results_score_zero():
    figures = score(Truth(BOTH, [0]), [])
    assert (figures["HOTA"], figures["misses"]) == (0, 2)


@pytest.mark.parametrize(
    ("results", "cause"),
    [
        (Labels.of([0, 0], [3, 3], BOXES), "ID 3 appears twice in frame 1"),
        (Labels.of([0, 0], [-1, -1], BOXES), "detections, not tracks"),
        (Labels.of([0], [3], [[0, 0, np.nan, 5]]), "ID 3 in frame 1 has no finite box"),
    ],
)
def test_rows_that_cannot_be_scored_are_refused(results, cause):
    with pytest.raises(OFTrackError, match=cause):
        score(Truth(BOTH, [0]), results)
