"""The appearance embedding of OFTrack-ReID, from the features that flow already needs."""

from torch import Tensor, nn
from torch.nn import functional

from oftrack_model.network.target_sampling import BoxGrid, sample
from oftrack_model.settings.network import NetworkSettings

STRIPES, ROWS, COLUMNS = 3, 9, 4


class Embedding(nn.Module):
    """Pools a box in horizontal stripes, which survive a turn or a stride, with learned weights against background."""

    def __init__(self, settings: NetworkSettings, hidden: int = 48) -> None:
        super().__init__()
        self.hidden = hidden
        self.grid = BoxGrid(ROWS, COLUMNS)
        self.point = nn.Linear(settings.channels + settings.appearance_channels, hidden)
        self.weight = nn.Linear(hidden, 1)
        self.place = nn.Parameter(self.grid.corner_weights.new_zeros(ROWS * COLUMNS, 1))
        self.out = nn.Linear(STRIPES * hidden, settings.embedding_size)

    def forward(self, features: Tensor, boxes: Tensor) -> Tensor:
        """(B, C, h, w) features at (B, N, 4) boxes to (B, N, embedding size), of unit length."""
        points = functional.relu(self.point(sample(features, self.grid(boxes))))
        per_stripe = ROWS * COLUMNS // STRIPES
        weights = (self.weight(points) + self.place).reshape(-1, 1, per_stripe).softmax(dim=-1)
        stripes = weights @ points.reshape(-1, per_stripe, self.hidden)
        pooled = stripes.reshape(boxes.shape[0], -1, STRIPES * self.hidden)
        return functional.normalize(self.out(pooled).float(), dim=-1, eps=1e-4)
