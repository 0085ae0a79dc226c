"""Small synthetic footage: two textured squares that cross a textured background."""

import cv2
import numpy as np
import pytest
import torch

from oftrack_model.training.footage import load_footage
from oftrack_model.training.recipe import Recipe

HEIGHT, WIDTH, FRAMES, SIDE = 96, 128, 20, 24
TINY = {
    **{"channels": 8, "appearance_channels": 4, "embedding_size": 8, "width": 16, "heads": 2, "radius": 1},
    **{"grid": 1, "iterations": 2, "input_pixels": HEIGHT * WIDTH, "crop_height": 64, "crop_width": 96},
    **{"frames": 4, "masked": 2, "objects": 4, "batch": 2, "steps": 4, "learning_rate": 1e-3},
}


@pytest.fixture(autouse=True)
def seeded_on_one_thread():
    """Tensors this small only lose time to more threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def tiny():
    """Call with changes to get a recipe that trains in moments."""
    return lambda **changes: Recipe(**TINY | changes)


@pytest.fixture(scope="session")
def sequence(tmp_path_factory):
    """A MOT sequence. The squares are brighter than 200, and nothing else is."""
    folder, random = tmp_path_factory.mktemp("data") / "squares", np.random.default_rng(0)
    (folder / "img1").mkdir(parents=True)
    (folder / "gt").mkdir()
    background = cv2.resize(random.integers(0, 90, (12, 16, 3), np.uint8), (WIDTH, HEIGHT))
    looks, rows = random.integers(210, 256, (2, SIDE, SIDE, 3), np.uint8), []
    for frame in range(FRAMES):
        image = background.copy()
        for identity, (left, top) in enumerate([(10 + 4 * frame, 14), (90 - 3 * frame, 56)]):
            image[top : top + SIDE, left : left + SIDE] = looks[identity]
            rows.append(f"{frame + 1},{identity + 1},{left},{top},{SIDE},{SIDE},1,1,1\n")
        cv2.imwrite(str(folder / f"img1/{frame + 1:06}.png"), image)
    (folder / "gt/gt.txt").write_text("".join(rows))
    return folder


@pytest.fixture(scope="session")
def footage(sequence):
    return load_footage([sequence], HEIGHT * WIDTH)
