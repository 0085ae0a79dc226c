"""The filter's arithmetic against the textbook's matrices for the centre's x, and against a pinhole camera."""

from dataclasses import replace

import numpy as np
import pytest

from oftrack_model.tracking import filtering, fitted, motion, positions
from oftrack_model.tracking.tracks import Tracks

BOX = np.array([[100.0, 50.0, 140.0, 140.0]])  # 40 by 90, so its size is 60
STEP_S, PUSH = 0.2, 2.0
IMAGE = positions.Image.of_size(1200, 400)
NOISE = replace(fitted.load("").motion, least_size=np.array(0.0))
STEADY = replace(NOISE, fade_s=np.full((2, 4), 1e6))


def as_matrices(states):
    x, v, pp, pv, vv = states[0, :, 0]
    return np.array([x, v]), np.array([[pp, pv], [pv, vv]])


def transition():
    left = np.exp(-STEP_S / NOISE.fade_s[0, 0])
    return np.array([[1, (1 - left) * NOISE.fade_s[0, 0]], [0, left]])


def predict(states, noise=NOISE, step_s=STEP_S):
    tracks = Tracks.zeros(1)
    tracks.states = states
    filtering.predict(tracks.records, step_s, (0.0,) * 4, IMAGE, noise.table, PUSH)
    return tracks.states


def start(boxes):
    states = np.zeros((1, 5, 4))
    motion.start(states[0], boxes[0], (0.03,) * 4, IMAGE, NOISE.record)
    return states


def update(states, innovation, variance):
    states = states.copy()
    motion.update(states[0], 0, innovation, variance)
    return states


@pytest.fixture
def moving():
    states = start(BOX)
    states[0, motion.VELOCITY, 0], states[0, motion.PV, 0] = 30, 5
    return states


def test_boxes_survive_the_round_trip():
    np.testing.assert_allclose(positions.measure(BOX), [[120, 95, np.log(40 / 90), np.log(90)]])
    np.testing.assert_allclose(positions.boxes_at(positions.measure(BOX)), BOX)


def test_prediction_is_the_kalman_filters(moving):
    (mean, covariance), matrix = as_matrices(moving), transition()
    process = (
        (PUSH * NOISE.acceleration[0] * 60) ** 2 * STEP_S * np.array([[STEP_S**2 / 3, STEP_S / 2], [STEP_S / 2, 1]])
    )
    process[0, 0] += (NOISE.wander[0] * 60) ** 2 * STEP_S
    predicted = as_matrices(predict(moving))
    np.testing.assert_allclose(predicted[0], matrix @ mean)
    np.testing.assert_allclose(predicted[1], matrix @ covariance @ matrix.T + process)


def test_update_is_the_kalman_filters(moving):
    mean, covariance = as_matrices(moving)
    gain = covariance[:, 0] / (covariance[0, 0] + 9)
    updated = as_matrices(update(moving, 6, 9))
    np.testing.assert_allclose(updated[0], mean + 6 * gain)
    np.testing.assert_allclose(updated[1], covariance - np.outer(gain, covariance[0]))


def test_an_infinite_variance_changes_nothing(moving):
    np.testing.assert_array_equal(update(moving, 1, np.inf), moving)


def test_smoothing_is_rauch_tung_striebels(moving):
    prior = predict(moving)
    later = update(prior, 6, 9)
    (mean, covariance), (prior_mean, prior_covariance) = as_matrices(moving), as_matrices(prior)
    gain = covariance @ transition().T @ np.linalg.inv(prior_covariance)
    smoothed = moving.copy()
    motion.smooth(smoothed[0], False, prior[0], later[0], STEP_S, NOISE.record)
    np.testing.assert_allclose(as_matrices(smoothed)[0], mean + gain @ (as_matrices(later)[0] - prior_mean))


def oncoming_box(time_s):
    """A car 3.5 m to the side, which closes from 30 m at 25 m/s."""
    return 700 * np.array([[2.6, 0.1, 4.4, 1.6]]) / (30 - 25 * time_s) + [600, 200, 600, 200]


@pytest.fixture
def oncoming():
    states = start(oncoming_box(0))
    states[:, motion.VELOCITY] = (positions.measure(oncoming_box(1e-6)) - states[:, motion.POSITION]) / 1e-6
    return states


def test_steady_motion_is_predicted_under_perspective(oncoming):
    for _ in range(4):
        oncoming = predict(oncoming, STEADY)
    np.testing.assert_allclose(motion.boxes_of(oncoming), oncoming_box(0.8), atol=0.5)
    assert 1 / oncoming[0, motion.VELOCITY, positions.HEIGHT] == pytest.approx(0.4, abs=0.001)  # the time to contact


def test_extrapolation_goes_both_ways(oncoming):
    boxes = motion.extrapolate(oncoming, np.array([[-0.4, 0.4]]), STEADY)
    np.testing.assert_allclose(boxes[0], np.vstack([oncoming_box(-0.4), oncoming_box(0.4)]), atol=0.5)


@pytest.mark.filterwarnings("error")
def test_a_track_that_is_predicted_past_its_contact_stays_finite(oncoming):
    for _ in range(1800):
        oncoming = predict(oncoming, STEADY, 1 / 30)
    assert np.isfinite(oncoming).all()


def test_a_box_at_the_border_keeps_its_size_beyond_it():
    boxes = np.array([[0.0, 50, 30, 100], [500, 350, 560, 400], [500, 50, 530, 100], [0, 0, 1200, 400]])
    whole = [motion.whole_box(each, (0, 0), (80, 70), IMAGE, NOISE.record) for each in boxes]
    np.testing.assert_array_equal(whole, [[-50, 50, 30, 100], [500, 350, 560, 420], *boxes[2:]])
