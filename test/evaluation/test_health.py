from types import SimpleNamespace

import numpy as np
import pytest

from oftrack_model.evaluation.health import flow_errors
from oftrack_model.formats import Labels
from oftrack_model.io.frames import Frame


def test_without_labels(evaluate, walk, flawed):
    figures = evaluate(flawed, "--source", walk, "--backend", "onnxruntime", "--input-pixels", 256 * 192)
    assert [figures[name] for name in ("tracks", "median_frames", "short_tracks", "inner_births")] == [3, 30, 0, 1]
    assert 0 <= figures["flow_error_px"] <= figures["flow_error_p95_px"] < 30
    assert "flow_error_px" not in evaluate(flawed)


def test_flow_error_is_what_the_way_back_fails_to_undo():
    def follow(views, request):
        return SimpleNamespace(boxes=request.starts + np.where(request.times[..., None] > 0, 10, -7) * [1, 0, 1, 0])

    perception = SimpleNamespace(
        take=lambda image, index: SimpleNamespace(index=index, letterbox=None),
        describe=lambda view, boxes: (boxes, boxes),
        follow=follow,
        token_size=2,
    )
    frames = [Frame(index, index / 10, None) for index in (0, 1, 5, 6)]
    labels = Labels.of([0, 1, 5], [1, 1, 1], [[0, 0, 30, 30], [0, 0, 9, 9], [0, 0, 6, 6]])
    assert flow_errors(perception, frames, {1: 0, 6: 5}, labels) == pytest.approx(np.array([[3, 0.1], [3, 0.5]]))
