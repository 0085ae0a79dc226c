"""The curvature constraint (equation 5) and its learnt weight (equations 6 and 7)."""

import math

import torch
from torch import Tensor, nn

STILL_PX = 1.0


def curvature_loss(centres: Tensor, valid: Tensor) -> Tensor:
    """Equation 5 for (B, T, N, 2) tracks, as a mean over its terms, in radians.

    A still object has no direction, so a term fades out as its shortest step falls from 2 to 1 `STILL_PX`.
    Angles wrap: turns of 359 and 1 degrees differ by 2 degrees.
    """
    steps = centres.diff(dim=1)
    moving = (steps.detach().norm(dim=-1) / STILL_PX - 1).clamp(0, 1) * valid[:, 1:] * valid[:, :-1]
    steps = torch.where(moving.unsqueeze(-1) > 0, steps, 1.0)  # atan2 has no gradient at zero
    turns = torch.atan2(steps[..., 1], steps[..., 0]).diff(dim=1)
    change = torch.remainder(turns.diff(dim=1) + math.pi, 2 * math.pi) - math.pi
    weights = torch.minimum(torch.minimum(moving[:, :-2], moving[:, 1:-1]), moving[:, 2:])
    return (change.abs() * weights).sum() / weights.sum().clamp(min=1)


class LearntWeight(nn.Module):
    """`weight * loss` alone is least at weight 0. With `- first * log(weight)` it is least at `first / loss`:
    the weight stays high for smooth trajectories and falls for erratic ones, which is what the paper wants of it.
    """

    def __init__(self, first: float) -> None:
        super().__init__()
        self.first = first
        self.log_ratio = nn.Parameter(torch.zeros(()))

    def forward(self, loss: Tensor) -> Tensor:
        return self.first * (self.log_ratio.clamp(-2, 2).exp() * loss - self.log_ratio.clamp(-2, 2))
