from dataclasses import replace

import cv2
import numpy as np
import pytest

from oftrack_model import Detections, Tracker
from oftrack_model.boxes import iou
from oftrack_model.detectors.classes import are_unhanded
from oftrack_model.detectors.layout import Layout
from oftrack_model.detectors.letterbox import Intake
from oftrack_model.formats import read_labels
from oftrack_model.perception.fovea import Fovea
from oftrack_model.perception.observer import Observer

LAYOUT = Layout.fit(1080, 1920, 480_000, Intake(), True)


@pytest.fixture(scope="module")
def perception(perceive):
    return perceive(input_pixels=480_000, fovea=True, classes=("person", "car"))


def looks(found, keyframes=20):
    fovea, windows = Fovea(LAYOUT, True), []
    for _ in range(keyframes):
        windows.append(LAYOUT.box(fovea.aim()))
        fovea.learn(found)
    return np.array(windows)


def test_with_nothing_in_view_it_sweeps_the_middle_rows():
    windows = looks(Detections.empty(), 6)
    assert windows[:, 0].min() < 100 and windows[:, 2].max() > 1820
    assert (windows[:, 1] < 400).all() and (windows[:, 3] > 680).all()


def test_it_prefers_small_objects_to_large_ones():
    boxes = [[1700, 100, 1720, 150], [1760, 110, 1780, 160], [100, 600, 400, 1000], [300, 600, 600, 1000]]
    windows = looks(Detections(boxes, [0.4, 0.4, 0.9, 0.9], [0] * 4))[1:]
    assert ((windows[:, :2] < (1700, 100)) & (windows[:, 2:] > (1780, 160))).all(axis=1).all()


def test_keyframes_see_a_still_object_in_four_ways_but_handed_classes_are_never_mirrored():
    found = Detections([[900, 500, 920, 550]] * 9, [0.9] * 9, [0] * 9)
    for names, mirrored in ((("Pedestrian", "N/A", "car"), 2), (("car", "left arrow"), 0)):
        fovea, aims = Fovea(LAYOUT, are_unhanded(names)), []
        for _ in range(4):
            fovea.learn(found)
            aims.append(fovea.aim())
        assert len({aim[:2] for aim in aims}) == 4 and sum(aim.mirrored for aim in aims) == mirrored


def test_it_finds_far_people_that_the_same_pixels_miss_when_spread_evenly(perception, perceive, people, detect):
    image = np.full((1080, 1920, 3), 128, np.uint8)
    image[480:570, 1600:1720] = cv2.resize(people, (120, 90), interpolation=cv2.INTER_AREA)
    observer = Observer(perception, replace(perception.settings, min_score=0.5))
    counts = [len(observer.detect(view := observer.take(image, index))) for index in range(5)]
    left, top, right, bottom = observer.window(view)
    assert left < 1600 and top < 480 and right > 1720 and bottom > 570
    assert counts[-1] >= len(detect(perceive(input_pixels=288_000, min_score=0.5), image)) + 2
    other = Observer(perception, perception.settings)
    other.detect(view := other.take(image, 0))
    assert other.window(view)[2] < 1600  # each camera steers its own


@pytest.mark.parametrize(("rate_hz", "every", "doubled"), [(30, 0, True), (30, 3, False), (10, 0, False)])
def test_sparse_automatic_keyframes_get_the_doubled_canvas_and_compile_nothing(
    perceive, people, monkeypatch, rate_hz, every, doubled
):
    image, chosen = cv2.resize(people, (1280, 720)), {"classes": ("person",), "detect_every": every, "fovea": True}
    tracker = Tracker(perception := perceive(input_pixels=480_000, **chosen), **chosen)
    perception.warm_up(720, 1280, tracker.settings)
    monkeypatch.setattr(perception.backend, "compile", None)
    frames = [tracker.update(image, n / rate_hz + n % 2 * 0.004)[0] for n in range(10)]
    first, *later = [
        (frame.fovea[3] - frame.fovea[1], frame.fovea[2] - frame.fovea[0]) for frame in frames if frame.fovea
    ]
    sizes = [perception.detector.layout(720, 1280, True, each).window.source for each in (False, True)]
    assert sizes[0] != sizes[1] and first == sizes[0] and set(later) == {sizes[doubled]} and len(frames[-1])


@pytest.mark.parametrize("size", [(640, 480), (1280, 720)])
def test_a_car_that_fills_the_image_is_found(perception, data, detect, size):
    labels = read_labels(data / "train/kitti/label_02/0000.txt")
    cars = labels[(labels.class_names == "car") & ~labels.unscored]
    row = (cars.boxes[:, 3] - cars.boxes[:, 1]).argmax()
    image = cv2.imread(str(sorted((data / "train/kitti/image_02/0000").iterdir())[cars.frames[row]]))
    box = cars.boxes[row]
    zoom = 0.9 * min(size / (box[2:] - box[:2]))
    shift = np.divide(size, 2) - zoom * (box[:2] + box[2:]) / 2
    found = detect(perception, cv2.warpAffine(image, np.c_[zoom * np.eye(2), shift], size, flags=cv2.INTER_CUBIC))
    assert iou(box * zoom + np.tile(shift, 2), found.boxes[found.scores > 0.4]).max() > 0.6
