"""How the public API takes frames, stamps and detections: their order, their timing, and their faults."""

import gc
from types import FunctionType, ModuleType

import cv2
import numpy as np
import pytest

from oftrack_model import Detections, OFTrackError

in_every_mode = pytest.mark.parametrize("mode", ["stream", "section", "offline"])
at_every_length = pytest.mark.parametrize(
    ("mode", "section"), [(mode, section) for mode in ("stream", "section", "offline") for section in (2, 3, 8, 32)]
)


@pytest.fixture
def street(scene, sprite):
    return scene(sprite(20, 20, (40, 5)), sprite(250, 120, (-30, 0)))


def same(frames, others, but=()):
    tables = ([{k: v for k, v in vars(frame).items() if k not in but} for frame in each] for each in (frames, others))
    np.testing.assert_equal(*tables)


@at_every_length
def test_each_frame_is_answered_once_in_order_and_in_time(new_tracker, street, mode, section):
    tracker, frames = new_tracker(mode=mode, section=section), []
    delay = {"stream": 0, "section": section - 1, "offline": np.inf}[mode]
    stamps = np.arange(2 * section + 1) / 30
    for count, stamp in enumerate(stamps, 1):
        frames += street.feed(tracker, [stamp])
        assert count - delay <= len(frames) <= count
    frames += tracker.flush()
    assert [(frame.index, frame.stamp) for frame in frames] == list(enumerate(stamps))
    assert all(frame.ids.tolist() == [1, 2] for frame in frames) and tracker.flush() == []


@at_every_length
def test_no_frame_is_lost_to_flushes_resets_stamp_jumps_or_new_sizes(new_tracker, street, mode, section):
    tracker, random, frames, given = new_tracker(mode=mode, section=section), np.random.default_rng(section), [], []
    events = random.permutation(["flush", "reset", "back", "ahead", "repeat", "size"] * 2 + ["frame"] * 18)
    stamp, height = 1000.0, 192
    for count, event in enumerate(["flush", "reset", *events]):
        if event == "flush":
            frames += tracker.flush()
            assert len(frames) == len(given)
        elif event == "reset":
            tracker.reset()
        stamp += {"back": -100, "ahead": 300, "repeat": 0}.get(event, 0.1)
        height = 352 - height if event == "size" else height
        frames += tracker.update(
            street.image(count / 10)[:height], stamp, street.detections(count / 10), index=3 * count
        )
        given.append((3 * count, stamp))
    frames += tracker.flush()
    assert [(frame.index, frame.stamp) for frame in frames] == given
    assert all(len(set(frame.ids)) == len(frame) >= 2 for frame in frames)


@in_every_mode
@pytest.mark.parametrize("event", ["flush", "reset", "back", "ahead", "size"])
def test_tracks_outlive_a_flush_but_not_a_break_in_the_stream(new_tracker, street, mode, event):
    tracker = new_tracker(mode=mode)
    frames = street.feed(tracker, np.arange(5) / 10)
    if event == "flush":
        frames += tracker.flush()
    elif event == "reset":
        tracker.reset()
    for time_s in np.arange(5, 9) / 10:
        image, stamp = street.image(time_s), time_s + {"back": -50, "ahead": 600}.get(event, 0)
        frames += tracker.update(image[:160] if event == "size" else image, stamp, street.detections(time_s))
    later = [1, 2] if event == "flush" else [3, 4]
    assert [frame.ids.tolist() for frame in frames + tracker.flush()] == [[1, 2]] * 5 + [later] * 4


@pytest.mark.parametrize("mode", ["stream", "section"])
@pytest.mark.parametrize("stamp", [None, 0.0, 7.5, np.nan])
def test_unusable_stamps_give_way_to_the_nominal_rate(new_tracker, street, mode, stamp):
    tracker, frames = new_tracker(mode=mode, fps=10), []
    for time_s in np.arange(10) / 10:
        frames += tracker.update(street.image(time_s), stamp, street.detections(time_s))
    same(frames + tracker.flush(), street.play(new_tracker(mode=mode, fps=10), 10), but=["stamp"])


@in_every_mode
@pytest.mark.parametrize("rate_hz", [10, 30])
def test_results_depend_on_neither_the_clocks_origin_nor_the_nominal_rate(new_tracker, scene, sprite, mode, rate_hz):
    street = scene(sprite(20, 20, hidden_s=(0.2, 0.6)), sprite(250, 120, (-30, 0), life_s=(0.1, 0.4)))
    tracker, frames = new_tracker(mode=mode, hold_s=0.2, fps=7), []
    for time_s in np.arange(24) / rate_hz:
        frames += tracker.update(street.image(time_s), 1_798_761_600.123 + time_s, street.detections(time_s))
    same(frames + tracker.flush(), street.play(new_tracker(mode=mode, hold_s=0.2), 24, rate_hz), but=["stamp"])


@in_every_mode
def test_the_caller_may_reuse_its_buffers_and_change_what_it_gets(new_tracker, street, mode):
    tracker, image, found, frames = new_tracker(mode=mode), street.image(0), street.detections(0), []
    for time_s in np.arange(10) / 10:
        image[:], found.boxes[:] = street.image(time_s), street.detections(time_s).boxes
        for frame in tracker.update(image, time_s, found):
            frames.append(frame[np.arange(len(frame))])
            for column in frame.columns().values():
                column[:] = 0
    same(frames + tracker.flush(), street.play(new_tracker(mode=mode), 10))


@pytest.mark.parametrize("lag", [1, 4])
def test_late_detections_are_carried_to_the_present(new_tracker, street, lag):
    tracker, frames = new_tracker(), []
    for count in range(16):
        frames += tracker.update(street.image(count / 10), count / 10)
        if count >= lag and (count - lag) % 3 == 0:
            tracker.add_detections((count - lag) / 10, street.detections((count - lag) / 10))
    assert [len(frame) for frame in frames[: lag + 1]] == [0] * (lag + 1)
    for number, car in enumerate(street.sprites, 1):
        assert car.ids(frames[lag + 1 :]) == [number] * (15 - lag)
    assert tracker.next_id == 3


@in_every_mode
@pytest.mark.parametrize("lead", [0, 3])
def test_early_detections_wait_for_their_frame(new_tracker, street, mode, lead):
    tracker, frames = new_tracker(mode=mode), []
    tracker.add_detections(500.0, Detections.empty())  # left over from a bag's last lap
    for count in range(-lead, 10):
        tracker.add_detections((count + lead) / 10, street.detections((count + lead) / 10))
        frames += tracker.update(street.image(count / 10), count / 10) if count >= 0 else []
    same(frames + tracker.flush(), street.play(new_tracker(mode=mode), 10))


@pytest.mark.parametrize("mode", ["section", "offline"])
@pytest.mark.parametrize(("section", "every", "lag"), [(8, 1, 0), (8, 7, 0), (8, 3, 2), (2, 1, 0), (2, 1, 2)])
def test_sections_take_detections_that_follow_their_frame(new_tracker, street, mode, section, every, lag):
    tracker, frames = new_tracker(mode=mode, section=section, max_lost_s=1), []
    for count in range(32):
        frames += tracker.update(street.image(count / 10), count / 10)
        if count >= lag and (count - lag) % every == 0:
            tracker.add_detections((count - lag) / 10, street.detections((count - lag) / 10))
    frames = (frames + tracker.flush())[lag + 1 :]
    assert [car.ids(frames) for car in street.sprites] == [[1] * len(frames), [2] * len(frames)]
    assert frames[-1].undetected_s.max() < (every + lag + 0.5) / 10


@pytest.mark.parametrize("mode", ["section", "offline"])
@pytest.mark.parametrize("order", [(4, 5, 6, 7), (4, 7), (7, 4)])
def test_sections_track_several_late_sets_in_one_pass_and_drop_older_ones(new_tracker, street, mode, order):
    tracker = new_tracker(mode=mode)
    for count in range(8):
        tracker.update(street.image(count / 30), count / 30, street.detections(count / 30) if count < 4 else None)
    for count in order:
        tracker.add_detections(count / 30, street.detections(count / 30))
    tracker.configure(show_score=0.4)
    last = tracker.flush()[-1]
    assert tracker.detections_taken == 4 + (1 if order == (7, 4) else len(order))
    assert last.index == 7 and last.ids.tolist() == [1, 2] and not last.undetected_s.any()


def test_detections_that_are_too_old_are_dropped(new_tracker, street):
    tracker = new_tracker()
    street.play(tracker, 4)
    tracker.add_detections(-30.0, Detections([[150, 60, 200, 100]], [0.9], [0]))
    assert tracker.update(street.image(0.4), 0.4)[0].ids.tolist() == [1, 2]


@in_every_mode
def test_unsound_boxes_change_nothing(new_tracker, street, mode):
    boxes = [[np.nan] * 4, [0, 0, np.inf, 9], [50, 50, 50, 90], [90, 90, 60, 60], [900, 0, 990, 50], [-90, -90, -1, -1]]
    unsound = Detections([*boxes, [150, 60, 200, 100]], [0.9] * 6 + [np.nan], [2] * 7)
    tracker, frames = new_tracker(mode=mode), []
    for time_s in np.arange(10) / 10:
        frames += tracker.update(street.image(time_s), time_s, street.detections(time_s) + unsound)
    same(frames + tracker.flush(), street.play(new_tracker(mode=mode), 10))


@in_every_mode
def test_an_object_that_leaves_the_frame_is_cut_to_it_and_ends(new_tracker, scene, sprite, mode):
    frames = scene(sprite(290, -5, (100, 0))).play(new_tracker(mode=mode), 16)
    boxes = np.concatenate([frame.boxes for frame in frames])
    assert len(boxes) >= 7 and (boxes >= 0).all() and boxes[:, 2].max() <= 384 and not any(map(len, frames[13:]))


@in_every_mode
@pytest.mark.parametrize("picture", ["black", "white", "noise"])
@pytest.mark.parametrize("rate_hz", [5, 30])
def test_outside_detections_are_tracked_where_the_image_shows_nothing(new_tracker, street, mode, picture, rate_hz):
    tracker, random, frames = new_tracker(mode=mode), np.random.default_rng(0), []
    levels = {"black": (0, 1), "white": (255, 256), "noise": (0, 256)}[picture]
    for time_s in np.arange(16) / rate_hz:
        frames += tracker.update(random.integers(*levels, (192, 384, 3), np.uint8), time_s, street.detections(time_s))
    frames += tracker.flush()
    assert [car.ids(frames) for car in street.sprites] == [[1] * 16, [2] * 16] and tracker.next_id == 3


def test_boxes_are_in_the_pixels_of_a_frame_of_any_size(new_tracker, street):
    tracker, factors = new_tracker(), np.tile([1001 / 384, 499 / 192], 2)
    for count in range(6):
        found = street.detections(count / 10)
        found.boxes *= factors
        image = cv2.resize(street.image(count / 10), (1001, 499))
        (frame,) = tracker.update(image, count / 10, None if count % 3 else found)
        np.testing.assert_allclose(frame.boxes, found.boxes, atol=12)


@pytest.mark.parametrize(
    "image", [None, np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), np.zeros((0, 9, 3), np.uint8), "wrong class"]
)
def test_a_refused_call_leaves_the_tracks_as_they_were(new_tracker, street, image):
    tracker = new_tracker()
    frames = street.feed(tracker, [0.0, 0.1])
    with pytest.raises(OFTrackError, match=r"uint8 BGR array|class id 80"):
        tracker.update(street.image(0) if isinstance(image, str) else image, 9.0, Detections([[0, 0, 9, 9]], [1], [80]))
    same(frames + street.feed(tracker, [0.2, 0.3]), street.play(new_tracker(), 4))


def held(tracker):
    """How many objects and array bytes a tracker holds, apart from its model."""
    found, queue = {id(tracker.perception): None}, [tracker]
    while queue:
        each = queue.pop()
        if isinstance(each, int):  # Python shares the small ones, so each use counts
            found[-len(found)] = each
        elif id(each) not in found and not isinstance(each, type | ModuleType | FunctionType):
            found[id(each)] = each
            queue += [each.base] if isinstance(each, np.ndarray) else gc.get_referents(each)
    return np.array([len(found), sum(each.nbytes for each in found.values() if isinstance(each, np.ndarray))])


@pytest.mark.parametrize("mode", ["stream", "section"])
@pytest.mark.parametrize("detector", ["busy", "silent", "on another clock"])
def test_memory_does_not_grow_with_the_stream(new_tracker, scene, sprite, mode, detector):
    tracker, sizes = new_tracker(mode=mode, max_lost_s=1), []
    street = scene(*(sprite(20 + 90 * n, 10 + 40 * n, (5, 0), life_s=(0.7 * n, 0.7 * n + 0.6)) for n in range(4)))
    for count in range(168):
        time_s = count % 14 / 5
        tracker.update(street.image(time_s), count / 5, street.detections(time_s) if detector == "busy" else None)
        if detector == "on another clock":
            tracker.add_detections(1e9 + count / 5, street.detections(0))
        sizes.append(held(tracker))
    assert detector != "busy" or tracker.next_id > 12  # tracks came and went in each of the 12 laps
    assert (np.max(sizes[-28:], axis=0) <= 1.03 * np.max(sizes[42:70], axis=0)).all()


def _still_scene(tracker, detections, count=5):
    image = np.random.default_rng(0).integers(0, 256, (96, 160, 3), np.uint8)
    return [tracker.update(image, index / 10, detections)[0] for index in range(count)][-1]


@pytest.mark.parametrize(
    ("boxes", "scores", "class_ids"),
    [
        pytest.param([[10, 5, 150, 85], [30, 55, 80, 84]], [0.9, 0.65], [5, 2], id="a car in front of a bus"),
        pytest.param([[10, 5, 50, 85], [20, 45, 40, 85]], [0.9, 0.85], [0, 0], id="a child in front of an adult"),
        pytest.param([[10, 5, 50, 85], [22, 5, 62, 85]], [0.9, 0.9], [0, 0], id="two people side by side"),
    ],
)
def test_overlapping_objects_each_get_a_track(new_tracker, boxes, scores, class_ids):
    assert _still_scene(new_tracker(), Detections(boxes, scores, class_ids)).ids.tolist() == [1, 2]


def test_an_oversized_frame_is_refused_before_it_joins_a_section(new_tracker):
    tracker, image = new_tracker(mode="section"), np.zeros((96, 160, 3), np.uint8)
    tracker.update(image, 0.0)
    with pytest.raises(OFTrackError, match="sides"):
        tracker.update(np.zeros((1, 20_000, 3), np.uint8), 0.1)
    assert [frame.index for frame in tracker.flush()] == [0]


def test_arguments_of_the_wrong_kind_are_named(new_tracker):
    tracker, image = new_tracker(), np.zeros((96, 160, 3), np.uint8)
    with pytest.raises(OFTrackError, match="Detections"):
        tracker.update(image, 0.0, np.zeros((1, 6)))
    with pytest.raises(OFTrackError, match="stamp"):
        tracker.update(image, Detections.empty())
    with pytest.raises(OFTrackError, match="class id 99"):
        tracker.add_detections(5.0, Detections([[1, 1, 9, 9]], [1], [99]))


def test_detections_that_match_no_frame_are_not_counted_as_taken(new_tracker):
    tracker, image = new_tracker(), np.zeros((96, 160, 3), np.uint8)
    tracker.update(image, 100.0)
    tracker.add_detections(0.0, Detections.empty())
    assert tracker.detections_taken == 0
    tracker.add_detections(100.0, Detections.empty())
    assert tracker.detections_taken == 1


def test_an_object_that_leaves_through_the_side_is_not_held(new_tracker):
    tracker, image = new_tracker(hold_s=0.5, flow=False), np.zeros((96, 160, 3), np.uint8)
    for index in range(8):
        left = 50 + 8 * index
        (frame,) = tracker.update(image, index / 10, Detections([[left, 20, min(left + 70, 160), 70]], [0.9], [2]))
    assert frame.ids.tolist() == [1]
    assert len(tracker.update(image, 0.8, Detections.empty())[0]) == 0
