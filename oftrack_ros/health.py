"""One camera's counts and symptoms, for /diagnostics. Needs no ROS."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

COUNTS = ("received", "answered", "dropped", "lost in transport", "unreadable", "withheld")
_SAMPLES_A_SIDE = 64
_BLACK_LEVEL = 20  # above a dark sensor's noise and the 16 of video range
_LOSS_TO_WARN_OF = 0.1


class Level(IntEnum):
    """As in diagnostic_msgs/DiagnosticStatus."""

    OK = 0
    WARN = 1
    ERROR = 2


class Symptom(NamedTuple):
    level: Level
    text: str


class Health:
    """Written by the executor and by the camera's worker, though each field by only one of them."""

    def __init__(self, timeout_s: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._timeout_s, self._clock = timeout_s, clock
        self.counts = dict.fromkeys(COUNTS, 0)
        self._latencies_s: deque[float] = deque(maxlen=4096)
        self.restart()

    def restart(self) -> None:
        """Forget the symptoms and keep the counts."""
        self._received_at = self._reported_at = self._clock()
        self._reported = Counter(self.counts)
        self._busy_since = self._same_since = self._awaited_at = math.inf
        self._undetected_s = 0.0
        self._faults: dict[str, tuple[float, Symptom]] = {}
        self._sample: np.ndarray = np.empty(0)
        self._black = False

    def received(self) -> None:
        self.counts["received"] += 1
        self._received_at = self._clock()

    def await_detections(self) -> None:
        """Call for each frame that is tracked with an outside detector."""
        now = self._clock()
        # One long wait between frames is a compilation or a paused camera, and says nothing about the detector.
        self._undetected_s += min(max(now - self._awaited_at, 0), self._timeout_s / 2)
        self._awaited_at = now

    def detected(self) -> None:
        self._undetected_s, self._awaited_at = 0.0, math.inf

    def busy(self, busy: bool) -> None:
        self._busy_since = self._clock() if busy else math.inf

    def answered(self, latency_s: float | None) -> None:
        self.counts["answered"] += 1
        if latency_s is not None:
            self._latencies_s.append(latency_s)

    def saw(self, image: np.ndarray) -> None:
        rows, columns = (max(1, side // _SAMPLES_A_SIDE) for side in image.shape[:2])
        sample = image[::rows, ::columns].copy()
        self._black = int(np.count_nonzero(sample > _BLACK_LEVEL)) <= sample.size // 1000
        same = np.array_equal(sample, self._sample)
        self._same_since = min(self._same_since, self._clock()) if same else math.inf
        self._sample = sample

    def fault(self, source: str, level: Level, text: str) -> None:
        """Something wrong with a message. It is reported until `source` has given no fault for the timeout."""
        self._faults[source] = (self._clock(), Symptom(level, text))

    @property
    def images_stopped(self) -> bool:
        return self._overdue(self._received_at)

    @property
    def detections_stopped(self) -> bool:
        """Whether frames have been tracked for longer than the timeout with no outside detections."""
        return self._undetected_s > self._timeout_s

    def report(self) -> tuple[list[Symptom], dict[str, str]]:
        """The symptoms that need no look at the ROS graph, and the figures since the last report."""
        now, counts = self._clock(), Counter(self.counts)
        recent, elapsed_s = counts - self._reported, max(now - self._reported_at, 1e-9)
        figures = {
            "input rate (Hz)": f"{recent['received'] / elapsed_s:.1f}",
            "output rate (Hz)": f"{recent['answered'] / elapsed_s:.1f}",
            **{f"frames {name}": str(counts[name]) for name in COUNTS},
        }
        latencies_s = [self._latencies_s.popleft() for _ in range(len(self._latencies_s))] or [math.nan]
        figures["median latency (ms)"] = f"{1000 * np.median(latencies_s):.1f}"
        figures["highest latency (ms)"] = f"{1000 * max(latencies_s):.1f}"
        faults = list(self._faults.values())
        symptoms = [symptom for at, symptom in faults if at >= self._reported_at or not self._overdue(at)]
        self._reported, self._reported_at = counts, now
        return symptoms + [Symptom(Level.WARN, text) for text in self._warnings(recent)], figures

    def _warnings(self, recent: Counter[str]) -> list[str]:
        running, allowed = not self.images_stopped, _LOSS_TO_WARN_OF * recent["received"]
        stalled = self._overdue(self._busy_since)
        conditions = {
            "the images are black": running and self._black,
            "the images are frozen": running and not self._black and self._overdue(self._same_since),
            "one frame is taking long, as when the networks compile for a new size": stalled,
            "dropping frames: they arrive faster than they are tracked": not stalled and recent["dropped"] > allowed,
            "frames are lost in transport; see Large images in docs/node.md": recent["lost in transport"] > allowed,
        }
        return [text for text, holds in conditions.items() if holds]

    def _overdue(self, since: float) -> bool:
        return self._clock() - since > self._timeout_s
