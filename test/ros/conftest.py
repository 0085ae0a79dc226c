"""The node runs in a process of its own, and the tests talk to it over DDS. Run them through scripts/with-ros."""

import itertools
import os
import signal
import subprocess
import sys
import time
from array import array
from collections import defaultdict
from contextlib import ExitStack
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from oftrack_model import Detections
from oftrack_model.formats import mot
from oftrack_model.io.sources import open_source

PATIENCE_S = 60  # only a failing test waits this long
QUICK = {"backend": "onnxruntime", "threads": 1, "input_pixels": 320 * 192}
NAMESPACES = (f"/test_{os.getpid()}_{number}" for number in itertools.count())


class Rig:
    """A running tracker_node, and a node of the test's own in the same namespace."""

    def __init__(self, log, parameters, arguments, prelude):
        self.namespace, self.parameters, self._log = next(NAMESPACES), parameters, log
        self.node = rclpy.create_node("probe", namespace=self.namespace, start_parameter_services=False)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.statuses = defaultdict(list)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 100)
        command = ["tracker_node"]
        if prelude:
            command = [sys.executable, "-c", f"{prelude}\nfrom oftrack_ros.main import main\nraise SystemExit(main())"]
        command += ["--ros-args", "-r", f"__ns:={self.namespace}", *arguments]
        command += [part for name, value in parameters.items() for part in ("-p", f"{name}:={value}")]
        checked = os.environ | {"ROS_PYTHON_CHECK_FIELDS": "1"}  # Humble always checks the values put in a message
        with log.open("w") as output:
            self.process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT, env=checked)

    @property
    def log(self):
        return self._log.read_text()

    def until(self, condition, meanwhile=None, period_s=0.05):
        """Spin until `condition()` is true, and return it; `meanwhile` is called regularly."""
        deadline, due = time.monotonic() + PATIENCE_S, 0
        gone_at = float("inf")
        while not (result := condition()):
            now = time.monotonic()
            if self.process.poll() is not None:
                gone_at = min(gone_at, now)
            assert now < min(deadline, gone_at + 5), f"status {self.process.poll()}, and the node's log:\n{self.log}"
            if meanwhile and now >= due:
                meanwhile()
                due = time.monotonic() + period_s
            self._executor.spin_once(timeout_sec=0.01)
        return result

    def pause(self, seconds):
        """For a message on one topic to get ahead of the next one on another."""
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def listen(self, kind, topic, qos=100):
        """The list that the topic's messages are appended to."""
        received = []
        self.node.create_subscription(kind, topic, received.append, qos)
        return received

    def publisher(self, kind, topic, qos=100):
        """A publisher that the node has subscribed to."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(publisher.get_subscription_count)
        return publisher

    def camera(self, prefix="", image="image", kind=Image, qos=100):
        """A publisher of images and the list of tracks, connected in both directions."""
        tracks = self.listen(Detection2DArray, f"{prefix}tracks")
        publisher = self.publisher(kind, prefix + image, qos)
        self.sync()
        return publisher, tracks

    def track(self, publisher, tracks, images):
        """Send each image once the last is answered, so that none is dropped; returns the answers."""
        first = len(tracks)
        for count, image in enumerate(images, first + 1):
            publisher.publish(image)
            self.until(lambda count=count: len(tracks) >= count)
        return tracks[first:]

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, f"tracker_node/{name}")
        self.until(client.service_is_ready)
        futures = []
        # rmw_fastrtps drops an answer if it has not discovered the client in time. All our requests can be repeated.
        self.until(
            lambda: any(future.done() for future in futures),
            lambda: futures.append(client.call_async(kind.Request(**fields))),
            period_s=5 if kind is not ChangeState else 30,
        )
        self.node.destroy_client(client)
        return next(future for future in futures if future.done()).result()

    def sync(self):
        """Endpoints are announced in order, so an answer to a new client shows that the node knows all earlier ones."""
        return self.call(GetState, "get_state").current_state.label

    def change(self, transition):
        number = getattr(Transition, f"TRANSITION_{transition.upper()}")
        return self.call(ChangeState, "change_state", transition=Transition(id=number)).success

    def set(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, "set_parameters", parameters=parameters).results[0]

    def status(self, condition, meanwhile=None, camera="camera"):
        """The first status from now on that satisfies `condition`. Its `values` are a dict."""
        statuses = self.statuses[camera]
        statuses.clear()
        return self.until(lambda: next(filter(condition, statuses), None), meanwhile)

    def says(self, words, meanwhile=None, camera="camera"):
        return self.status(lambda status: words in status.message, meanwhile, camera)

    @staticmethod
    def ids(message):
        """A message's IDs by their last digits, which count from 1."""
        return [int(detection.id) % 10_000 for detection in message.detections]

    def exit_status(self, send=None):
        if send:
            self.process.send_signal(send)
        self.until(lambda: self.process.poll() is not None)
        return self.process.returncode

    def close(self):
        try:
            if self.process.poll() is None:  # so every test also checks that Ctrl-C ends the node cleanly
                assert self.exit_status(signal.SIGINT) == 0, self.log
                assert "Traceback" not in self.log
        finally:
            self.process.kill()
            self.process.wait()
            self._executor.shutdown()
            self.node.destroy_node()

    def _on_diagnostics(self, message):
        for status in message.status:
            if status.hardware_id == f"{self.namespace}/tracker_node":
                values = {pair.key: pair.value for pair in status.values}
                entry = SimpleNamespace(level=ord(status.level), message=status.message, values=values)
                self.statuses[status.name.rpartition(" ")[2]].append(entry)


class Scene:
    """A textured patch that stands on a textured background, filmed at 10 Hz."""

    WIDTH, HEIGHT = 320, 192
    BOX = (140, 50, 180, 150)

    def __init__(self):
        random = np.random.default_rng(0)
        self._pixels = cv2.resize(random.integers(40, 120, (24, 40, 3), np.uint8), (self.WIDTH, self.HEIGHT))
        left, top, right, bottom = self.BOX
        patch = cv2.resize(random.integers(120, 250, (10, 4, 3), np.uint8), (right - left, bottom - top))
        self._pixels[top:bottom, left:right] = patch
        self._numbers = itertools.count()

    def header(self, stamp_s):
        header = Header(frame_id="camera_optical")
        header.stamp.sec, header.stamp.nanosec = divmod(round(stamp_s * 1e6) * 1000, 10**9)
        return header

    def message(self, pixels, stamp_s, encoding="bgr8"):
        height, width = pixels.shape[:2]
        fields = {"height": height, "width": width, "encoding": encoding, "step": pixels[0].nbytes}
        return Image(header=self.header(stamp_s), data=array("B", pixels.tobytes()), **fields)

    def pixels(self, number=0):
        return self._pixels + np.uint8(number % 3)  # a live camera's frames are never quite the same

    def frame(self, stamp_s=None):
        """The next image, 0.1 s after the last unless a stamp is given."""
        number = next(self._numbers)
        return self.message(self.pixels(number), 1000 + number / 10 if stamp_s is None else stamp_s)

    def frames(self, count):
        return [self.frame() for _ in range(count)]


@pytest.fixture(scope="session")
def ros():
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture
def start(ros, tmp_path):
    """start(*ros_arguments, prelude=PYTHON_TO_RUN_FIRST, **parameters) -> Rig"""
    with ExitStack() as stack:

        def start(*arguments, prelude="", **parameters):
            rig = Rig(tmp_path / f"node-{time.monotonic_ns()}.log", parameters, arguments, prelude)
            stack.callback(rig.close)
            return rig

        yield start


@pytest.fixture(scope="module")
def kitti(data):
    return [frame.image for frame in itertools.islice(open_source(data / "val/kitti/image_02/0001"), 24)]


@pytest.fixture
def scene():
    return Scene()


@pytest.fixture
def start_on_scene(start, tmp_path):
    """`start` with a detections file in which the scene's patch is a person, so that no detector is needed."""

    def start_on_scene(*arguments, detected=range(3000), **parameters):
        path = tmp_path / "detections.txt"
        one = Detections([Scene.BOX], [0.9], [0])
        path.write_text("".join(mot.detection_lines(index, one, ["person"]) for index in detected))
        return start(*arguments, detections=path, **(QUICK | parameters))

    return start_on_scene
