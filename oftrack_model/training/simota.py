"""SimOTA (Ge et al., 2021): which of the detector's anchors answer for which object.

A: anchors, N: objects, K: classes. Boxes are x1, y1, x2, y2 in pixels.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from oftrack_model.training.losses import overlap

CENTRE_RADIUS = 1.5  # cells from an object's centre within which an anchor is a candidate
MOST_ANCHORS = 10
IOU_WEIGHT = 3.0
FAR = 1e6  # the cost of an anchor that is a candidate for other objects only


class Assignment(NamedTuple):
    """One row for each anchor that has an object."""

    anchors: Tensor
    objects: Tensor
    ious: Tensor


@torch.no_grad()
def assign(
    centres: Tensor, strides: Tensor, predicted: Tensor, scores: Tensor, boxes: Tensor, class_ids: Tensor
) -> Assignment:
    """For one image: the anchors' (A, 2) centres, (A,) strides, (A, 4) boxes and (A, K) class times object
    probabilities, and the objects' (N, 4) boxes and (N,) classes.
    """
    middles = (boxes[:, None, :2] + boxes[:, None, 2:]) / 2
    near = (middles - centres).abs().amax(dim=-1) < CENTRE_RADIUS * strides
    (candidates,) = near.any(dim=0).nonzero(as_tuple=True)
    if not len(candidates):
        return Assignment(candidates, candidates, predicted.new_zeros(0))
    ious = overlap(boxes[:, None], predicted[candidates])

    # Binary cross-entropy with a one-hot target: every class as absent, corrected for the one that is present.
    chances = scores[candidates].sqrt()
    absent, present = -(-chances).log1p().clamp(min=-100), -chances.log().clamp(min=-100)
    class_costs = absent.sum(dim=1) + (present - absent)[:, class_ids].T
    costs = class_costs - IOU_WEIGHT * (ious + 1e-8).log() + FAR * ~near[:, candidates]

    # An object takes as many anchors as its best IoUs sum to; a contested anchor goes where it costs least.
    most = min(MOST_ANCHORS, len(candidates))
    counts = ious.topk(most).values.sum(dim=1, keepdim=True).long().clamp(min=1)
    wanted = torch.arange(most, device=counts.device) < counts
    claims = torch.zeros_like(costs).scatter(1, costs.topk(most, largest=False).indices, wanted.to(costs))
    (taken,) = claims.any(dim=0).nonzero(as_tuple=True)
    objects = torch.where(claims.sum(dim=0) > 1, costs.argmin(dim=0), claims.argmax(dim=0))[taken]
    return Assignment(candidates[taken], objects, ious[objects, taken])
