"""The motion prior: a constant-velocity Kalman filter on each of centre x, centre y, log width and log height.

The four filters are independent, so all of it is arithmetic on one (N, 5, 4) array of states, whose rows are
position, velocity, and the variance of position, the covariance, and the variance of velocity.
"""

from functools import lru_cache

import numpy as np

POSITION, VELOCITY, PP, PV, VV = range(5)

# In box sizes for the centre, and in logarithms for the size.
FIRST_SPEED = np.array([3.0, 0.6, 1.0, 0.5])  # spread of a new object's velocity, per second
ACCELERATION = np.array([1.0, 0.3, 0.2, 0.1])  # times the setting
SHAKE = np.array([0.2, 0.17, 0.17, 0.06])  # random walk in a second: the camera's jolts, a walker's stride
DETECTION_ERROR = np.array([1.0, 0.8, 1.6, 1.1])  # times the setting
FLOW_ERROR = np.array([1.0, 0.4, 2.2, 1.2])  # times the setting
FADE_S = np.array([50.0, 1.2, 1.5, 2.0])  # how long a velocity lasts unobserved


def measure(boxes: np.ndarray) -> np.ndarray:
    """(..., 4) boxes to positions."""
    near, far = boxes[..., :2], boxes[..., 2:]
    return np.concatenate([(near + far) / 2, np.log(np.maximum(far - near, 1))], axis=-1)


def boxes_at(positions: np.ndarray) -> np.ndarray:
    centres, half = positions[..., :2], np.exp(np.minimum(positions[..., 2:], 12)) / 2
    return np.concatenate([centres - half, centres + half], axis=-1)


def boxes_of(states: np.ndarray) -> np.ndarray:
    return boxes_at(states[:, POSITION])


def error_variance(positions: np.ndarray, noise: np.ndarray, proportions: np.ndarray) -> np.ndarray:
    """Of (N, 4) measured positions whose error is (N,) `noise` of their size."""
    error = noise[:, None] * proportions
    error[:, :2] *= np.exp(positions[:, 2:])
    return error**2


def _units(positions: np.ndarray) -> np.ndarray:
    units = np.ones_like(positions)
    units[:, :2] = np.exp((positions[:, 2:3] + positions[:, 3:4]) / 2)
    return units


def start(positions: np.ndarray, variance: np.ndarray) -> np.ndarray:
    zeros = np.zeros_like(positions)
    return np.stack([positions, zeros, variance, zeros, (FIRST_SPEED * _units(positions)) ** 2], axis=1)


def _transition(step_s: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How much of a velocity is left after the step, and how far it carries."""
    left = np.exp(-step_s / FADE_S)
    return left, (1 - left) * FADE_S


def extrapolate(states: np.ndarray, steps_s: np.ndarray) -> np.ndarray:
    """The (N, T, 4) boxes after each of (T,) or (N, T) durations."""
    reach = np.sign(steps_s[..., None]) * _transition(np.abs(steps_s[..., None]))[1]
    return boxes_at(states[:, None, POSITION] + states[:, None, VELOCITY] * reach)


@lru_cache(maxsize=64)  # a camera has few different steps
def _process(step_s: float, acceleration: float) -> tuple[np.ndarray, np.ndarray]:
    """The (5, 5, 4) matrices that move a state through the step, and the (5, 4) noise that it adds."""
    left, reach = _transition(step_s)
    one, zero = np.ones(4), np.zeros(4)
    moved = [
        [one, reach, zero, zero, zero],
        [zero, left, zero, zero, zero],
        [zero, zero, one, 2 * reach, reach**2],
        [zero, zero, zero, left, reach * left],
        [zero, zero, zero, zero, left**2],
    ]
    push = (acceleration * ACCELERATION) ** 2 * step_s
    noise = [zero, zero, push * step_s**2 / 3 + SHAKE**2 * step_s, push * step_s / 2, push]
    return np.array(moved), np.array(noise)


def predict(states: np.ndarray, step_s: float, acceleration: float) -> np.ndarray:
    moved, noise = _process(step_s, acceleration)
    return np.einsum("ijk,njk->nik", moved, states) + noise * _units(states[:, POSITION])[:, None] ** 2


def update(states: np.ndarray, positions: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """An infinite variance leaves a state as it is."""
    gains = states[:, PP : PV + 1] / (states[:, PP] + variance)[:, None]
    updated = states.copy()
    updated[:, :PP] += gains * (positions - states[:, POSITION])[:, None]
    updated[:, PP : PV + 1] -= gains[:, :1] * states[:, PP : PV + 1]
    updated[:, VV] -= gains[:, 1] * states[:, PV]
    return updated


def smooth(states: np.ndarray, next_prior: np.ndarray, next_smoothed: np.ndarray, step_s: float) -> np.ndarray:
    """One backward step of the Rauch-Tung-Striebel smoother. Only positions and velocities change."""
    left, reach = _transition(step_s)
    miss = next_smoothed[:, :PP] - next_prior[:, :PP]
    pp, pv, vv = next_prior[:, PP], next_prior[:, PV], next_prior[:, VV]
    determinant = pp * vv - pv**2
    first = (vv * miss[:, 0] - pv * miss[:, 1]) / determinant
    second = reach * first + left * (pp * miss[:, 1] - pv * miss[:, 0]) / determinant
    smoothed = states.copy()
    smoothed[:, :PP] += states[:, PP : PV + 1] * first[:, None] + states[:, PV:] * second[:, None]
    return smoothed
