"""The camera's turning, from the image itself: phase correlation of thumbnails. It needs no track as a witness."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from oftrack_model.kernels import Singles2D, helper, kernel

WIDTH, HEIGHT = 160, 96  # of a thumbnail, whatever the image's aspect ratio
RELIABLE = 0.1  # a peak's height: 1 for equal images, and up to about 0.08 for unrelated ones
TEXTURED_SHARE = 0.35  # of a thumbnail; with less, what moves is objects on a plain ground
RIVAL_SHARE = 0.4  # of the highest peak; a row of like objects gives several such, and the expected one is meant
CLEAR = 0.35  # a fall from this to an unreliable peak in one short step is a cut

_CELL_PX = 8  # of a thumbnail, in which texture is looked for
_WINDOW = np.outer(np.hanning(HEIGHT), np.hanning(WIDTH)).astype(np.float32) ** 0.7
# The finest detail is mostly noise, and leaving it out makes the peak a Gaussian, whose top is easy to find.
_BAND = np.exp(-(np.fft.fftfreq(HEIGHT)[:, None] ** 2 + np.fft.fftfreq(WIDTH) ** 2) / (2 * 0.2**2))
_BAND = (_BAND / _BAND.sum()).astype(np.float32)


class Shift(NamedTuple):
    across: float  # in widths of the image
    down: float  # in heights
    peak: float


def thumbnail(image_bgr: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(cv2.resize(image_bgr, (2 * WIDTH, 2 * HEIGHT)), cv2.COLOR_BGR2GRAY)
    return cv2.resize(grey, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)


def spectrum(small: np.ndarray) -> np.ndarray | None:
    """A thumbnail's (HEIGHT, WIDTH, 2) Fourier transform, or None if it is too plain to show the camera's motion."""
    if small.shape != (HEIGHT, WIDTH):
        raise ValueError(f"a thumbnail has the shape {HEIGHT, WIDTH}, not {small.shape}")
    levels = small.astype(np.float32, order="C")
    if not _is_textured(levels):
        return None
    levels -= np.float32(cv2.mean(small)[0])
    levels *= _WINDOW
    return cv2.dft(levels, flags=cv2.DFT_COMPLEX_OUTPUT)


@helper
def _has_texture(levels: np.ndarray, top: int, left: int) -> bool:
    """Whether the positive part of a cell's Laplacian averages over half a grey level. Borders are mirrors."""
    total = 0.0
    for row in range(top, top + _CELL_PX):
        above, below = abs(row - 1), row + 1 if row + 1 < HEIGHT else row - 1
        for column in range(left, left + _CELL_PX):
            before, after = abs(column - 1), column + 1 if column + 1 < WIDTH else column - 1
            around = levels[above, column] + levels[below, column] + levels[row, before] + levels[row, after]
            total += max(around - 4.0 * levels[row, column], 0.0)
        if total > 0.5 * _CELL_PX**2:
            return True
    return False


@kernel
def _is_textured(levels: Singles2D) -> bool:
    cells = 0
    for top in range(0, HEIGHT, _CELL_PX):
        for left in range(0, WIDTH, _CELL_PX):
            cells += _has_texture(levels, top, left)
            if cells * _CELL_PX**2 >= TEXTURED_SHARE * HEIGHT * WIDTH:
                return True
    return False


def shift(before: np.ndarray, after: np.ndarray, expected: tuple[float, float]) -> Shift:
    """How far the background moved between two spectra. `expected` is in shares of the image."""
    phases = np.empty_like(after)
    _compare_phases(before.reshape(HEIGHT, -1), after.reshape(HEIGHT, -1), _BAND, phases.reshape(HEIGHT, -1))
    surface = cv2.idft(phases, flags=cv2.DFT_REAL_OUTPUT)
    peak, at, tops = surface.item(surface.argmax()), surface.item, []
    for place in (surface.ravel() >= min(max(RIVAL_SHARE * peak, RELIABLE), peak)).nonzero()[0].tolist():
        row, column = divmod(place, WIDTH)
        across = at(row, column - 1), at(place), at(row, (column + 1) % WIDTH)
        down = at(row - 1, column), at(place), at((row + 1) % HEIGHT, column)
        if at(place) >= max(across + down):
            x, y = (column / WIDTH + 0.5) % 1 - 0.5, (row / HEIGHT + 0.5) % 1 - 0.5
            miss = abs(x - expected[0]) + abs(y - expected[1])
            tops.append((miss, Shift(x + _top(across) / WIDTH, y + _top(down) / HEIGHT, peak)))
    return min(tops, key=lambda top: top[0])[1]


@kernel
def _compare_phases(before: Singles2D, after: Singles2D, band: Singles2D, phases: Singles2D) -> None:
    """Fills in the cross-power spectrum, with the magnitudes of `band`. Real and imaginary parts alternate in a row."""
    tiny = np.float32(1e-3)
    for row in range(HEIGHT):
        for column in range(WIDTH):
            real, imaginary = 2 * column, 2 * column + 1
            a, b, c, d = after[row, real], after[row, imaginary], before[row, real], before[row, imaginary]
            scale = band[row, column] / ((math.sqrt(a * a + b * b) + tiny) * (math.sqrt(c * c + d * d) + tiny))
            phases[row, real], phases[row, imaginary] = scale * (a * c + b * d), scale * (b * c - a * d)


def _top(values: tuple[float, float, float]) -> float:
    """The top of a Gaussian through three values, from the middle one."""
    left, middle, right = (math.log(max(value, 1e-3)) for value in values)
    return 0.5 * (right - left) / max(2 * middle - left - right, abs(right - left), 1e-6)
