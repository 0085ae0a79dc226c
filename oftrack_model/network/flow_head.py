"""The object flow head: object perception, then iterative motion estimation (the paper's figure 2)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from oftrack_model.network.attention import SpatialAttention, TemporalAttention
from oftrack_model.network.correlation import SurroundingSampling, Volumes, correlate
from oftrack_model.network.target_sampling import BoxGrid, sample
from oftrack_model.network.tokens import Look, Motion
from oftrack_model.settings.network import NetworkSettings


class Guess(NamedTuple):
    """Where the estimation starts."""

    origins: Tensor  # (B, N, 4) the box at time 0
    starts: Tensor  # (B, T, N, 4)
    times: Tensor  # (B, T, N) seconds
    known: Tensor  # (B, T, N) 1 where the start is the answer
    valid: Tensor  # (B, T, N) 0 for padding


class Past(NamedTuple):
    """Earlier frames to attend to, which are not estimated again."""

    tokens: Tensor  # (B, P, N, D)
    boxes: Tensor  # (B, P, N, 4)
    times: Tensor  # (B, P, N)
    valid: Tensor  # (B, P, N)


class Estimate(NamedTuple):
    """One iteration's answer."""

    boxes: Tensor  # (B, T, N, 4)
    logits: Tensor  # (B, T, N) confidence that the object is visible and the box is on it
    tokens: Tensor  # (B, T, N, D)


def to_state(boxes: Tensor) -> Tensor:
    """Centre and logarithm of size."""
    near, far = boxes.split([2, 2], dim=-1)
    return torch.cat([(near + far) * 0.5, (far - near).clamp(min=1).log()], dim=-1)


def to_boxes(states: Tensor) -> Tensor:
    centres, log_sizes = states.split([2, 2], dim=-1)
    half = log_sizes.exp() * 0.5
    return torch.cat([centres - half, centres + half], dim=-1)


class FlowHead(nn.Module):
    step_units: Tensor

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.settings = settings
        self.grid = BoxGrid(settings.grid, settings.grid)
        self.surroundings = SurroundingSampling(settings.radius, settings.steps_px)
        self.look = Look(settings.channels, settings.grid**2, self.surroundings.size, settings.width)
        self.motion = Motion(settings.width)
        self.temporal = TemporalAttention(settings.width, settings.heads, settings.temporal_layers)
        self.spatial = SpatialAttention(settings.width, settings.heads, settings.spatial_layers)
        self.norm = nn.LayerNorm(settings.width)
        self.regress = nn.Linear(settings.width, 5)
        self.register_buffer("step_units", torch.tensor([6.0, 6.0, 0.05, 0.05]), persistent=False)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.xavier_uniform_(module.weight, gain=0.05 if module is self.regress else 1.0)

    def sample_queries(self, features: Tensor, boxes: Tensor) -> Tensor:
        """Target sampling: (B, C, h, w) features at (B, N, 4) boxes to (B, N, G, channels)."""
        return sample(features[:, : self.settings.channels], self.grid(boxes))

    def correlate(self, features: Tensor, queries: Tensor) -> Volumes:
        """(B, T, C, h, w) features and (B, T or 1, N, G, channels) queries."""
        return correlate(features[:, :, : self.settings.channels], queries)

    def perceive(self, features: Tensor, volumes: Volumes, queries: Tensor, boxes: Tensor) -> Tensor:
        """The (B, T, N, D) tokens of what is seen around (B, T, N, 4) boxes."""
        points = self.grid(boxes)
        if self.settings.resample_queries:
            queries = self.sample_queries(features.flatten(0, 1), boxes.flatten(0, 1))
            queries = queries.reshape(*points.shape[:4], self.settings.channels)
        return self.look(queries.expand(-1, points.shape[1], -1, -1, -1), self.surroundings(volumes, points))

    def forward(
        self, features: Tensor, volumes: Volumes, queries: Tensor, guess: Guess, past: Past | None = None
    ) -> list[Estimate]:
        origins, states, boxes = to_state(guess.origins)[:, None], to_state(guess.starts), guess.starts
        context = self.motion.context(origins, guess.times, guess.known)
        step_units = (1 - guess.known).unsqueeze(-1) * self.step_units
        spatial_bias = self.spatial.bias(states[..., :2], guess.valid)
        memories, attended = [], guess.valid
        if past is not None:
            past_motion = self.motion(to_state(past.boxes), origins)
            past_context = self.motion.context(origins, past.times, past.valid)
            memories = self.temporal.remember(past.tokens + past_motion + past_context, past.valid)
            attended = torch.cat([past.valid, guess.valid], dim=1)
        temporal_bias = self.temporal.bias(attended)

        estimates = []
        for _ in range(self.settings.iterations):
            seen = self.perceive(features, volumes, queries, boxes.detach())
            tokens = seen + self.motion(states, origins) + context
            tokens = self.spatial(self.temporal(tokens, temporal_bias, memories), spatial_bias)
            step, logits = self.regress(self.norm(tokens)).float().split([4, 1], dim=-1)
            step = step.clamp(-6, 6)
            states = states + step * (1 + step.abs()) * step_units  # fine near zero, and far-reaching beyond
            boxes = to_boxes(states)
            estimates.append(Estimate(boxes, logits[..., 0], seen))
            states = states.detach()
        return estimates
