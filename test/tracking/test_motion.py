"""The array arithmetic against the textbook's matrices, for the centre's x alone."""

import numpy as np
import pytest

from oftrack_model.tracking import motion

BOX = np.array([[100.0, 50.0, 140.0, 140.0]])  # 40 by 90, so its size is 60
STEP_S, ACCELERATION = 0.2, 2.0


def as_matrices(states):
    x, v, pp, pv, vv = states[0, :, 0]
    return np.array([x, v]), np.array([[pp, pv], [pv, vv]])


def transition():
    left = np.exp(-STEP_S / motion.FADE_S[0])
    return np.array([[1, (1 - left) * motion.FADE_S[0]], [0, left]])


@pytest.fixture
def moving():
    states = motion.start(motion.measure(BOX), np.full((1, 4), 4.0))
    states[0, motion.VELOCITY, 0], states[0, motion.PV, 0] = 30, 5
    return states


def test_boxes_survive_the_round_trip():
    np.testing.assert_allclose(motion.measure(BOX), [[120, 95, np.log(40), np.log(90)]])
    np.testing.assert_allclose(motion.boxes_at(motion.measure(BOX)), BOX)


def test_prediction_is_the_kalman_filters(moving):
    mean, covariance = as_matrices(moving)
    noise = (ACCELERATION * 60) ** 2 * np.array([[STEP_S**3 / 3, STEP_S**2 / 2], [STEP_S**2 / 2, STEP_S]])
    noise[0, 0] += (motion.SHAKE[0] * 60) ** 2 * STEP_S
    got_mean, got_covariance = as_matrices(motion.predict(moving, STEP_S, ACCELERATION))
    np.testing.assert_allclose(got_mean, transition() @ mean)
    np.testing.assert_allclose(got_covariance, transition() @ covariance @ transition().T + noise)


def test_update_is_the_kalman_filters(moving):
    mean, covariance = as_matrices(moving)
    gain = covariance[:, 0] / (covariance[0, 0] + 9)
    got_mean, got_covariance = as_matrices(motion.update(moving, motion.measure(BOX + 7), np.full((1, 4), 9.0)))
    np.testing.assert_allclose(got_mean, mean + gain * 7)
    np.testing.assert_allclose(got_covariance, covariance - np.outer(gain, covariance[0]))


def test_an_infinite_variance_changes_nothing(moving):
    np.testing.assert_array_equal(motion.update(moving, motion.measure(BOX + 7), np.full((1, 4), np.inf)), moving)


def test_smoothing_is_rauch_tung_striebels(moving):
    prior = motion.predict(moving, STEP_S, ACCELERATION)
    after = motion.update(prior, motion.measure(BOX + 20), np.full((1, 4), 9.0))
    (mean, covariance), (prior_mean, prior_covariance) = as_matrices(moving), as_matrices(prior)
    gain = covariance @ transition().T @ np.linalg.inv(prior_covariance)
    expected = mean + gain @ (as_matrices(after)[0] - prior_mean)
    np.testing.assert_allclose(as_matrices(motion.smooth(moving, prior, after, STEP_S))[0], expected)


def test_extrapolation_goes_both_ways(moving):
    lefts = motion.extrapolate(moving, np.array([-0.1, 0, 0.1]))[0, :, 0]
    np.testing.assert_allclose(lefts, [97, 100, 103], atol=0.01)
