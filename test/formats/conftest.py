import numpy as np
import pytest

from oftrack_model.formats import read_labels
from oftrack_model.objects import TrackedFrame


@pytest.fixture
def read(tmp_path):
    def read(text, name="rows.txt"):
        (tmp_path / name).write_text(text)
        return read_labels(tmp_path / name)

    return read


@pytest.fixture
def frame():
    """Frame 4, with one track of each of classes 0, 1 and 2."""
    boxes = np.array([[1.25, 2, 30, 40], [5, 6, 70, 80.5], [0, 0, 9, 9]], np.float32)
    unknown = np.full(3, np.nan)
    scores = np.array([0.9, 0.5, 0.25])
    return TrackedFrame(4, 0.4, np.array([3, 7, 8]), boxes, scores, np.arange(3), np.zeros((3, 2)), *[unknown] * 3)
