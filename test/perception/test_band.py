import cv2
import numpy as np
import pytest

from oftrack_model.detectors.letterbox import Letterbox
from oftrack_model.perception.band import MEMORY, Band, band_heights, holds
from oftrack_model.perception.observer import Observer

LETTERBOX = Letterbox.fit(720, 1280, 240_000)


def test_the_narrowest_band_that_holds_the_recent_rows_is_chosen():
    band, (half, most) = Band(), band_heights(LETTERBOX)
    assert band.choose(LETTERBOX) is None
    for rows, height in [(range(150, 220), half), (range(100, 290), most), (range(5, 20), None)]:
        band.learn(rows)
        chosen = band.choose(LETTERBOX)
        assert (chosen and len(chosen)) == height
    for _ in range(MEMORY):
        band.learn(rows := range(300, 400))  # a box may reach beyond the frame
    chosen = band.choose(LETTERBOX)
    assert len(chosen) == half and chosen.stop <= LETTERBOX.canvas[0] and holds(chosen, rows, LETTERBOX)


@pytest.mark.parametrize("fovea", [True, False])
def test_boxes_are_described_as_in_the_whole_frame_inside_the_band_and_beyond_it(perceive, people, fovea):
    perception, image = perceive(input_pixels=480_000, fovea=fovea), cv2.resize(people, (1280, 720))
    observer = Observer(perception, perception.settings)
    middle, tall = np.float32([[600, 335, 620, 385]]), np.float32([[100, 20, 400, 700]])
    view = observer.take(image, 0)
    for boxes, is_whole in ((middle, not fovea), (tall, True)):
        expected = perception.describe(perception.take(image, 0), boxes)[1]
        np.testing.assert_allclose(observer.describe(view, boxes)[1], expected, atol=0.01)
        rows = perception.features(view).any(axis=(0, 1, 3))
        assert rows.all() if is_whole else rows.mean() == pytest.approx(0.5, abs=0.05)
