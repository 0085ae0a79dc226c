"""Which frames are detected."""

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("rate_hz", "jitter_s", "every", "in_stream", "in_sections"),
    [
        (2, 0, "auto", 1, 1),
        (10, 0.015, "auto", 1, 1),
        (30, 0.001, "auto", 4, 3),
        (60, 0, "auto", 8, 6),
        (10, 0, 4, 4, 4),
        (60, 0, 1, 1, 1),
    ],
)
def test_the_interval_in_a_settled_scene(
    with_detector, scene, sprite, rate_hz, jitter_s, every, in_stream, in_sections
):
    street, times_s = scene(car := sprite(20, 60, (10, 0))), np.arange(25) / rate_hz
    stamps = times_s + np.random.default_rng(0).uniform(-jitter_s, jitter_s, 25)
    for mode, interval in (("stream", in_stream), ("section", in_sections)):
        tracker, frames = with_detector(lambda n: street.detections(times_s[n]), detect_every=every, mode=mode), []
        for time_s, stamp in zip(times_s, stamps):
            frames += tracker.update(street.image(time_s), stamp)
        assert car.ids(frames + tracker.flush()) == [1] * 25
        assert tracker.observer.detected == list(range(0, 25, interval))


@pytest.mark.parametrize(("rate_hz", "every", "skipped"), [(10, 0, [2, 4, 6]), (10, 1, []), (30, 0, [])])
def test_a_hurry_skips_every_other_detection_of_a_slow_camera_at_most(
    with_detector, scene, sprite, rate_hz, every, skipped
):
    street, frames, granted = scene(car := sprite(20, 60, (30, 0))), [], []
    tracker = with_detector(lambda index: street.detections(index / rate_hz), detect_every=every)
    for index in range(8):
        granted += [index] * tracker.hurry()
        frames += tracker.update(street.image(index / rate_hz), index / rate_hz)
    assert granted == skipped and car.ids(frames) == [1] * 8
    assert tracker.observer.detected == ([0, 4] if rate_hz == 30 else sorted(set(range(8)) - set(skipped)))


def test_a_weak_new_track_brings_keyframes_forward_within_the_budget(with_detector, scene, sprite):
    street = scene(sprite(20, 20), sprite(200, 100, score=0.6, life_s=(0.5, 9)))
    tracker = with_detector(lambda index: street.detections(index / 30), confirm_score=0.7)
    for index in range(30):
        (frame,) = tracker.update(street.image(index / 30), index / 30)
    assert tracker.observer.detected[4:7] == [16, 18, 22] and len(frame) == 2


def test_objects_that_vanish_bring_the_next_keyframe_forward(with_detector, scene, sprite):
    before, after = sprite(20, 20, (0, 0), life_s=(0, 0.16)), sprite(250, 120, (0, 0), life_s=(0.16, 9))
    restless = sprite(150, 70, (0, 0))  # in a calm scene, no image is read between keyframes
    restless.box = lambda time_s: np.array([150, 70, 206, 110]) + 14 * (round(time_s * 60) % 2)
    street = scene(before, restless, after)
    tracker = with_detector(lambda index: street.detections(index / 60))
    frames = [tracker.update(street.image(n / 60), n / 60)[0] for n in range(16)]  # the next is due at frame 16
    assert after.ids(frames[12:]) == [3] * 4


@pytest.mark.parametrize(("every", "used"), [(0, range(2, 24, 3)), (1, range(2, 24, 3)), (4, range(2, 24, 6))])
def test_a_file_of_every_third_frame_is_used_where_it_has_rows(new_tracker, scene, sprite, tmp_path, every, used):
    car = sprite(20, 60, (10, 0))
    (tmp_path / "det.txt").write_text("".join(f"{n},-1,{car.box(n / 30)[0]},60,56,40,0.9\n" for n in range(3, 25, 3)))
    tracker = new_tracker(detections=tmp_path / "det.txt", classes="car", detect_every=every)
    frames = [tracker.update(scene(car).image(n / 30), n / 30)[0] for n in range(24)]
    assert car.ids(frames[2:]) == [1] * 22
    assert [frame.index for frame in frames[2:] if frame.undetected_s[0] == 0] == list(used)
