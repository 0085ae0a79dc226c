import numpy as np
import pytest
import torch

from oftrack_model.training.clips import ClipSampler
from oftrack_model.training.rendering import Renderer


@pytest.fixture
def render(footage, monkeypatch):
    monkeypatch.setattr(Renderer, "_recolour", lambda _, images: images + 114)
    return lambda recipe, clips: Renderer(footage, recipe, torch.device("cpu"))(clips)[0].numpy().min(axis=2)


def inside(boxes, margin):
    """(..., H, W) whether each pixel is in any of (..., N, 4) boxes, grown by `margin`."""
    points = np.stack(np.meshgrid(np.arange(96), np.arange(64)), axis=-1) + 0.5
    boxes = boxes[..., None, None, :]
    return ((boxes[..., :2] - margin < points) & (points < boxes[..., 2:] + margin)).all(axis=-1).any(axis=-3)


def test_boxes_stay_on_their_objects_through_zoom_shake_and_mirror(footage, tiny, render):
    recipe = tiny(batch=12, shake_px=5)
    clips = ClipSampler(footage, recipe)[0]
    brightness = render(recipe, clips)
    assert {-1, 1} == set(np.sign(clips.views[..., 0]).ravel())
    assert brightness[inside(clips.boxes, -1)].min() > 200
    assert inside(clips.boxes, 1)[brightness > 200].mean() > 0.97  # slivers at the border have no box


def test_occluders_change_only_their_own_boxes(footage, tiny, render):
    recipe = tiny(batch=6, occluders=2)
    clips = ClipSampler(footage, recipe)[0]
    changed = np.abs(render(recipe, clips) - render(tiny(), clips)) > 1
    assert changed.any() and inside(clips.occluders, 1)[changed].all()
    assert (clips.visibility[..., :2][clips.present[..., :2] > 0] < 0.7).any()
