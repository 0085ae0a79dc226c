"""YOLOX's detection loss, the paper's L_d. B: images, A: anchors, N: objects, K: classes."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from oftrack_model.network.yolox.graph import STRIDES
from oftrack_model.training.losses import overlap
from oftrack_model.training.simota import assign

BOX_WEIGHT = 5.0


class DetectionTargets(NamedTuple):
    """A row that is neither an object nor ignored is padding."""

    boxes: Tensor  # (B, N, 4)
    class_ids: Tensor  # (B, N)
    present: Tensor  # (B, N) an object to detect
    ignored: Tensor  # (B, N) a region that is neither object nor background, such as a crowd


def anchor_grid(height: int, width: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The (A, 2) top-left corners in pixels and the (A,) strides of the cells, in the order of the detector's rows."""
    corners, strides = [], []
    for stride in STRIDES:
        spans = (torch.arange(0, size, stride, dtype=torch.float32, device=device) for size in (width, height))
        corners.append(torch.stack(torch.meshgrid(*spans, indexing="xy"), dim=-1).flatten(0, 1))
        strides.append(torch.full_like(corners[-1][:, 0], stride))
    return torch.cat(corners), torch.cat(strides)


def detection_loss(logits: Tensor, height: int, width: int, targets: DetectionTargets) -> Tensor:
    """Box, objectness and class losses for the (B, A, 5 + K) output of `Yolox.logits`, per assigned anchor."""
    logits = logits.float()
    corners, strides = anchor_grid(height, width, logits.device)
    centres = corners + strides[:, None] / 2
    middles = corners + logits[..., :2] * strides[:, None]
    halves = logits[..., 2:4].clamp(max=10).exp() * strides[:, None] / 2  # a wild guess must not overflow
    predicted = torch.cat([middles - halves, middles + halves], dim=-1)
    objectness, classes = logits[..., 4], logits[..., 5:]

    # Indexing the predictions once, and not image by image, keeps the backward pass small.
    positive = torch.zeros_like(objectness, dtype=torch.bool)
    unknown = torch.zeros_like(positive)
    true_boxes, true_classes = [], []
    with torch.no_grad():
        for image, (boxes, class_ids, present, ignored) in enumerate(zip(*targets)):
            regions = boxes[ignored, None]
            unknown[image] = ((regions[..., :2] < centres) & (centres < regions[..., 2:])).all(dim=-1).any(dim=0)
            boxes, class_ids = boxes[present], class_ids[present]
            scores = classes[image].sigmoid() * objectness[image, :, None].sigmoid()
            anchors, objects, ious = assign(centres, strides, predicted[image], scores, boxes, class_ids)
            positive[image, anchors] = True
            true_boxes.append(boxes[objects])
            true_classes.append(functional.one_hot(class_ids[objects], classes.shape[-1]) * ious[:, None])

    cross_entropy = functional.binary_cross_entropy_with_logits
    box_loss = (1 - overlap(predicted[positive], torch.cat(true_boxes)) ** 2).sum()
    object_loss = cross_entropy(objectness, positive.float(), (positive | ~unknown).float(), reduction="sum")
    class_loss = cross_entropy(classes[positive], torch.cat(true_classes), reduction="sum")
    return (BOX_WEIGHT * box_loss + object_loss + class_loss) / positive.sum().clamp(min=1)
