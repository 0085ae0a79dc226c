"""The node over DDS: scripts/with-ros python benchmarks/node.py [--parts hd cameras latency memory] [--size 0.1]

This process plays the cameras, on the same cores as the node. Settings go last, as in `-- preset:=driving`.
Latency runs from handing a serialised image to DDS until DDS has the tracks back here, so it includes both transfers.
It needs Jazzy or later, for the time of receipt.
"""

import argparse
import os
import signal
import subprocess
import tempfile
import time
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import psutil
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.serialization import serialize_message
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from oftrack_model import Tracker
from oftrack_model.io.encodings import to_bgr
from oftrack_model.io.messages import stamp_ns
from oftrack_model.io.sources import open_source

Row = tuple[str, str, str]  # what was measured, the result, the target
PROFILE = Path(__file__).parents[1] / "config/fastdds_large_images.xml"
PATIENCE_S = 120
WARM_UP_FRAMES = 10


class Rig:
    """Cameras for a running node, and the time of each answer."""

    def __init__(self, process: subprocess.Popen, cameras: Sequence[str]) -> None:
        self.process, self._node, self._executor = process, rclpy.create_node("cameras"), SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._publishers = {name: self._node.create_publisher(Image, f"{name}/image", 5) for name in cameras}
        self._sent: dict[tuple[str, int], int] = {}
        self.latencies_ms: list[float] = []
        self.objects: list[int] = []
        for name in cameras:
            self._node.create_subscription(Detection2DArray, f"{name}/tracks", partial(self._on_tracks, name), 100)

    def send(self, camera: str, image: Image, stamp_s: float) -> None:
        image.header.stamp.sec, image.header.stamp.nanosec = divmod(round(stamp_s * 1e9), 10**9)
        serialised = serialize_message(image)
        self._sent[camera, stamp_ns(image.header)] = time.time_ns()
        self._publishers[camera].publish(serialised)

    def spin(self, seconds: float, until: Callable[[], bool] = lambda: False) -> bool:
        end = time.perf_counter() + seconds
        while not until() and (left_s := end - time.perf_counter()) > 0:
            self._executor.spin_once(timeout_sec=min(left_s, 1.0))
            if self.process.poll() is not None:
                raise SystemExit("the node has exited")
        return until()

    def ask(self, camera: str, image: Image, stamp_s: float, patience_s: float = PATIENCE_S) -> bool:
        """Send an image and wait for its answer."""
        self.send(camera, image, stamp_s)
        return self.spin(patience_s, lambda: (camera, stamp_ns(image.header)) not in self._sent)

    def warm_up(self, image: Image) -> None:
        """Wait out discovery and compilation, at stamps long before the measured ones."""
        stamps_s = (1 + number / 10 for number in range(PATIENCE_S))
        for camera in self._publishers:
            answers = (stamp_s for stamp_s in stamps_s if self.ask(camera, image, stamp_s, 1.0))
            if len(list(islice(answers, WARM_UP_FRAMES))) < WARM_UP_FRAMES:
                raise SystemExit("the node does not answer")
        self.latencies_ms.clear()
        self.objects.clear()

    def cpu_s(self) -> float:
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()

    def _on_tracks(self, camera: str, message: Detection2DArray, info: dict[str, int]) -> None:
        self.latencies_ms.append(
            (info["received_timestamp"] - self._sent.pop((camera, stamp_ns(message.header)))) / 1e6
        )
        self.objects.append(len(message.detections))


@contextmanager
def running(cameras: Sequence[str], first: Image, settings: Sequence[str]) -> Iterator[Rig]:
    parameters = [f"cameras:={','.join(cameras)}", f"image_size:={first.width},{first.height}", *settings]
    flags = [part for each in parameters for part in ("-p", each)]
    process = subprocess.Popen(["tracker_node", "--ros-args", "--log-level", "error", *flags])
    rig = Rig(process, cameras)
    try:
        rig.warm_up(first)
        yield rig
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()
        rig.close()


def clip(path: Path, count: int, size: tuple[int, int] | None = None) -> list[Image]:
    """The first frames of a sequence and then the same backwards, so that it loops without a cut."""
    messages = []
    for frame in islice(open_source(path), count):
        pixels = cv2.resize(frame.image, size, interpolation=cv2.INTER_AREA) if size else frame.image
        height, width = pixels.shape[:2]
        data = array("B", pixels.tobytes())
        messages.append(Image(height=height, width=width, step=3 * width, encoding="bgr8", data=data))
    return messages + messages[-2:0:-1]


def play(what: str, images: list[Image], cameras: int, rate_hz: float, options: argparse.Namespace) -> list[Row]:
    """Synchronised cameras in real time, each at another place in the clip."""
    names, count = [f"camera{number}" for number in range(cameras)], round(20 * options.size * rate_hz)
    with running(names, images[0], options.settings) as rig:
        begun, cpu_s = time.perf_counter(), rig.cpu_s()
        for number in range(count):
            rig.spin(max(begun + number / rate_hz - time.perf_counter(), 0.002))  # read answers even when behind
            for place, name in enumerate(names):
                rig.send(name, images[(number + place * len(images) // cameras) % len(images)], 1000 + number / rate_hz)
        sent_hz = (count - 1) / (time.perf_counter() - begun)
        rig.spin(2, lambda: len(rig.latencies_ms) == count * cameras)
        cpu_ms = 1000 * (rig.cpu_s() - cpu_s) / len(rig.latencies_ms)
    share = len(rig.latencies_ms) / (count * cameras)
    median, high = np.percentile(rig.latencies_ms, [50, 95])
    result = (
        f"{share:.1%} of {count * cameras}, sent at {sent_hz:.1f} Hz, with {np.mean(rig.objects):.0f} tracks a frame"
    )
    return [
        (f"{what}: frames answered", result, "at least 95%"),
        (f"{what}: latency", f"median {median:.1f} ms, 95th percentile {high:.1f} ms", ""),
        (f"{what}: the node's CPU time", f"{cpu_ms:.1f} ms an answer", ""),
    ]


def hd(options: argparse.Namespace) -> list[Row]:
    return play("One 1080p camera at 30 Hz", clip(options.hd, 90, (1920, 1080)), 1, 30, options)


def cameras(options: argparse.Namespace) -> list[Row]:
    return play("Four KITTI cameras at 10 Hz", clip(options.kitti, 150), 4, 10, options)


def latency(options: argparse.Namespace) -> list[Row]:
    """Each frame goes to the node and then to a tracker here, so that both meet the same machine."""
    images, library_ms = clip(options.kitti, 150), []
    tracker = Tracker(**dict(each.split(":=") for each in options.settings))
    tracker.perception.warm_up(images[0].height, images[0].width)
    with running(["camera"], images[0], options.settings) as rig:
        for number, image in enumerate(islice(cycle(images), round(150 * options.size))):
            rig.ask("camera", image, 1000 + number / 10)
            rig.spin(0.03)
            begun = time.perf_counter()
            tracker.update(to_bgr(image), 1000 + number / 10)
            library_ms.append(1000 * (time.perf_counter() - begun))
            rig.spin(0.03)
    node, library = np.median(rig.latencies_ms), np.median(library_ms)
    extra = np.median(np.subtract(rig.latencies_ms, library_ms))
    result = f"median {extra:.1f} ms ({node:.1f} ms from publishing to receiving, {library:.1f} ms in `update`)"
    return [("KITTI frames: latency above the library's", result, "at most 3 ms")]


def memory(options: argparse.Namespace) -> list[Row]:
    """Small frames, as fast as they are answered. The clip's turns and its traffic keep starting new tracks."""
    images, count = clip(options.kitti, 150, (320, 96)), round(20_000 * options.size)
    marks, resident_mb = [count * tenth // 10 for tenth in (1, 5, 10)], []
    quick = ["input_pixels:=30720", "iterations:=1", "threads:=1"]
    with running(["camera"], images[0], [*quick, *options.settings]) as rig:
        for number, image in enumerate(islice(cycle(images), count), 1):
            rig.send("camera", image, 1000 + number / 60)
            if not rig.spin(PATIENCE_S, lambda number=number: len(rig.objects) >= number - 1):  # one frame ahead
                raise SystemExit("the node does not answer")
            if number in marks:
                resident_mb.append(psutil.Process(rig.process.pid).memory_info().rss / 1e6)
    result = ", ".join(f"{size:.1f} MB after {mark:,}" for mark, size in zip(marks, resident_mb))
    return [(f"Resident memory over {count:,} frames with {np.mean(rig.objects):.1f} tracks each", result, "flat")]


def main() -> None:
    parts = {part.__name__: part for part in (hd, cameras, latency, memory)}
    data = Path(os.environ.get("OFTRACK_TEST_DATA", "."))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--size", type=float, default=1.0, help="the share of the full run's frames")
    parser.add_argument("--kitti", type=Path, default=data / "val/kitti/image_02/0001", help="a KITTI sequence")
    parser.add_argument("--hd", type=Path, default=data / "val/mot/MOT16-09", help="footage at 30 Hz, played in 1080p")
    parser.add_argument("--stock-dds", action="store_true", help=f"do not use {PROFILE.name}")
    parser.add_argument("settings", nargs="*", metavar="NAME:=VALUE")
    options = parser.parse_args()
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as profile:
        if not options.stock_dds:
            loopback = "<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"
            print(PROFILE.read_text().replace("UDPv4</type>", f"UDPv4</type>{loopback}"), file=profile, flush=True)
            os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = profile.name
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        print("| Measure | Result | Target |\n| --- | --- | --- |")
        for name in options.parts:
            for row in parts[name](options):
                print(f"| {' | '.join(row)} |", flush=True)
        rclpy.shutdown()


if __name__ == "__main__":
    main()
