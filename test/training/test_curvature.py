from math import cos, pi, radians, sin

import pytest
import torch

from oftrack_model.training.curvature import LearntWeight, curvature_loss


def loss_of(points, valid=None):
    centres = torch.as_tensor(points, dtype=torch.float32)[None, :, None]
    return curvature_loss(centres, torch.tensor(valid or [1.0] * len(points))[None, :, None])


def walk(*headings_deg):
    steps = [[0, 0]] + [[10 * cos(radians(each)), 10 * sin(radians(each))] for each in headings_deg]
    return torch.tensor(steps).cumsum(dim=0)


def test_equation_5_is_the_change_between_turns():
    # East, east, north, north-east: turns of 0, 90 and -45 degrees, which differ by 90 and by 135.
    loss = loss_of([[0, 0], [10, 0], [20, 0], [20, 10], [30, 20]])
    assert loss.item() == pytest.approx((pi / 2 + 3 * pi / 4) / 2)


@pytest.mark.parametrize("headings", [(30, 30, 30, 30), (0, 70, 140, 210, 280, 350, 420)])
def test_lines_and_circles_cost_nothing(headings):
    assert loss_of(walk(*headings)).item() == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("heading", [0, 180])
def test_angles_wrap(heading):
    assert loss_of(walk(heading + 0.5, heading - 0.5, heading + 0.5)).item() == pytest.approx(radians(2), abs=1e-5)


@pytest.mark.parametrize("tremor_px", [0.0, 0.2])
def test_a_still_object_has_no_loss_and_no_gradient(tremor_px):
    points = (50 + tremor_px * torch.rand(6, 2)).requires_grad_()
    loss = loss_of(points)
    loss.backward()
    assert loss == 0 and (points.grad == 0).all()


def test_absent_frames_do_not_count():
    assert loss_of(walk(0, 0, 0, 90), valid=[1.0, 1, 1, 1, 0]).item() == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("loss", [0.5, 2.0])
def test_the_learnt_weight_settles_at_first_over_loss_and_not_at_zero(loss):
    weight = LearntWeight(0.5)
    optimiser = torch.optim.SGD(weight.parameters(), lr=0.5)
    for _ in range(100):
        optimiser.zero_grad()
        weight(torch.tensor(loss)).backward()
        optimiser.step()
    assert (weight(torch.tensor(1.0)) - weight(torch.tensor(0.0))).item() == pytest.approx(0.5 / loss, rel=1e-3)
