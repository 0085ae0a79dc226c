"""The node over DDS: scripts/with-ros python benchmarks/node.py [--parts cameras accuracy ...] [--size 0.1]

The default part, `cameras`, takes about a minute.
This process plays the cameras, on the same cores as the node. Settings go last, as in `-- preset:=driving`.
Latency runs from handing a serialised image to DDS until DDS has the tracks back here, so it includes both transfers.
It needs Jazzy or later, for the time of receipt.
"""

import argparse
import os
import time
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle, islice, product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil
from node_rig import PROFILE, Rig, connected, image_message, started
from oftrack_ros.msg import TrackedObjectArray
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from vision_msgs.msg import Detection2DArray
from width_bags import h264_packets, lens

from oftrack_model import TrackedFrame, Tracker
from oftrack_model.evaluation.metrics import score
from oftrack_model.evaluation.truth import Truth
from oftrack_model.formats import read_labels
from oftrack_model.io.encodings import to_bgr
from oftrack_model.io.messages import read_boxes
from oftrack_model.io.sources import open_source

Row = tuple[str, str, str]  # what was measured, the result, the target
WARM_UP_FRAMES = 10
PLAYED_S = 20
STAMPS = {
    "good stamps": lambda number: 1000 + number / 10,
    "zero stamps": lambda number: 0.0,
    "stamps in bursts of three": lambda number: 1000 + number // 3 * 0.3 + number % 3 * 0.001,
}


@contextmanager
def running(cameras: Sequence[str], first: Image, settings: Sequence[str], packet: Any = None) -> Iterator[Rig]:
    """A node that has answered some frames, at stamps long before the measured ones. `packet` is `first` as video."""
    with started(cameras, first, settings, type(packet or first)) as rig:
        for camera, number in product(cameras, range(WARM_UP_FRAMES)):
            rig.ask(camera, packet or first, 1 + number / 10)
        rig.latencies_ms.clear()
        rig.answers.clear()
        yield rig


def clip(path: Path, count: int, size: tuple[int, int] | None = None) -> list[Image]:
    """The first frames of a sequence and then the same backwards, so that it loops without a cut."""
    images = (frame.image for frame in islice(open_source(path), count))
    messages = [
        image_message(cv2.resize(each, size, interpolation=cv2.INTER_AREA) if size else each) for each in images
    ]
    return messages + messages[-2:0:-1]


def play(what: str, rig: Rig, names: Sequence[str], images: list[Any], rate_hz: float, size: float) -> list[Row]:
    """Synchronised cameras in real time, each at another place in the clip."""
    count, begun, cpu_s = round(PLAYED_S * size * rate_hz), time.perf_counter(), rig.cpu_s()
    total = count * len(names)
    for number in range(count):
        rig.spin(max(begun + number / rate_hz - time.perf_counter(), 0.002))  # read answers even when behind
        for place, name in enumerate(names):
            rig.send(name, images[(number + place * len(images) // len(names)) % len(images)], 1000 + number / rate_hz)
    sent_hz = (count - 1) / (time.perf_counter() - begun)
    rig.spin(2, lambda: len(rig.answers) == total)
    cpu_ms = 1000 * (rig.cpu_s() - cpu_s) / len(rig.answers)
    rig.spin(1.2)  # for the last diagnostics
    median, high = np.percentile(rig.latencies_ms, [50, 95])
    share = len(rig.answers) / total
    result = f"{share:.1%} of {total}, sent at {sent_hz:.1f} Hz, with {rig.mean_tracks():.0f} tracks a frame"
    return [
        (f"{what}: frames answered", result, "at least 95%"),
        (f"{what}: frames answered in a hurry, without the detector", f"{sum(rig.hurried.values()) / total:.1%}", ""),
        (f"{what}: latency", f"median {median:.1f} ms, 95th percentile {high:.1f} ms", ""),
        (f"{what}: the node's CPU time", f"{cpu_ms:.1f} ms an answer", ""),
    ]


def cameras(options: argparse.Namespace) -> list[Row]:
    """In fp32, as on a CPU without bf16."""
    images, rows = clip(options.kitti, 150), []
    for count, preset in ((4, "default"), (6, "fast")):
        names = [f"camera{number}" for number in range(count)]
        with running(names, images[0], [f"preset:={preset}", "precision:=fp32", *options.settings]) as rig:
            rows += play(f"{count} KITTI cameras at 10 Hz, preset {preset}, fp32", rig, names, images, 10, options.size)
    return rows


def objects(options: argparse.Namespace) -> list[Row]:
    images, names = clip(options.kitti, 150), [f"camera{number}" for number in range(4)]
    width, height = images[0].width, images[0].height
    for image in images:
        image.header.frame_id = "optical"
    with running(names, images[0], ["world_frame:=odom", *options.settings]) as rig:
        rig.stand_still("optical")
        rig.listen("objects", TrackedObjectArray)
        for name in names:
            rig.calibrate(name, CameraInfo(width=width, height=height, k=lens(width, height).ravel()))
        rows = play("4 KITTI cameras at 10 Hz with `objects`", rig, names, images, 10, options.size)
        if not rig.heard:
            raise SystemExit("nothing came on objects")
    return rows


def hd(options: argparse.Namespace) -> list[Row]:
    images, rows = clip(options.hd, 90, (1920, 1080)), []
    packets = [CompressedImage(format="h264", data=array("B", each)) for each in h264_packets(map(to_bgr, images), 30)]
    for form, messages in (("raw", images), ("H.264", packets)):
        with running(["camera"], images[0], options.settings, messages[0]) as rig:
            rows += play(f"One 1080p camera at 30 Hz, {form}", rig, ["camera"], messages, 30, options.size)
    return rows


def accuracy(options: argparse.Namespace) -> list[Row]:
    """Cars, in real time. Each frame also waits for the last one's answer, so that a busy machine drops none."""
    count, settings = round(150 * options.size), ["classes:=car", *options.settings]
    images = clip(options.kitti, count)[:count]
    truth = Truth(read_labels(open_source(options.kitti).labels), range(count))
    tracker = Tracker(**dict(each.split(":=") for each in settings))
    frames = [tracker.update(to_bgr(image), number / 10)[0] for number, image in enumerate(images)]
    rows = [("HOTA of the library", f"{score(truth, frames, 'car')['HOTA']:.1f}", "")]
    for name, stamp_of in STAMPS.items():
        with started(["camera"], images[0], settings) as rig:
            begun = time.perf_counter()
            for number, image in enumerate(images):
                rig.spin(begun + number / 10 - time.perf_counter())
                rig.ask("camera", image, stamp_of(number))
        frames = [tracked_frame(number, answer) for number, answer in enumerate(rig.answers)]
        rows.append((f"HOTA of the node with {name}", f"{score(truth, frames, 'car')['HOTA']:.1f}", "the library's"))
    return rows


def tracked_frame(index: int, answer: bytes) -> TrackedFrame:
    ids, boxes, scores, _ = read_boxes(deserialize_message(answer, Detection2DArray))
    numbers, unknown = np.array(ids, np.int64), np.full(len(ids), np.nan)
    return TrackedFrame(index, 0.0, numbers, boxes, scores, 0 * numbers, np.c_[unknown, unknown], *[unknown] * 3)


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
            rig.await_answers(number - 1)  # one frame ahead
            if number in marks:
                resident_mb.append(psutil.Process(rig.process.pid).memory_info().rss / 1e6)
    result = ", ".join(f"{size:.1f} MB after {mark:,}" for mark, size in zip(marks, resident_mb))
    return [(f"Resident memory over {count:,} frames with {rig.mean_tracks():.1f} tracks each", result, "flat")]


def main() -> None:
    parts = {part.__name__: part for part in (cameras, objects, hd, accuracy, latency, memory)}
    data = Path(os.environ.get("OFTRACK_TEST_DATA", "."))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=["cameras"])
    parser.add_argument("--size", type=float, default=1.0, help="the share of the full run's frames")
    parser.add_argument("--kitti", type=Path, default=data / "val/kitti/image_02/0001", help="a KITTI sequence")
    parser.add_argument("--hd", type=Path, default=data / "val/mot/MOT16-09", help="footage at 30 Hz, played in 1080p")
    parser.add_argument("--stock-dds", action="store_true", help=f"do not use {PROFILE.name}")
    parser.add_argument("settings", nargs="*", metavar="NAME:=VALUE")
    options = parser.parse_args()
    with connected(options.stock_dds):
        print("| Measure | Result | Target |\n| --- | --- | --- |")
        for name in options.parts:
            for row in parts[name](options):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
