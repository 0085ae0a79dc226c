import pytest
import torch

from oftrack_model.network.flow_head import Estimate, FlowHead
from oftrack_model.training.cycle import cycle_loss
from oftrack_model.training.tasks import Truth


@pytest.mark.parametrize(("drift_px", "logit", "expected"), [(0, 3, 0), (1.5, 3, 6), (1.5, -3, 0)])
def test_only_confident_round_trips_that_miss_their_start_cost(drift_px, logit, expected, tiny, monkeypatch):
    """Everything moves at 7 px/s; each of the two ways adds the drift to both coordinates."""

    def answer(features, volumes, queries, guess):
        boxes = guess.starts + 7 * guess.times[..., None] + drift_px
        return [Estimate(boxes, torch.full_like(guess.times, logit), torch.empty(0))]

    head, times = FlowHead(tiny().network), torch.arange(4.0)[None, :, None].expand(2, 4, 3)
    monkeypatch.setattr(head, "forward", answer)
    unlabelled = Truth(torch.zeros(2, 4, 3, 4), times < 0, 0 * times, times)
    assert cycle_loss(head, torch.rand(2, 4, 12, 8, 12), unlabelled, tiny()).item() == pytest.approx(expected, abs=1e-3)
