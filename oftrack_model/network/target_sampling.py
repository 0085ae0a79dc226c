"""Target sampling: an object's queries are the features at points of its box."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from oftrack_model.settings.network import STRIDE


class BoxGrid(nn.Module):
    """The centres of `rows` by `columns` equal cells of a box. One by one is the paper's centre point."""

    corner_weights: Tensor

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__()
        y, x = torch.meshgrid((torch.arange(rows) + 0.5) / rows, (torch.arange(columns) + 0.5) / columns, indexing="ij")
        self.register_buffer("corner_weights", torch.stack([x, y], dim=-1).flatten(0, 1), persistent=False)

    def forward(self, boxes: Tensor) -> Tensor:
        """(..., 4) boxes to (..., G, 2) points."""
        near, far = boxes.unsqueeze(-2).split([2, 2], dim=-1)
        return near + (far - near) * self.corner_weights


def extent_px(maps: Tensor) -> Tensor:
    """The width and height of the image behind (..., h, w) maps of stride 8."""
    height, width = (torch.ones(1, device=maps.device) * size for size in maps.shape[-2:])  # traced, when exporting
    return torch.cat([width, height]) * STRIDE


def sample(features: Tensor, points: Tensor) -> Tensor:
    """Bilinear samples of (B, C, h, w) at (B, N, G, 2) pixel positions: (B, N, G, C)."""
    grid = points * (2 / extent_px(features)) - 1
    return functional.grid_sample(features, grid, padding_mode="border", align_corners=False).permute(0, 2, 3, 1)
