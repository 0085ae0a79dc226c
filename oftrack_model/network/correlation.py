"""Scale-aware correlation (equation 1) and surrounding sampling (equation 2)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from oftrack_model.network.target_sampling import extent_px


@dataclass
class Volumes:
    """Every query point's similarity to every cell, as (B * T * N * G, 1, h, w) at scales 1, 1/2 and 1/4.

    The paper's scale 2 needs no volume: correlation is linear in the features, so it is scale 1 between its cells.
    """

    levels: list[Tensor]
    extent_px: Tensor


def correlate(features: Tensor, queries: Tensor) -> Volumes:
    """Equation 1, for (B, T, C, h, w) features and (B, T or 1, N, G, C) queries."""
    maps, rows = features.flatten(0, 1), queries.flatten(2, 3)
    levels = []
    for level in (maps, functional.avg_pool2d(maps, 2), functional.avg_pool2d(maps, 4)):
        cells = level.reshape(features.shape[0], features.shape[1], features.shape[2], -1)
        levels.append((rows @ cells).float().reshape(-1, 1, level.shape[2], level.shape[3]))
    return Volumes(levels, extent_px(features))


class SurroundingSampling(nn.Module):
    """Equation 2: a square of (2 * radius + 1) ** 2 samples around each point, at each of the four scales."""

    offsets_px: Tensor

    def __init__(self, radius: int, steps_px: tuple[int, ...]) -> None:
        super().__init__()
        span = torch.arange(-radius, radius + 1, dtype=torch.float32)
        square = torch.stack(torch.meshgrid(span, span, indexing="xy"), dim=-1).flatten(0, 1)
        self.register_buffer("offsets_px", torch.cat([square * step for step in steps_px]), persistent=False)
        self.size = len(self.offsets_px)
        self.per_level = [2 * len(square), len(square), len(square)]

    def forward(self, volumes: Volumes, points: Tensor) -> Tensor:
        """(B, T, N, G, 2) points to (B * T * N, G, size) correlations, finest scale first."""
        to_grid = 2 / volumes.extent_px
        centres = (points * to_grid - 1).reshape(-1, 1, 1, 2)
        offsets = (self.offsets_px * to_grid).split(self.per_level)
        samples = [
            functional.grid_sample(level, centres + offset, align_corners=False)
            for level, offset in zip(volumes.levels, offsets)
        ]
        return torch.cat(samples, dim=-1).reshape(-1, points.shape[3], self.size)
