"""Which frames stream mode leaves to the motion prior."""

import numpy as np
import pytest

from oftrack_model.boxes import iou

FRAMES = 24


@pytest.fixture
def follow(with_detector, scene):
    """Gives the frames whose image was read, and the lowest IoU of a track with its sprite."""

    def run(sprites, rate_hz, **settings):
        street, times_s, overlaps = scene(*sprites), np.arange(FRAMES) / rate_hz, []
        tracker = with_detector(lambda index: street.detections(times_s[index]), **settings)
        for time_s in times_s:
            (frame,) = tracker.update(street.image(time_s), time_s)
            assert sorted(frame.ids) == list(range(1, len(sprites) + 1))
            overlaps += [iou(frame.boxes, each.box(time_s)).max() for each in sprites]
        return tracker.observer.read, min(overlaps)

    return run


def test_steady_motion_at_30_hz_spares_every_other_frame_but_not_the_one_after_a_birth(follow, sprite):
    read, overlap = follow([sprite(20, 20, (90, 0))], 30, detect_every=4)
    assert read == [0, 1, 3, *range(4, FRAMES, 2)] and overlap > 0.85


def test_between_automatic_keyframes_steady_motion_spares_every_frame(follow, sprite):
    read, overlap = follow([sprite(20, 20, (90, 0))], 30)
    assert read == [0, 1, *range(4, FRAMES, 4)] and overlap > 0.85


@pytest.mark.parametrize(("rate_hz", "every"), [(10, 4), (20, 4), (30, 1)])
def test_a_slower_camera_and_keyframes_are_always_read(follow, sprite, rate_hz, every):
    assert follow([sprite(20, 20)], rate_hz, detect_every=every)[0] == list(range(FRAMES))


def test_one_erratic_object_among_steady_ones_has_every_frame_read(follow, sprite):
    erratic = sprite(250, 60, (0, 0))
    erratic.box = lambda time_s: np.array([250, 60, 306, 100]) + 14 * (round(time_s * 30) % 2)
    read, overlap = follow([sprite(20, 10), sprite(20, 70), sprite(20, 130), erratic], 30, detect_every=4)
    assert read == list(range(FRAMES)) and overlap > 0.5


@pytest.mark.parametrize("lag", [1, 2])
def test_late_detections_spare_the_same_frames_as_punctual_ones(new_tracker, scene, sprite, lag):
    street, tracker, times_s = scene(sprite(20, 20, (90, 0))), new_tracker(), np.arange(FRAMES) / 30
    for index, time_s in enumerate(times_s):
        (last,) = tracker.update(street.image(time_s), time_s)
        if index % 4 == lag:
            tracker.add_detections(times_s[index - lag], street.detections(times_s[index - lag]))
    np.testing.assert_array_equal(last.boxes, street.feed(new_tracker(), times_s, every=4)[-1].boxes)
    assert len(last) == 1


def test_late_detections_of_every_frame_reuse_its_flow_but_for_new_objects(new_tracker, scene, sprite, monkeypatch):
    old, new = sprite(20, 20, (60, 0)), sprite(250, 110, (-60, 0), life_s=(0.95, 9))
    street, tracker, frames, asked = scene(old, new), new_tracker(), [], []
    follow = tracker.observer.follow
    monkeypatch.setattr(
        tracker.observer,
        "follow",
        lambda views, rows: asked.extend([views[0].index] * len(rows)) or follow(views, rows),
    )
    for index in range(24):
        frames += tracker.update(street.image(index / 10), index / 10)
        if index >= 4:
            tracker.add_detections((index - 4) / 10, street.detections((index - 4) / 10))
    assert old.ids(frames[5:]) == [1] * 19 and new.ids(frames[16:]) == [2] * 8
    assert [asked.count(index) for index in (16, 17, 18)] == [4, 4, 4]  # each as the present frame, and as a keyframe


def test_late_detections_at_a_steady_rate_leave_the_state_that_punctual_ones_do(new_tracker, scene, sprite):
    street, tracker = scene(sprite(20, 20, (60, 0)), sprite(250, 110, (-60, 0))), new_tracker()
    for index in range(16):
        tracker.update(street.image(index / 10), index / 10)
        if index >= 5 and (index - 5) % 2 == 0:
            tracker.add_detections((index - 5) / 10, street.detections((index - 5) / 10))
    for index in (12, 14):
        tracker.add_detections(index / 10, street.detections(index / 10))
    (last,) = tracker.update(street.image(1.6), 1.6, street.detections(1.6))
    np.testing.assert_array_equal(last.boxes, street.feed(new_tracker(), np.arange(17) / 10, every=2)[-1].boxes)
    assert len(last) == 2


def test_looking_ahead_starts_the_next_frame_early_and_changes_no_track(with_detector, scene, sprite):
    street, answers = scene(sprite(20, 20), sprite(200, 100)), []
    images = [street.image(index / 10) for index in range(8)]
    for ahead in (False, True):
        tracker = with_detector(lambda index: street.detections(index / 10))
        for index, image in enumerate(images[:-1]):
            if ahead:
                tracker.look_ahead(images[index + 1], index + 1)
            answers += tracker.update(image, index / 10)
        assert tracker.observer.read == list(range(7 + ahead))
    np.testing.assert_equal([vars(each) for each in answers[:7]], [vars(each) for each in answers[7:]])
