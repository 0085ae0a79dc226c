from types import SimpleNamespace

import numpy as np
import pytest

from oftrack_ros.health import Health, Level


@pytest.fixture
def clock():
    return SimpleNamespace(now=0.0)


@pytest.fixture
def health(clock):
    return Health(2.0, lambda: clock.now)


def film(health, clock, images, awaits_detections=False):
    """At 10 Hz; returns the symptoms in one string."""
    for image in images:
        clock.now += 0.1
        health.received()
        if awaits_detections:
            health.await_detections()
        health.saw(image)
    return "; ".join(symptom.text for symptom in health.report()[0])


def noise(count, high):
    return np.random.default_rng(0).integers(0, high, (count, 96, 128, 3), np.uint8)


def test_rates_and_latency_are_those_since_the_last_report(health, clock):
    for latency_s in (0.01, 0.02, 0.06, None):
        health.received()
        health.answered(latency_s)
    health.received()
    clock.now = 0.5
    figures = health.report()[1]
    assert (figures["input rate (Hz)"], figures["output rate (Hz)"]) == ("10.0", "8.0")
    assert (figures["median latency (ms)"], figures["highest latency (ms)"]) == ("20.0", "60.0")
    clock.now = 1.0
    figures = health.report()[1]
    assert (figures["input rate (Hz)"], figures["frames received"], figures["median latency (ms)"]) == (
        "0.0",
        "5",
        "nan",
    )


def test_a_covered_lens_is_black_and_a_night_with_one_lamp_is_not(health, clock):
    images = noise(30, 12)
    assert film(health, clock, images) == "the images are black"
    images[:, 10:20, 10:20] = 200
    assert film(health, clock, images) == ""


def test_images_are_frozen_only_after_the_timeout_and_until_one_differs(health, clock):
    first, second = noise(2, 255)
    assert film(health, clock, [first] * 15) == ""
    assert film(health, clock, [first] * 15) == "the images are frozen"
    assert film(health, clock, [second]) == ""


def test_a_fault_is_reported_at_least_once_and_then_expires(health, clock):
    health.fault("image", Level.ERROR, "short buffer")
    clock.now = 5.0
    assert health.report()[0] == [(Level.ERROR, "short buffer")]
    assert health.report()[0] == []


def test_a_compilation_or_a_paused_camera_is_not_a_stopped_detector(health, clock):
    film(health, clock, noise(3, 255), awaits_detections=True)
    clock.now = 60.0
    film(health, clock, noise(3, 255), awaits_detections=True)
    assert not health.detections_stopped
    health.detected()
    film(health, clock, noise(15, 255), awaits_detections=True)
    assert not health.detections_stopped
    film(health, clock, noise(15, 255), awaits_detections=True)
    assert health.detections_stopped


def test_a_stopped_detector_is_noticed_however_slow_the_camera(health, clock):
    for clock.now in (0.0, 10.0, 20.0, 30.0):
        health.await_detections()
    assert health.detections_stopped


def test_heavy_loss_is_a_warning_and_a_stray_drop_is_not(health, clock):
    health.counts["dropped"] += 1
    assert film(health, clock, noise(30, 255)) == ""
    health.counts["lost in transport"] += 20
    assert "lost in transport" in film(health, clock, noise(10, 255))
