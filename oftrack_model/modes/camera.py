"""Following the camera's motion from frame to frame."""

import math

import numpy as np

from oftrack_model.perception import camera_motion
from oftrack_model.perception.camera_motion import CLEAR, RELIABLE
from oftrack_model.tracking.observation import CameraStep
from oftrack_model.tracking.positions import Two

SMOOTHING_S = 0.1
LONGEST_CUT_S = 0.15  # over a longer step, a moving camera's images may be unrelated anyway


class CameraFollower:
    def __init__(self) -> None:
        self._spectrum: np.ndarray | None = None
        self._velocity = 0j  # in image sizes a second; like each vector here, as x + yj
        self._time_s, self._peak = 0.0, 0.0

    def update(self, thumbnail: np.ndarray | None, time_s: float, size: tuple[int, int]) -> CameraStep | None:
        """Where the images do not tell, the camera is taken to turn on, ever more slowly."""
        before, step_s, self._time_s = self._spectrum, time_s - self._time_s, time_s
        self._spectrum = None if thumbnail is None else camera_motion.spectrum(thumbnail)
        if before is None and not self._velocity:
            return None
        expected = self._velocity * step_s
        shift, peak = expected * math.exp(-step_s), 0.0
        if before is not None and self._spectrum is not None:
            across, down, peak = camera_motion.shift(before, self._spectrum, (expected.real, expected.imag))
            shift = complex(across, down) if peak > RELIABLE else shift
        cut = self._spectrum is not None and self._peak > CLEAR and peak <= RELIABLE and step_s < LONGEST_CUT_S
        self._velocity = self._velocity - math.expm1(-step_s / SMOOTHING_S) * (shift - expected) / step_s
        self._peak = peak
        return CameraStep(_pixels(shift, size), _pixels(shift - expected, size), _pixels(self._velocity, size), cut)


def _pixels(shares: complex, size: tuple[int, int]) -> Two:
    return shares.real * size[0], shares.imag * size[1]
