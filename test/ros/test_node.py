"""The node from end to end: real frames, the life cycle, and failures."""

import json
import signal
import subprocess
from functools import partial

import cv2
import onnx
import psutil
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2DArray, LabelInfo

from oftrack_model.io.messages import read_boxes, stamp_s

NO_TORCH = "import sys; sys.modules['torch'] = None"
FAILING_ON_THE_FOURTH_FRAME = """
from oftrack_model.perception.perception import Perception
take = Perception.take
def failing(self, image, index, *more):
    if index == 3:
        raise RuntimeError("the GPU fell off the bus")
    return take(self, image, index, *more)
Perception.take = failing
"""


def ids(message):
    return [int(detection.id) for detection in message.detections]


def test_with_defaults_the_tracks_are_those_of_the_command(start, scene, kitti, yolox_nano, tmp_path):
    rig = start(prelude=NO_TORCH)
    (tmp_path / "frames").mkdir()
    for number, image in enumerate(kitti):
        cv2.imwrite(str(tmp_path / "frames" / f"{number}.bmp"), image)
    out = tmp_path / "tracks.jsonl"
    subprocess.run(["oftrack", "track", tmp_path / "frames", "--fps", "10", "--out", out], check=True)
    expected = [json.loads(line)["tracks"] for line in out.read_text().splitlines()]

    images = [scene.message(image[..., ::-1], 1.7e9 + number / 10, "rgb8") for number, image in enumerate(kitti)]
    answers = rig.track(*rig.camera(), images)

    assert [answer.header for answer in answers] == [image.header for image in images]
    assert len(set(ids(answers[5])) & set(ids(answers[15]))) >= 2
    for answer, tracks in zip(answers, expected, strict=True):
        _, boxes, scores, names = read_boxes(answer)
        assert rig.ids(answer) == [track["id"] for track in tracks]
        assert names == [track["class"] for track in tracks]
        assert boxes.ravel() == pytest.approx([value for track in tracks for value in track["box"]], abs=0.05)
        assert scores == pytest.approx([track["score"] for track in tracks], abs=2e-3)
        assert all(detection.header == answer.header for detection in answer.detections)


def test_the_paper_preset_answers_by_sections_and_flushes_when_the_camera_stops(start, scene, kitti, yolox_nano):
    rig = start(preset="paper", queue_size=20, timeout_s=1, input_pixels=200_000, backend="onnxruntime")
    publisher, tracks = rig.camera()
    images = [scene.message(image, 5 + number / 10) for number, image in enumerate(kitti[:11])]
    for image in images:
        publisher.publish(image)
    rig.until(lambda: len(tracks) == len(images))
    assert [answer.header for answer in tracks] == [image.header for image in images]
    assert set(ids(tracks[2])) & set(ids(tracks[-1]))


def test_a_detectors_own_class_names_reach_the_output(start, scene, kitti, yolox_nano, tmp_path):
    names = [f"thing {number}" for number in range(80)]
    names[2] = "forklift"  # where COCO has the car
    model = onnx.load(yolox_nano)
    onnx.helper.set_model_props(model, {"class_names": json.dumps(names)})
    onnx.save(model, tmp_path / "own.onnx")
    rig = start(detector=tmp_path / "own.onnx", classes="forklift", input_pixels=200_000, backend="onnxruntime")
    labels = rig.listen(LabelInfo, "label_info", QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL))
    answers = rig.track(
        *rig.camera(), [scene.message(image, 5 + number / 10) for number, image in enumerate(kitti[:4])]
    )
    assert set(read_boxes(answers[-1])[3]) == {"forklift"}
    assert [each.class_name for each in rig.until(lambda: labels)[0].class_map] == names


def test_it_waits_for_its_manager_and_never_reuses_an_id(start_on_scene, scene):
    rig = start_on_scene(autostart=False)
    assert rig.sync() == "unconfigured"
    assert not rig.change("activate")
    assert rig.change("configure")
    assert rig.change("activate")
    assert not rig.change("activate")
    publisher, tracks = rig.camera()
    seen = ids(rig.track(publisher, tracks, scene.frames(4))[-1])

    assert rig.call(Trigger, "reset").success
    seen += ids(rig.track(publisher, tracks, scene.frames(4))[-1])

    for transition in ("deactivate", "cleanup", "configure", "activate"):
        assert rig.change(transition)
    rig.until(
        lambda: stamp_s(tracks[-1].header) > 1000.85 and ids(tracks[-1]), lambda: publisher.publish(scene.frame())
    )
    seen += ids(tracks[-1])
    assert rig.change("active_shutdown")
    assert rig.exit_status(signal.SIGTERM) == 0

    again = start_on_scene()
    seen += ids(again.track(*again.camera(), scene.frames(4))[-1])
    assert len(seen) == 4
    assert seen == sorted(set(seen)) == [int(float(each)) for each in seen]


def test_the_life_cycle_leaks_neither_threads_nor_memory(start, scene, kitti, yolox_nano):
    rig = start(autostart=False, backend="onnxruntime", threads=2)
    process, used = psutil.Process(rig.process.pid), []
    publisher, tracks = rig.node.create_publisher(Image, "image", 1), rig.listen(Detection2DArray, "tracks")
    for cycle in range(6):
        assert rig.change("configure") and rig.change("activate")
        image = scene.message(kitti[cycle], 1 + cycle)  # which compiles the networks on the camera's new thread
        rig.until(
            lambda image=image: tracks and tracks[-1].header == image.header, partial(publisher.publish, image), 0.3
        )
        assert rig.change("deactivate") and rig.change("cleanup")
        used.append((process.num_threads(), process.memory_info().rss / 1e6))
    (threads, memory_mb), (last_threads, last_memory_mb) = used[1], used[-1]
    assert last_threads <= threads
    assert last_memory_mb < memory_mb + 40


def test_it_survives_deactivation_and_interruption_under_load(start_on_scene, scene):
    rig = start_on_scene(detected=range(30_000))
    publisher, tracks = rig.camera()
    rig.node.create_timer(0.004, lambda: publisher.publish(scene.frame()))
    for _ in range(4):
        assert rig.change("deactivate")
        assert rig.sync() == "inactive"
        paused_at_s = stamp_s(scene.frame().header)
        assert rig.change("activate")
        rig.until(lambda paused_at_s=paused_at_s: tracks and stamp_s(tracks[-1].header) > paused_at_s)
    stamps = [stamp_s(answer.header) for answer in tracks]
    assert stamps == sorted(set(stamps))
    rig.process.send_signal(signal.SIGINT)
    assert rig.exit_status(signal.SIGINT) == 0
    assert "Traceback" not in rig.log


def test_failed_inference_is_an_error_and_an_exit_and_never_an_empty_array(start_on_scene, scene):
    rig = start_on_scene(prelude=FAILING_ON_THE_FOURTH_FRAME)
    publisher, tracks = rig.camera()
    rig.track(publisher, tracks, scene.frames(3))
    status = rig.says("fell off the bus", lambda: publisher.publish(scene.frame()))
    assert status.level == 2
    assert rig.exit_status() == 1
    assert len(tracks) == 3
    assert "fell off the bus" in rig.log


def test_a_node_outside_its_virtual_environment_says_so(start):
    rig = start(prelude="import sys; sys.modules['onnx'] = None")
    assert rig.exit_status() == 1
    assert "has no module onnx; " in rig.log
    assert "Traceback" not in rig.log


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"detect_evry": 2}, "did you mean 'detect_every'"),
        ({"classes": "[car"}, "classes:=[car"),
        ({"detector": "absent.onnx"}, "absent.onnx"),
        ({"detector": "external", "mask": "absent.png", "backend": "onnxruntime"}, "absent.png"),
        ({"preset": "jetson", "detector": "external"}, "not installed"),
    ],
)
def test_a_node_that_cannot_work_says_why_and_exits(start, parameters, words):
    rig = start(prelude="import sys; sys.modules['tensorrt'] = sys.modules['tensorrt_rtx'] = None", **parameters)
    assert rig.exit_status() == 1
    assert words in rig.log.lower()
    assert "Traceback" not in rig.log
