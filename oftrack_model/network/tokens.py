"""The input tokens of motion estimation: query, surrounding correlation and sinusoidal motion.

The paper concatenates the three; a linear layer over a concatenation is a sum of linear layers, and summing lets
stream mode keep the part that was seen (`Look`) while motion is measured again from each new frame.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


class Look(nn.Module):
    """What an object's queries see around its present estimate."""

    def __init__(self, channels: int, points: int, surroundings: int, width: int, per_point: int = 24) -> None:
        super().__init__()
        self.query = nn.Linear(channels, width)
        self.point = nn.Linear(surroundings, per_point)
        self.sharpness = nn.Parameter(torch.tensor(2.5))
        self.mix = nn.Linear(points * per_point + 2 * surroundings, 2 * width)
        self.out = nn.Linear(2 * width, width)

    def forward(self, queries: Tensor, surroundings: Tensor) -> Tensor:
        """(B, T, N, G, C) queries and their (B * T * N, G, S) correlations to (B, T, N, D)."""
        whole = surroundings.mean(dim=1)  # the box as one template, whose peak at each scale gives the shift
        peaks = (whole.reshape(-1, 4, whole.shape[1] // 4) * self.sharpness.exp()).softmax(dim=-1).flatten(1) * 6
        parts = functional.relu(self.point(surroundings)).flatten(1)  # how the points disagree gives the size
        seen = self.out(functional.relu(self.mix(torch.cat([parts, whole, peaks], dim=1))))
        query = self.query(queries.mean(dim=3))
        return query + seen.reshape(query.shape)


def sinusoidal(values: Tensor, frequencies: Tensor) -> Tensor:
    """The paper's positional encoding: (..., K) values to their sines, then cosines, (..., K * 2 * frequencies)."""
    phases = torch.cat([torch.zeros_like(frequencies), torch.full_like(frequencies, math.pi / 2)])
    return (values.unsqueeze(-1) * frequencies.repeat(2) + phases).sin().flatten(-2)


class Motion(nn.Module):
    """Where an estimate is, in space and time, seen from its origin. A state is centre and logarithm of size."""

    frequencies: Tensor
    units: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("frequencies", torch.tensor([0.7, 2.5, 9.0]), persistent=False)
        self.register_buffer("units", torch.tensor([1 / 64, 1 / 64, 2.0, 2.0]), persistent=False)
        self.moved = nn.Linear(4 * 7, width, bias=False)
        self.timed = nn.Linear(7 + 1, width, bias=False)
        self.sized = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, width))

    def _encode(self, values: Tensor) -> Tensor:
        return torch.cat([values.clamp(-6, 6), sinusoidal(values, self.frequencies)], dim=-1)

    def context(self, origins: Tensor, times: Tensor, known: Tensor) -> Tensor:
        """The part that iterations do not change: (B, 1, N, 4) origins, (B, T, N) times and flags to (B, T, N, D)."""
        timed = self.timed(torch.cat([self._encode(times.unsqueeze(-1)), known.unsqueeze(-1)], dim=-1))
        return timed + self.sized(origins[..., 2:] - 4)

    def forward(self, states: Tensor, origins: Tensor) -> Tensor:
        return self.moved(self._encode((states - origins) * self.units))
