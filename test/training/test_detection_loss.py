from math import log

import pytest
import torch

from oftrack_model.training.detection_loss import DetectionTargets, anchor_grid, detection_loss

ANCHORS = 16 + 4 + 1  # of a 32x32 image


def targets(box, present=False, ignored=False):
    return DetectionTargets(*(torch.tensor([[value]]) for value in (box, 1, present, ignored)))


def test_anchors_run_along_rows_from_the_finest_level():
    corners, strides = anchor_grid(32, 64, torch.device("cpu"))
    assert corners[[1, 8, 33, 41]].tolist() == [[8, 0], [0, 8], [16, 0], [32, 0]]
    assert strides.tolist() == [8] * 32 + [16] * 8 + [32] * 2


def test_loss_of_one_object():
    logits = torch.zeros(1, ANCHORS, 7)
    logits[..., 2:4] = -20  # boxes without area, but for the cell at (8, 8), which predicts (8, 8, 16, 16)
    logits[0, 5] = torch.tensor([0.5, 0.5, 0, 0, log(3), 0, log(4)])  # object 0.75; classes 0.5 and 0.8
    box = 1 - 0.5**2
    objectness = 20 * log(2) - log(0.75)
    classes = log(2) - 0.5 * log(0.8) - 0.5 * log(0.2)  # the true class aims at the IoU
    loss = detection_loss(logits, 32, 32, targets([8.0, 8, 24, 16], present=True))
    assert loss.item() == pytest.approx(5 * box + objectness + classes)


def test_an_image_without_objects_is_background_outside_its_ignored_regions():
    logits, left_half = torch.zeros(1, ANCHORS, 7, requires_grad=True), [0.0, 0, 15, 32]
    assert detection_loss(logits, 32, 32, targets(left_half)).item() == pytest.approx(ANCHORS * log(2))
    loss = detection_loss(logits, 32, 32, targets(left_half, ignored=True))
    assert loss.item() == pytest.approx((ANCHORS - 8 - 2) * log(2))
    loss.backward()
    assert logits.grad.isfinite().all()
