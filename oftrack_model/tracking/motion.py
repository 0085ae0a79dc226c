"""The motion model: a Kalman filter on each of centre x, centre y, log aspect ratio and log height.

Under a pinhole camera, an object in steady relative motion has an inverse height that is linear in time. If its log
height grows at g, then after t it is s = 1 / (1 - g t) times as tall, has moved s times as far as its velocity says,
and moves s * s times as fast. The filters are independent but for that factor, so a track's state is a (5, 4) array
with a column for each filter. Its rows are position, velocity, and the variance of position, the covariance, and the
variance of velocity. Velocities are against the background: the camera's own turning is added as a shift.

The helpers change one state in place. They take the noise as `MotionNoise.record`.
"""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from oftrack_model.kernels import Floats2D, Floats3D, helper, kernel, record_type, table_type
from oftrack_model.tracking.positions import (
    ASPECT,
    HEIGHT,
    Four,
    Image,
    Two,
    boxes_at,
    completed,
    cut_sides,
    position_of,
    sides_of,
)

POSITION, VELOCITY, PP, PV, VV = range(5)

_TALLEST = 4.0  # of the image's scale


@dataclass(frozen=True, eq=False)
class MotionNoise:
    """Spreads are in box sizes for the centre, and in logarithms for the size. Most have a value for each filter."""

    first_speed: np.ndarray  # of a new object's velocity, per second
    acceleration: np.ndarray  # times the setting
    wander: np.ndarray  # the random walk in a second, as of a walker's stride
    fade_s: np.ndarray  # (2, 4) how long a velocity lasts: while detected, and while missed
    least_size: np.ndarray  # () added to a box's size, as a share of the image's scale: small boxes are no steadier
    jolt: np.ndarray  # () the share of a sudden camera shift that may be wrong
    agility: np.ndarray  # a surprising measurement raises the state's variance by this times its squared distance
    flow_error: np.ndarray  # times the setting
    flow_doubt: np.ndarray  # () flow's error grows by this power as its confidence falls
    detection_error: np.ndarray  # times the setting
    detection_doubt: np.ndarray  # () likewise, as its score falls
    outliers: np.ndarray  # and its own by this
    completion: np.ndarray  # (2,) the share of lost width and height that is given back to a partly hidden box

    @cached_property
    def table(self) -> np.ndarray:
        """The same numbers as an array of one record, which a kernel is called with far more quickly than a record."""
        return np.array([tuple(getattr(self, name) for name in _NOISE.names or ())], (np.record, _NOISE))

    @property
    def record(self) -> np.record:
        """As the helpers take them."""
        return self.table[0]


_SHAPES = {"fade_s": (2, 4), "completion": (2,), "least_size": (), "jolt": (), "flow_doubt": (), "detection_doubt": ()}
_NOISE = np.dtype([(each.name, float, _SHAPES.get(each.name, (4,))) for each in fields(MotionNoise)])
Noise = Annotated[Any, record_type(_NOISE)]
NoiseTable = Annotated[np.ndarray, table_type(_NOISE)]


@helper
def position(state: np.ndarray) -> Four:
    return state[POSITION, 0], state[POSITION, 1], state[POSITION, ASPECT], state[POSITION, HEIGHT]


@helper
def sides(state: np.ndarray) -> Two:
    return sides_of(state[POSITION, ASPECT], state[POSITION, HEIGHT])


@helper
def units(state: np.ndarray, image: Image, noise: Noise) -> Four:
    """What each filter's spreads are measured in."""
    size = math.exp(state[POSITION, HEIGHT] + 0.5 * state[POSITION, ASPECT]) + noise.least_size * image.scale_px
    return size, size, 1.0, 1.0


@helper
def copy_state(source: np.ndarray, target: np.ndarray) -> None:
    for row in range(5):
        for axis in range(4):
            target[row, axis] = source[row, axis]


@helper
def start(state: np.ndarray, box: Four, errors: Four, image: Image, noise: Noise) -> None:
    """The state of an object first seen at `box`, with `errors` in `units`."""
    measured = position_of(box)
    for axis in range(4):
        state[POSITION, axis] = measured[axis]
    unit = units(state, image, noise)
    for axis in range(4):
        error, speed = errors[axis] * unit[axis], noise.first_speed[axis] * unit[axis]
        state[VELOCITY, axis], state[PP, axis], state[PV, axis], state[VV, axis] = 0.0, error**2, 0.0, speed**2


@helper
def transition(axis: int, growth: float, step_s: float, missed: bool, noise: Noise) -> Two:
    """What the step multiplies a velocity by, and how far it carries it."""
    fade_s, growth_fade_s = noise.fade_s[int(missed), axis], noise.fade_s[int(missed), HEIGHT]
    left, grown = math.exp(-step_s / fade_s), growth * (1 - math.exp(-step_s / growth_fade_s)) * growth_fade_s
    scale = 1 / max(1 - grown, 0.5)  # s
    # With its root, g t becomes nearly the logarithm of s.
    nearer = scale if axis < ASPECT else math.sqrt(scale) if axis == HEIGHT else 1.0
    return left * nearer * nearer, (1 - left) * fade_s * nearer


@helper
def predict(state: np.ndarray, step_s: float, missed: bool, image: Image, noise: Noise, push: float) -> None:
    """`push` is the setting `acceleration`."""
    # Growth feeds itself, so it stops where the object would have reached the camera.
    moving = state[POSITION, HEIGHT] < math.log(_TALLEST * image.scale_px)
    growth, unit = state[VELOCITY, HEIGHT] * moving, units(state, image, noise)
    for axis in range(4):
        velocity, pv, vv = state[VELOCITY, axis] * moving, state[PV, axis], state[VV, axis]
        left, reach = transition(axis, growth, step_s, missed, noise)
        variance = unit[axis] ** 2 * step_s
        pushed, wandered = (push * noise.acceleration[axis]) ** 2 * variance, noise.wander[axis] ** 2 * variance
        carried = pv + reach * vv
        state[POSITION, axis] += reach * velocity
        state[VELOCITY, axis] = left * velocity
        state[PP, axis] += reach * (pv + carried) + pushed * step_s**2 / 3 + wandered
        state[PV, axis] = left * carried + pushed * step_s / 2
        state[VV, axis] = left * left * vv + pushed


@helper
def shift(state: np.ndarray, camera: Four, noise: Noise) -> None:
    """`camera` is how far it has turned along x and y, in pixels, and how much of each was sudden."""
    for axis in range(2):
        state[POSITION, axis] += camera[axis]
        state[PP, axis] += (noise.jolt * camera[axis + 2]) ** 2


@helper
def _scaled(errors: np.ndarray, factor: float) -> Four:
    return factor * errors[0], factor * errors[1], factor * errors[2], factor * errors[3]


@helper
def flow_errors(confidence: float, noise: Noise, setting: float) -> Four:
    return _scaled(noise.flow_error, setting * max(confidence, 1e-4) ** -noise.flow_doubt)


@helper
def detection_errors(score: float, noise: Noise, setting: float) -> Four:
    return _scaled(noise.detection_error, setting * max(score, 0.1) ** -noise.detection_doubt)


@helper
def whole_box(box: Four, hidden: Two, old_sides: Two, image: Image, noise: Noise) -> Four:
    """A measured box, completed on the sides that the border cuts and on those that other objects have `hidden`."""
    across, down = cut_sides(box, image)
    across = across if across else hidden[0] * min(noise.completion[0], 1.0)
    down = down if down else hidden[1] * min(noise.completion[1], 1.0)
    return completed(box, old_sides, (across, down))


@helper
def correct(state: np.ndarray, box: Four, errors: Four, image: Image, noise: Noise) -> None:
    """Take in a measured `box`, with `errors` in `units`."""
    measured, unit = position_of(box), units(state, image, noise)
    for axis in range(4):
        innovation, variance = measured[axis] - state[POSITION, axis], (errors[axis] * unit[axis]) ** 2
        distance = innovation**2 / (state[PP, axis] + variance)
        for row in range(PP, VV + 1):
            state[row, axis] *= 1 + noise.agility[axis] * min(distance, 100.0)
        update(state, axis, innovation, variance * (1 + noise.outliers[axis] * distance))


@helper
def update(state: np.ndarray, axis: int, innovation: float, variance: float) -> None:
    """The Kalman update of one filter. An infinite variance leaves it as it is."""
    pp, pv = state[PP, axis], state[PV, axis]
    position_gain, velocity_gain = pp / (pp + variance), pv / (pp + variance)
    state[POSITION, axis] += position_gain * innovation
    state[VELOCITY, axis] += velocity_gain * innovation
    state[PP, axis], state[PV, axis] = pp - position_gain * pp, pv - position_gain * pv
    state[VV, axis] -= velocity_gain * pv


@helper
def smooth(
    state: np.ndarray, missed: bool, next_prior: np.ndarray, next_smoothed: np.ndarray, step_s: float, noise: Noise
) -> None:
    """One backward step of the Rauch-Tung-Striebel smoother. Only positions and velocities change."""
    growth = state[VELOCITY, HEIGHT]
    for axis in range(4):
        left, reach = transition(axis, growth, step_s, missed, noise)
        position_miss = next_smoothed[POSITION, axis] - next_prior[POSITION, axis]
        velocity_miss = next_smoothed[VELOCITY, axis] - next_prior[VELOCITY, axis]
        pp, pv, vv = next_prior[PP, axis], next_prior[PV, axis], next_prior[VV, axis]
        determinant = pp * vv - pv * pv
        first = (vv * position_miss - pv * velocity_miss) / determinant
        second = reach * first + left * (pp * velocity_miss - pv * position_miss) / determinant
        state[POSITION, axis] += state[PP, axis] * first + state[PV, axis] * second
        state[VELOCITY, axis] += state[PV, axis] * first + state[VV, axis] * second


@kernel
def _extrapolate(states: Floats3D, steps_s: Floats2D, noises: NoiseTable, positions: Floats3D) -> None:
    noise = noises[0]
    for row in range(len(states)):
        for step in range(steps_s.shape[1]):
            step_s = steps_s[row, step]
            sign = -1.0 if step_s < 0 else 1.0
            for axis in range(4):
                reach = transition(axis, sign * states[row, VELOCITY, HEIGHT], sign * step_s, False, noise)[1]
                positions[row, step, axis] = states[row, POSITION, axis] + sign * states[row, VELOCITY, axis] * reach


def extrapolate(states: np.ndarray, steps_s: np.ndarray, noise: MotionNoise) -> np.ndarray:
    """The (N, T, 4) boxes of (N, 5, 4) states after each of (N, T) durations, which may be negative."""
    positions = np.empty((*steps_s.shape, 4))
    _extrapolate(states, steps_s, noise.table, positions)
    return boxes_at(positions.reshape(-1, 4)).reshape(positions.shape)


def boxes_of(states: np.ndarray) -> np.ndarray:
    return boxes_at(states[:, POSITION])


def resized(states: np.ndarray, factor: float) -> np.ndarray:
    """The same (N, 5, 4) states in an image that is `factor` times as large."""
    scaled = states * (factor ** np.outer([1, 1, 2, 2, 2], [1, 1, 0, 0]))
    scaled[:, POSITION, HEIGHT] += np.log(factor)
    return scaled
