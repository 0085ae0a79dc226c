"""A node in a process of its own, with this process as its cameras. Needs Jazzy or later, for the time of receipt."""

import os
import signal
import subprocess
import tempfile
import time
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import psutil
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Quaternion, TransformStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray

from oftrack_model.io.messages import stamp_ns

PROFILE = Path(__file__).parents[1] / "config/fastdds_large_images.xml"
PATIENCE_S = 120
DEPTH = 8  # a section


def image_message(pixels: np.ndarray) -> Image:
    height, width = pixels.shape[:2]
    return Image(height=height, width=width, step=3 * width, encoding="bgr8", data=array("B", pixels.tobytes()))


def serialised(message: Any, stamp_s: float) -> bytes:
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(round(stamp_s * 1e9), 10**9)
    return serialize_message(message)


def _stamp_ns(message: bytes) -> int:
    return stamp_ns(deserialize_message(message[:1024], Header))  # which every message here starts with


class Rig:
    """Cameras for a running node, and its answers. They stay serialised, so that reading them takes no core from it."""

    def __init__(self, process: subprocess.Popen, cameras: Sequence[str], kind: type) -> None:
        self.process, self._node, self._executor = process, rclpy.create_node("cameras"), SingleThreadedExecutor()
        self._executor.add_node(self._node)
        advertise = self._node.create_publisher
        self._images = {name: advertise(kind, f"{name}/image", DEPTH) for name in cameras}
        self.detections = {name: advertise(Detection2DArray, f"{name}/detections", 2 * DEPTH) for name in cameras}
        self._sent: dict[tuple[str, int], int] = {}
        self.latencies_ms: list[float] = []
        self.answers: list[bytes] = []
        self.heard: set[str] = set()  # of the topics listened to
        self.hurried: dict[str, int] = {}  # by camera, the frames that were answered without the detector
        self._node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, DEPTH)
        for name in cameras:
            on_tracks = partial(self._on_tracks, name)
            self._node.create_subscription(Detection2DArray, f"{name}/tracks", on_tracks, 100, raw=True)

    def publish(self, camera: str, image: bytes) -> None:
        self._sent[camera, _stamp_ns(image)] = time.time_ns()
        self._images[camera].publish(image)

    def calibrate(self, camera: str, info: CameraInfo) -> None:
        publisher = self._node.create_publisher(CameraInfo, f"{camera}/camera_info", 1)
        if not self.spin(PATIENCE_S, lambda: publisher.get_subscription_count() > 0):
            raise SystemExit("the node does not subscribe to CameraInfo")
        self.spin(0.3)  # for its side of the discovery
        publisher.publish(info)

    def stand_still(self, frame_id: str) -> None:
        """Fix a level camera 1.65 m above `base_link`, and that in `odom`."""
        base, camera = TransformStamped(child_frame_id="base_link"), TransformStamped(child_frame_id=frame_id)
        base.header.frame_id, camera.header.frame_id, camera.transform.translation.z = "odom", "base_link", 1.65
        camera.transform.rotation = Quaternion(x=-0.5, y=0.5, z=-0.5, w=0.5)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._node.create_publisher(TFMessage, "/tf_static", latched).publish(TFMessage(transforms=[base, camera]))

    def listen(self, topic: str, kind: type) -> None:
        """The node computes most outputs only for a subscriber."""
        self._node.create_subscription(kind, topic, lambda _: self.heard.add(topic), DEPTH, raw=True)

    def send(self, camera: str, image: Image, stamp_s: float) -> None:
        self.publish(camera, serialised(image, stamp_s))

    def ask(self, camera: str, image: Image, stamp_s: float) -> None:
        """Send an image and wait for its answer."""
        self.send(camera, image, stamp_s)
        self.await_answers(len(self.answers) + 1)

    def spin(self, seconds: float, until: Callable[[], bool] = lambda: False) -> bool:
        end = time.perf_counter() + seconds
        while not until() and (left_s := end - time.perf_counter()) > 0:
            self._executor.spin_once(timeout_sec=min(left_s, 0.2))
            if self.process.poll() is not None:
                raise SystemExit("the node has exited")
        return until()

    def await_node(self) -> None:
        """It subscribes once it has compiled."""
        if not self.spin(PATIENCE_S, lambda: all(each.get_subscription_count() for each in self._images.values())):
            raise SystemExit("the node does not subscribe")
        self.spin(0.3)  # for its side of the discovery

    def await_answers(self, count: int) -> None:
        if not self.spin(PATIENCE_S, lambda: len(self.answers) >= count):
            raise SystemExit(f"the node has answered {len(self.answers)} of {count} frames")

    def mean_tracks(self) -> float:
        return fmean(len(deserialize_message(each, Detection2DArray).detections) for each in self.answers)

    def cpu_s(self) -> float:
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            self.hurried[status.name] = sum(int(each.value) for each in status.values if each.key == "frames hurried")

    def _on_tracks(self, camera: str, message: bytes, info: dict[str, int]) -> None:
        if sent_ns := self._sent.pop((camera, _stamp_ns(message)), None):  # frames may share a stamp
            self.latencies_ms.append((info["received_timestamp"] - sent_ns) / 1e6)
        self.answers.append(message)


@contextmanager
def started(cameras: Sequence[str], first: Image, settings: Sequence[str], kind: type = Image) -> Iterator[Rig]:
    """A node that has compiled for the size of `first`. Each of `settings` is NAME:=VALUE."""
    parameters = [f"cameras:={','.join(cameras)}", f"image_size:={first.width},{first.height}", *settings]
    flags = [part for each in parameters for part in ("-p", each)]
    process = subprocess.Popen(["tracker_node", "--ros-args", "--log-level", "error", *flags])
    rig = Rig(process, cameras, kind)
    try:
        rig.await_node()
        yield rig
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()
        rig.close()


@contextmanager
def connected(stock_dds: bool = False) -> Iterator[None]:
    """ROS on loopback, with the profile for large images unless `stock_dds`."""
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as profile:
        if not stock_dds:
            loopback = "<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"
            print(PROFILE.read_text().replace("UDPv4</type>", f"UDPv4</type>{loopback}"), file=profile, flush=True)
            os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = profile.name
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        yield
        rclpy.shutdown()
