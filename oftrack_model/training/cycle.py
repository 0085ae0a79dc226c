"""Cycle consistency, which needs no labels: a box followed forwards, and then back, should end where it began."""

import torch
from torch import Tensor

from oftrack_model.network.flow_head import Estimate, FlowHead, Guess
from oftrack_model.settings.network import STRIDE
from oftrack_model.training import losses
from oftrack_model.training.recipe import Recipe
from oftrack_model.training.tasks import Truth, at

CONFIDENT_LOGIT = 0.0


def cycle_loss(head: FlowHead, features: Tensor, truth: Truth, recipe: Recipe) -> Tensor:
    """Only the way back learns, towards a fixed goal, so that the two ways cannot agree on standing still.

    The way out must be confident: an object that left or hid has no way back.
    """
    boxes = torch.where(truth.usable[:, :1, :, None], truth.boxes[:, :1], _random_boxes(features, truth))
    first = torch.zeros_like(truth.times[:, :1], dtype=torch.long)
    turn = torch.randint_like(first, 1, recipe.frames)
    with torch.no_grad():
        out = _follow(head, features, boxes, first, truth.times)[-1]
    back = torch.stack([each.boxes[:, :1] for each in _follow(head, features, at(out.boxes, turn), turn, truth.times)])
    errors = losses.box_errors(back, boxes, recipe.relative_loss)
    return losses.iteration_sum(errors, at(out.logits, turn) > CONFIDENT_LOGIT, recipe.gamma)


def _follow(head: FlowHead, features: Tensor, boxes: Tensor, frames: Tensor, times: Tensor) -> list[Estimate]:
    """Through a whole section, from (B, 1, N, 4) boxes in their (B, 1, N) frames."""
    starts = boxes.expand(*times.shape, 4)
    queries = head.sample_queries(features.flatten(0, 1), starts.flatten(0, 1)).unflatten(0, times.shape[:2])
    queries, known = at(queries, frames), torch.zeros_like(times).scatter(1, frames, 1.0)
    guess = Guess(boxes[:, 0], starts, times - at(times, frames), known, torch.ones_like(times))
    return head(features, head.correlate(features, queries), queries, guess)


def _random_boxes(features: Tensor, truth: Truth) -> Tensor:
    """(B, 1, N, 4) inside the clip, from a twelfth to a third of its height on each side."""
    extent = features.new_tensor([features.shape[-1], features.shape[-2]]) * STRIDE
    place, size = torch.rand_like(truth.boxes[:, :1]).split(2, dim=-1)
    size = extent.min() / 12 * 4**size
    return torch.cat([place * (extent - size), place * (extent - size) + size], dim=-1)
