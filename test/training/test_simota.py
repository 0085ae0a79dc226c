import pytest
import torch

from oftrack_model.training.simota import assign

BOX = [0.0, 0.0, 20.0, 10.0]


def assigned(centres, predicted, scores, boxes, class_ids):
    strides = torch.full((len(centres),), 8.0)
    tensors = (torch.tensor(values, dtype=torch.float32) for values in (predicted, scores, boxes))
    found = assign(torch.tensor(centres).float(), strides, *tensors, torch.tensor(class_ids))
    return dict(zip(found.anchors.tolist(), found.objects.tolist())), found.ious.tolist()


def test_an_object_takes_as_many_anchors_as_its_ious_sum_to():
    predicted = [[0, 0, width, 10] for width in (10, 18, 16, 12)]  # IoUs 0.5, 0.9, 0.8 and 0.6 sum to 2.8
    pairs, ious = assigned([[10, 5]] * 4, predicted, [[0.5]] * 4, [BOX], [0])
    assert pairs == {1: 0, 2: 0} and ious == pytest.approx([0.9, 0.8])


def test_an_anchor_must_be_within_one_and_a_half_cells_of_the_centre():
    pairs, _ = assigned([[22, 5], [21.9, 5]], [BOX, [0, 0, 2, 10]], [[0.9], [0.1]], [BOX], [0])
    assert pairs == {1: 0}


@pytest.mark.parametrize(("score", "winner"), [(0.15, 0), (0.2, 1)])
def test_the_class_cost_is_weighed_against_three_times_the_iou_cost(score, winner):
    # -ln(sqrt(0.02)) - 3 ln(1) = 1.956 against -ln(sqrt(score)) - 3 ln(0.7) = 2.019 or 1.875
    pairs, _ = assigned([[10, 5]] * 2, [BOX, [0, 0, 14, 10]], [[0, 0.02], [0, score]], [BOX], [1])
    assert pairs == {winner: 0}


def test_a_contested_anchor_goes_to_the_object_of_its_class():
    assert assigned([[10, 5]], [BOX], [[0.1, 0.8]], [BOX, BOX], [0, 1])[0] == {0: 1}
