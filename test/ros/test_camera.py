"""Several cameras, overload, and the symptoms of a bad camera."""

import signal

import cv2
import numpy as np
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image

from oftrack_model.io.messages import stamp_s

# Frames whose first pixel is white wait until a file exists. Loading a second model is refused.
STALLING = """
import pathlib, time
from oftrack_model import Tracker
from oftrack_model.perception.perception import Perception
update, load = Tracker.update, Perception.__init__
def stalling(self, image, *more):
    while image[0, 0, 0] == 255 and not pathlib.Path({gate!r}).exists():
        print("stalled", flush=True)
        time.sleep(0.05)
    return update(self, image, *more)
def load_once(self, settings, **more):
    Perception.__init__ = None
    load(self, settings, **more)
Tracker.update, Perception.__init__ = stalling, load_once
"""


def test_after_dropping_frames_it_answers_waiting_ones_without_the_detector(start, scene, kitti, yolox_nano, tmp_path):
    rig = start(prelude=STALLING.format(gate=str(gate := tmp_path / "gate")), input_pixels=200_000)
    publisher, tracks = rig.camera()
    kitti = [np.minimum(image, 254) for image in kitti[:9]]
    kitti[4][0, 0] = 255
    images = [scene.message(image, 1 + number / 10) for number, image in enumerate(kitti)]
    rig.track(publisher, tracks, images[:4])
    publisher.publish(images[4])
    rig.until(lambda: "stalled" in rig.log)
    for count, image in enumerate(images[5:], 6):
        publisher.publish(image)
        rig.status(lambda status, count=count: status.values["frames received"] == str(count))
    gate.touch()
    status = rig.status(lambda status: status.values["frames answered"] == "7")
    assert (status.values["frames dropped"], status.values["frames hurried"]) == ("2", "1")
    rig.until(lambda: len(tracks) == 7)
    assert stamp_s(tracks[5].header) == 1.7 and tracks[5].detections


def test_each_camera_has_its_own_tracks_and_mask_and_a_stalled_one_drops_its_oldest(start_on_scene, scene, tmp_path):
    gate, mask = tmp_path / "gate", np.full((scene.HEIGHT, scene.WIDTH), 255, np.uint8)
    mask[:, 100:220] = 0
    cv2.imwrite(str(tmp_path / "bonnet.png"), mask)
    own = {"masked.mask": tmp_path / "bonnet.png", "slow.image_topic": "raw"}
    rig = start_on_scene(prelude=STALLING.format(gate=str(gate)), cameras="front,masked,slow,silent", **own)
    front, masked = rig.camera("front/"), rig.camera("masked/")
    slow_publisher, slow_tracks = rig.camera("slow/", "raw")

    rig.track(slow_publisher, slow_tracks, [scene.frame(0.9)])
    white = scene.pixels()
    white[0, 0] = 255
    slow_publisher.publish(scene.message(white, 1.0))
    rig.until(lambda: "stalled" in rig.log)
    for number in range(1, 10):
        slow_publisher.publish(scene.frame(1 + number / 10))

    [in_front] = rig.track(*front, scene.frames(5))[-1].detections
    assert not any(answer.detections for answer in rig.track(*masked, scene.frames(5)))
    rig.says("no images", camera="silent")
    rig.says("taking long", camera="slow")
    status = rig.status(lambda status: status.values["frames received"] == "11", camera="slow")
    assert (status.values["frames dropped"], len(slow_tracks)) == ("7", 1)

    gate.touch()
    rig.until(lambda: len(slow_tracks) == 4)
    assert [stamp_s(answer.header) for answer in slow_tracks] == [0.9, 1.0, 1.8, 1.9]
    assert rig.ids(slow_tracks[-1]) == [1]
    assert slow_tracks[-1].detections[0].id != in_front.id

    gate.unlink()
    stalls = rig.log.count("stalled")
    slow_publisher.publish(scene.message(white, 2.0))
    rig.until(lambda: rig.log.count("stalled") > stalls)
    assert rig.exit_status(signal.SIGINT) == 0  # though the worker never returns


def test_diagnostics_give_figures_in_simulated_time_and_warn_of_a_bad_camera(start_on_scene, scene):
    rig = start_on_scene(use_sim_time=True, timeout_s=0.5, image_size="[320, 192]")
    clock = rig.publisher(Clock, "/clock")
    publisher, tracks = rig.camera()

    def film(pixels=None):
        clock.publish(Clock(clock=scene.header(20.25).stamp))
        publisher.publish(scene.frame(20) if pixels is None else scene.message(pixels, 20))

    status = rig.status(lambda status: status.level == 0 and status.values["median latency (ms)"] == "250.0", film)
    assert (status.message, status.values["backend"]) == ("tracking", "onnxruntime")
    assert float(status.values["input rate (Hz)"]) > 0
    assert float(status.values["output rate (Hz)"]) > 0
    assert rig.says("frozen", lambda: film(scene.pixels())).level == 1
    status = rig.says("no images")
    rig.until(lambda: len(tracks) == int(rig.statuses["camera"][-1].values["frames answered"]))
    assert status.level == 1
    assert "the images are frozen" in rig.log


def test_a_blind_camera_or_a_mislabelled_encoding_is_an_error_and_no_clear_road(start_on_scene, scene):
    rig = start_on_scene(detected=[10**5], timeout_s=0.3)
    publisher, tracks = rig.camera()
    noise = np.random.default_rng(0)

    def cover():
        pixels = noise.normal(16, 3, scene.pixels().shape).astype(np.uint8)
        publisher.publish(scene.message(pixels, stamp_s(scene.frame().header)))

    def mislabel():
        image = scene.frame()
        image.encoding = "mono8"
        publisher.publish(image)

    assert rig.says("withheld", cover).level == 2
    assert rig.says("mono8", mislabel).level == 2
    assert not tracks
    rig.status(lambda status: status.level < 2, lambda: publisher.publish(scene.frame()))
    assert tracks


def test_two_cameras_on_one_topic_do_not_mix_and_the_second_takes_over(start_on_scene, scene):
    rig = start_on_scene(timeout_s=1.0)
    first, tracks = rig.camera()
    second = rig.publisher(Image, "image")
    rig.sync()
    [before] = rig.ids(rig.track(first, tracks, scene.frames(8))[-1])  # a publisher that is silent does no harm

    def film(*publishers):
        for publisher in publishers:
            image = scene.frame()
            if publisher is second:
                image.header.frame_id = "rear_optical"
            publisher.publish(image)

    status = rig.says("several publishers", lambda: film(first, second))
    assert (status.level, f"{rig.namespace}/probe" in status.message) == (2, True)
    rig.until(lambda: len(tracks) > 12, lambda: film(first, second))
    assert {(each.header.frame_id, *rig.ids(each)) for each in tracks[8:]} == {("camera_optical", before)}
    rig.until(lambda: tracks[-1].header.frame_id == "rear_optical" and tracks[-1].detections, lambda: film(second))
    assert rig.ids(tracks[-1]) == [before + 1]

    twins = [rig.publisher(Image, "image") for _ in range(2)]
    assert rig.says("cannot be told apart", lambda: film(*twins)).level == 2
