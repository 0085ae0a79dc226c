"""Equations 1 and 2, against sums by hand and against the paper's own steps written in NumPy and SciPy."""

import numpy as np
import pytest
import torch
from scipy.ndimage import map_coordinates, zoom

from oftrack_model.network.correlation import SurroundingSampling, correlate

PAPER_STEPS_PX = (4, 8, 16, 32)


def test_equation_1_by_hand():
    features = torch.stack([torch.arange(16.0).reshape(4, 4), torch.ones(4, 4)])[None, None]
    whole, half, quarter = correlate(features, torch.tensor([2.0, -3]).reshape(1, 1, 1, 1, 2)).levels
    assert whole.squeeze().tolist() == [[-3, -1, 1, 3], [5, 7, 9, 11], [13, 15, 17, 19], [21, 23, 25, 27]]
    assert half.squeeze().tolist() == [[2, 6], [18, 22]]
    assert quarter.item() == 12


def test_equation_2_by_hand():
    """On a plane of x + 100 y, in pixels, each sample tells where it was taken."""
    centres_px = torch.arange(32.0) * 8 + 4
    features = (centres_px + 100 * centres_px[:, None])[None, None, None]
    volumes = correlate(features, torch.ones(1, 1, 1, 1, 1))
    samples = SurroundingSampling(1, PAPER_STEPS_PX)(volumes, torch.tensor([101.0, 130]).reshape(1, 1, 1, 1, 2))
    square = np.array([-101, -100, -99, -1, 0, 1, 99, 100, 101])
    np.testing.assert_allclose(samples.reshape(4, 9), [13101 + step * square for step in PAPER_STEPS_PX], atol=0.02)


def papers_samples(features, query, point_px, radius):
    """For (C, h, w) features: the four scaled maps, a volume of each, and a square of its cells around the point."""
    channels, h, w = features.shape
    pooled = [features.reshape(channels, h // k, k, w // k, k).mean(axis=(2, 4)) for k in (1, 2, 4)]
    doubled = zoom(features, (1, 2, 2), order=1, grid_mode=True, mode="nearest")
    dy, dx = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
    samples = []
    for scaled, cell_px in zip([doubled, *pooled], PAPER_STEPS_PX):
        x, y = point_px / cell_px - 0.5
        volume = np.tensordot(query, scaled, 1)
        samples.append(map_coordinates(volume, [y + dy, x + dx], order=1, mode="grid-constant"))
    return np.concatenate(samples)


@pytest.mark.parametrize("radius", [1, 3])
def test_each_frame_object_and_point_gets_the_papers_samples(radius):
    random = np.random.default_rng(radius)
    features, queries = random.normal(size=(2, 3, 5, 12, 16)), random.normal(size=(2, 1, 4, 2, 5))
    # On the doubled map's cells, where a half step on the plain map is exactly the same. The wide scales leave the map.
    points = random.integers(5, 19, (2, 3, 4, 2, 2)) * 4 + 2.0
    volumes = correlate(torch.tensor(features).float(), torch.tensor(queries).float())
    samples = SurroundingSampling(radius, PAPER_STEPS_PX)(volumes, torch.tensor(points).float())
    expected = [
        papers_samples(features[b, t], queries[b, 0, n, g], points[b, t, n, g], radius)
        for b, t, n, g in np.ndindex(2, 3, 4, 2)
    ]
    np.testing.assert_allclose(samples.flatten(0, 1), expected, atol=1e-4)
