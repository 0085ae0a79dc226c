"""Temporal attention (one object across frames) and spatial attention (the objects of one frame)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

MASKED = -1e4  # finite in half precision


class AttentionLayer(nn.Module):
    """A transformer layer over (rows, length, D) tokens, which may also attend to a fixed memory."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.head_size = heads, width // heads
        self.norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def project(self, tokens: Tensor) -> tuple[Tensor, ...]:
        """Queries, keys and values, each (rows, heads, length, head size)."""
        stacked = self.qkv(self.norm(tokens)).reshape(-1, tokens.shape[1], 3 * self.heads, self.head_size)
        return tuple(stacked.transpose(1, 2).split([self.heads] * 3, dim=1))

    def forward(self, tokens: Tensor, bias: Tensor, memory: tuple[Tensor, ...] = ()) -> Tensor:
        """`bias` is added to the scores; its last axis covers the memory's keys, then the tokens' own."""
        queries, keys, values = self.project(tokens)
        if memory:
            keys, values = torch.cat([memory[1], keys], dim=2), torch.cat([memory[2], values], dim=2)
        weights = functional.softmax(queries @ keys.transpose(2, 3) * self.head_size**-0.5 + bias, dim=-1)
        tokens = tokens + self.out((weights @ values).transpose(1, 2).flatten(2))
        return tokens + self.mlp(tokens)


def _by_object(values: Tensor) -> Tensor:
    """(B, T, N, ...) to (B * N, T, ...)."""
    return values.transpose(1, 2).flatten(0, 1)


class TemporalAttention(nn.Module):
    def __init__(self, width: int, heads: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(AttentionLayer(width, heads) for _ in range(layers))

    @staticmethod
    def bias(valid: Tensor) -> Tensor:
        """Hides the frames where (B, T, N) `valid` is 0."""
        return ((1 - _by_object(valid)) * MASKED)[:, None, None]

    def remember(self, tokens: Tensor, valid: Tensor) -> list[tuple[Tensor, ...]]:
        """Each layer's keys and values for the (B, P, N, D) tokens of past frames, once for all iterations."""
        rows, memories = _by_object(tokens), []
        for layer in self.layers:
            assert isinstance(layer, AttentionLayer)
            memories.append(layer.project(rows))
            if len(memories) < len(self.layers):
                rows = layer(rows, self.bias(valid))
        return memories

    def forward(self, tokens: Tensor, bias: Tensor, memories: list[tuple[Tensor, ...]]) -> Tensor:
        rows = _by_object(tokens)
        for layer, memory in zip(self.layers, memories or [()] * len(self.layers)):
            rows = layer(rows, bias, memory)
        return rows.reshape(tokens.shape[0], tokens.shape[2], tokens.shape[1], tokens.shape[3]).transpose(1, 2)


class SpatialAttention(nn.Module):
    """Heads differ in reach: the first sees the whole frame, as camera motion needs, and the last sees neighbours."""

    slopes: Tensor

    def __init__(self, width: int, heads: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(AttentionLayer(width, heads) for _ in range(layers))
        self.register_buffer("slopes", (-(torch.linspace(0, 1, heads) ** 2) / 32)[:, None, None], persistent=False)

    def bias(self, centres: Tensor, valid: Tensor) -> Tensor:
        """(B, T, N, 2) centres and (B, T, N) flags to (B * T, heads, N, N)."""
        points = centres.flatten(0, 1)
        distances = (points[:, :, None] - points[:, None]).abs().sum(dim=-1)
        return distances[:, None] * self.slopes + ((1 - valid.flatten(0, 1)) * MASKED)[:, None, None]

    def forward(self, tokens: Tensor, bias: Tensor) -> Tensor:
        rows = tokens.flatten(0, 1)
        for layer in self.layers:
            rows = layer(rows, bias)
        return rows.reshape(tokens.shape)
