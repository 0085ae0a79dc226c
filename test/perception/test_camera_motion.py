import cv2
import numpy as np
import pytest

from oftrack_model.modes.camera import CameraFollower
from oftrack_model.perception.camera_motion import HEIGHT, TEXTURED_SHARE, WIDTH, spectrum, thumbnail
from oftrack_model.simulation import Painter, street_scene


@pytest.fixture(scope="module")
def streets():
    return [Painter(street_scene(seed, 0.2), "sun").draw(0)[0] for seed in (1, 2)]


def steps(images):
    follower = CameraFollower()
    return [follower.update(thumbnail(image), n / 30, image.shape[1::-1]) for n, image in enumerate(images)][1:]


@pytest.mark.parametrize(("right", "down"), [(0, 0), (3, -2), (-70, 20)])
def test_a_turn_is_measured_to_a_pixel_or_two(streets, right, down):
    (step,) = steps([streets[0][30 - y : 480 - y, 100 - x : 820 - x] for x, y in ((0, 0), (right, down))])
    np.testing.assert_allclose(step.shift_px, [right, down], atol=1.5)
    assert not step.cut


def test_a_thumbnail_is_plain_if_few_of_its_cells_have_a_laplacian():
    random, answers = np.random.default_rng(0), set()
    for share in np.linspace(0.05, 0.3, 60):
        small = 100 + (random.random((HEIGHT, WIDTH)) < share).astype(np.uint8)
        detail = cv2.resize(cv2.Laplacian(small, -1), (WIDTH // 8, HEIGHT // 8), interpolation=cv2.INTER_AREA)
        is_plain = np.count_nonzero(detail) < TEXTURED_SHARE * detail.size
        assert (spectrum(small) is None) == is_plain
        answers.add(is_plain)
    assert len(answers) == 2


def test_a_cut_is_noticed_and_moves_nothing(streets):
    seen = steps([streets[0], streets[0], streets[1], streets[1]])
    assert [step.cut for step in seen] == [False, True, False]
    np.testing.assert_allclose([step.shift_px for step in seen], 0, atol=0.01)
