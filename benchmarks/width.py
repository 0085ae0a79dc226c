"""How the library's time and memory grow with the frame's size and the number of objects, and how fast it starts.

usage: python benchmarks/width.py FOOTAGE [--frames N]

FOOTAGE is any input of `oftrack track`. Each cell is measured in a process of its own. The first run on a machine also
compiles the networks, which takes time and memory: report a later one. Needs Linux, and the extra dev.
"""

import argparse
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import cv2

from oftrack_model import Detections, Tracker
from oftrack_model.cli.flags import positive
from oftrack_model.detection.made_up import MadeUpScene
from oftrack_model.io.sources import Frame, open_source

SIZES = {"VGA": (640, 480), "KITTI": (1242, 375), "1080p": (1920, 1080), "4K": (3840, 2160)}
COUNTS = (0, 20, 200, 1000)
MODES = ("stream", "section", "offline")
SCENE_FPS = 30
FIRST_TRACK = """
import sys
from pathlib import Path
from oftrack_model import Tracker
from oftrack_model.io.sources import open_source
tracker = Tracker()
for frame in open_source(Path(sys.argv[1])):
    if any(map(len, tracker.update(frame.image, frame.stamp))):
        print("tracking", flush=True)
        break
"""

Step = tuple[Frame, Detections | None]


def resized(footage: Path, size: tuple[int, int], count: int) -> Iterator[Step]:
    for frame in islice(open_source(footage), count):
        yield Frame(frame.index, frame.stamp, cv2.resize(frame.image, size)), None


def made_up(objects: int, count: int) -> Iterator[tuple[Frame, Detections]]:
    width, height = SIZES["KITTI"]
    scene = MadeUpScene(height, width, objects, 0, None)
    for index in range(count):
        frame = Frame(index, index / SCENE_FPS, scene.image(index))
        (find,) = scene.start([frame])  # type: ignore[list-item]  # of a view, it reads only the index
        yield frame, find((0,), 0.0)


def measure(steps: Callable[[], Iterable[Step]], settings: dict[str, Any]) -> str:
    """A first pass holds no frames of its own, and gives the peak memory. A second, on ready frames, is timed."""
    perception = Tracker(**settings).perception

    def track(given: Iterable[Step]) -> int:
        tracker = Tracker(perception, **settings)
        answers = [each for frame, found in given for each in tracker.update(frame.image, frame.stamp, found)]
        return sum(map(len, answers + tracker.flush()))

    track(steps())
    (peak_kb,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    ready = list(steps())
    start = time.perf_counter()
    tracks = track(ready)
    cost_ms = 1000 * (time.perf_counter() - start) / len(ready)
    return f"{cost_ms:.1f} ms, {int(peak_kb) / 1024:.0f} MB, {tracks / len(ready):.0f} tracks"


def in_each_mode(steps: Callable[[], Iterable[Step]], **settings: Any) -> str:
    cells = []
    for mode in MODES:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            cells.append(process.submit(measure, steps, settings | {"mode": mode}).result())
    return " | ".join(cells)


def bytetrack_ms(objects: int, count: int) -> float:
    from peers_pipelines import Peer  # here, so that the measured processes do not load it

    peer, ready = Peer("ByteTrack", "0.3", SCENE_FPS), list(made_up(objects, count))
    start = time.perf_counter()
    for frame, found in ready:
        peer.update(frame, found)
    return 1000 * (time.perf_counter() - start) / count


def first_line_s(*words: str) -> float:
    """From starting Python to its first output: the median of three starts, after one that warms the caches."""
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        with subprocess.Popen([sys.executable, *words], stdout=subprocess.PIPE) as process:
            if not (process.stdout and process.stdout.readline()):
                raise SystemExit("the command printed nothing; is there anything to track in the footage?")
            seconds.append(time.perf_counter() - start)
            process.communicate()
    return median(seconds[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("footage", type=Path)
    parser.add_argument("--frames", type=positive, default=16, metavar="N", help="for each cell (default: 16)")
    arguments = parser.parse_args()
    count, modes = arguments.frames, " | ".join(MODES)
    print(f"Time a frame, peak memory and tracks a frame, over {count} frames\n")
    print(f"| {open_source(arguments.footage).name}, detecting every frame | {modes} |\n| --- |{' ---: |' * 3}")
    for name, size in SIZES.items():
        cells = in_each_mode(partial(resized, arguments.footage, size, count), detect_every=1)
        print(f"| {name}, {size[0]}x{size[1]} | {cells} |", flush=True)
    print(f"\n| Outside detections, KITTI's size | {modes} | ByteTrack's update |\n| --- |{' ---: |' * 4}")
    for objects in COUNTS:
        cells = in_each_mode(partial(made_up, objects, count), detector="external")
        print(f"| {objects:,} objects | {cells} | {bytetrack_ms(objects, count):.2f} ms |", flush=True)
    print("\n| From a warm start | Seconds |\n| --- | ---: |")
    print(f"| `oftrack --help` | {first_line_s('-m', 'oftrack_model', '--help'):.2f} |")
    print(f"| The first track | {first_line_s('-c', FIRST_TRACK, str(arguments.footage)):.2f} |")


if __name__ == "__main__":
    main()
