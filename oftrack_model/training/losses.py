"""Losses on the head's estimates, its correlation volumes and the embedding."""

import torch
from torch import Tensor
from torch.nn import functional

from oftrack_model.network.correlation import Volumes
from oftrack_model.network.flow_head import to_state

CORRELATION_SHARPNESS = 16.0
EMBEDDING_SHARPNESS = 10.0


def mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


def iteration_sum(errors: Tensor, weights: Tensor, gamma: float) -> Tensor:
    """Equations 3 and 4: iteration i of M weighs gamma ** (M - i). (M, ...) errors; a mean over the other axes."""
    decay = gamma ** torch.arange(len(errors) - 1, -1, -1, device=errors.device)
    return mean((errors.movedim(0, -1) * decay).sum(dim=-1), weights)


def box_errors(boxes: Tensor, truth: Tensor, relative: bool) -> Tensor:
    """The paper's L1 distance of centres, plus that of half the size, which moves an edge as far."""
    states, true_states = to_state(boxes), to_state(truth)
    error, true_sizes = (states - true_states).abs(), true_states[..., 2:].exp()
    if relative:  # the logarithm keeps a hopeless estimate from drowning the near misses
        return (4 * (error[..., :2] / true_sizes.clamp(min=12)).sum(dim=-1) + 2 * error[..., 2:].sum(dim=-1)).log1p()
    return (error[..., :2] + (states[..., 2:].exp() - true_sizes).abs() / 2).sum(dim=-1)


def overlap(boxes: Tensor, truth: Tensor) -> Tensor:
    """Intersection over union, broadcasting over the leading axes."""
    common = torch.minimum(boxes[..., 2:], truth[..., 2:]) - torch.maximum(boxes[..., :2], truth[..., :2])
    sizes = (common.clamp(min=0), boxes[..., 2:] - boxes[..., :2], truth[..., 2:] - truth[..., :2])
    shared, own, true = (size[..., 0] * size[..., 1] for size in sizes)
    return shared / (own + true - shared).clamp(min=1e-6)


def confidence_errors(logits: Tensor, overlaps: Tensor, visibility: Tensor) -> Tensor:
    """The target rises from 0 to 1 as the overlap goes from 0.35 to 0.75, and visibility from 0.1 to 0.4."""
    target = ((overlaps - 0.35) / 0.4).clamp(0, 1) * ((visibility - 0.1) / 0.3).clamp(0, 1)
    return functional.binary_cross_entropy_with_logits(logits, target, reduction="none")


def correlation_errors(volumes: Volumes, truth: Tensor) -> Tensor:
    """Cross-entropy of each centre query's volume at the true centre of (..., 4) boxes: it trains the encoder."""
    centres = to_state(truth)[..., :2].reshape(-1, 1, 1, 2)
    volume = volumes.levels[0].unflatten(0, (len(centres), -1))
    logits = volume[:, volume.shape[1] // 2] * CORRELATION_SHARPNESS
    grid = centres * (2 / volumes.extent_px) - 1
    at_truth = functional.grid_sample(logits, grid, padding_mode="border", align_corners=False)
    return (logits.flatten(1).logsumexp(dim=1) - at_truth.flatten()).reshape(truth.shape[:-1])


def embedding_loss(embeddings: Tensor, usable: Tensor, times: Tensor) -> Tensor:
    """An object in two frames should be more alike than it and any other object of the clip; far frames count most.

    `embeddings` is (B, T, N, E); `usable` and `times` are (B, T, N).
    """
    similarity = torch.einsum("btne,bsme->btnsm", embeddings, embeddings) * EMBEDDING_SHARPNESS
    same = torch.eye(embeddings.shape[2], dtype=torch.bool, device=embeddings.device)[:, None]
    rivals = similarity.masked_fill(same | ~usable[:, None, None], -1e4).flatten(3).logsumexp(dim=-1)
    own = similarity.diagonal(dim1=2, dim2=4)  # (B, T, T, N)
    gaps = (times[:, :, None] - times[:, None]).abs()
    weights = gaps.clamp(max=1).sqrt() * usable[:, :, None] * usable[:, None]
    return mean(functional.softplus(rivals[:, :, None] - own), weights)
