from math import e, exp, log

import pytest
import torch

from oftrack_model.network.correlation import Volumes
from oftrack_model.training import losses


def test_equation_3_weighs_later_iterations_more_and_counts_masked_tracks_only():
    truth = torch.tensor([[0.0, 0, 20, 20]] * 3)
    shifts = torch.tensor([[[3.0, -4], [0, 1], [50, 50]], [[1, 2], [0, 0], [50, 50]], [[0, 1], [2, 0], [50, 50]]])
    errors = losses.box_errors(truth + shifts.repeat(1, 1, 2), truth, relative=False)
    loss = losses.iteration_sum(errors, torch.tensor([1.0, 1, 0]), gamma=0.8)
    assert loss.item() == pytest.approx((0.64 * (7 + 1) + 0.8 * (3 + 0) + (1 + 2)) / 2, abs=1e-4)


def test_size_errors_count_as_far_as_they_move_an_edge():
    box, truth = torch.tensor([-2.0, 0, 22, 40]), torch.tensor([0.0, 0, 20, 40])
    assert losses.box_errors(box, truth, relative=False).item() == pytest.approx(2, abs=1e-4)


def test_relative_errors_do_not_depend_on_the_objects_size():
    box, truth = torch.tensor([5.0, 0, 25, 40]), torch.tensor([0.0, 0, 20, 40])
    errors = [losses.box_errors(box * scale, truth * scale, relative=True).item() for scale in (1, 5)]
    assert errors == pytest.approx([log(2)] * 2, abs=1e-5)


def test_overlap_of_crossing_and_separate_boxes():
    others = torch.tensor([[10.0, 0, 30, 10], [30, 20, 40, 30]])
    assert losses.overlap(torch.tensor([0.0, 0, 20, 10]), others).tolist() == pytest.approx([1 / 3, 0])


def test_confidence_needs_both_overlap_and_visibility():
    logits = torch.full((3,), log(4))  # 0.8
    errors = losses.confidence_errors(logits, torch.tensor([0.9, 0.2, 0.9]), torch.tensor([1.0, 1, 0]))
    assert errors.tolist() == pytest.approx([-log(0.8), -log(0.2), -log(0.2)])


def test_correlation_loss_is_the_cross_entropy_at_the_true_cell():
    volume = torch.tensor([[[[0.0, 1], [0, 0]]]]) / losses.CORRELATION_SHARPNESS
    error = losses.correlation_errors(Volumes([volume], torch.tensor([16.0, 16])), torch.tensor([[8.0, 0, 16, 8]]))
    assert error.item() == pytest.approx(-log(e / (e + 3)))


def test_embedding_loss_sets_an_object_against_its_rivals():
    embeddings = torch.tensor([[1.0, 0], [0.8, 0.6]]).expand(1, 2, 2, 2)
    times = torch.tensor([[[0.0, 0], [1, 1]]])
    loss = losses.embedding_loss(embeddings, torch.ones(1, 2, 2, dtype=torch.bool), times)
    assert loss.item() == pytest.approx(log(1 + 2 * exp(8 - 10)), abs=1e-5)
