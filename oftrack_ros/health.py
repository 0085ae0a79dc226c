"""One camera's counts and symptoms, for /diagnostics. Needs no ROS."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

COUNTS = (
    "received",
    "answered",
    "hurried",
    "dropped",
    "lost in transport",
    "unreadable",
    "withheld",
    "of other publishers",
)
_LOSS_TO_WARN_OF = 0.1


class Level(IntEnum):
    """As in diagnostic_msgs/DiagnosticStatus."""

    OK = 0
    WARN = 1
    ERROR = 2


class Symptom(NamedTuple):
    """The words of `text` before its first colon name the kind of symptom."""

    level: Level
    text: str

    @property
    def kind(self) -> str:
        return self.text.partition(":")[0]


class Count(NamedTuple):
    name: str  # one of COUNTS
    frames: int = 1


class Latency(NamedTuple):
    seconds: float


class Busy(NamedTuple):
    """The tracker has begun a frame, or has finished it."""

    busy: bool


Event = Symptom | Count | Latency | Busy
Report = Callable[[Event], None]


class Health:
    """Any thread may `report` an event. Only the executor changes the state, as it takes the queued events."""

    def __init__(self, timeout_s: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._timeout_s, self._clock = timeout_s, clock
        self._events: deque[tuple[float, Event]] = deque()
        self.counts = Counter(dict.fromkeys(COUNTS, 0))
        self._latencies_s: list[float] = []
        self._symptoms: dict[str, tuple[float, Symptom]] = {}
        self.restart()

    def report(self, event: Event) -> None:
        self._events.append((self._clock(), event))

    def restart(self) -> None:
        """Forget the symptoms and keep the counts."""
        self.update()
        self._symptoms.clear()
        self._received_at = self._summarised_at = self._clock()
        self._summarised = self.counts.copy()
        self._busy_since = math.inf

    def update(self) -> None:
        """Take in the events that were reported."""
        for _ in range(len(self._events)):
            at, event = self._events.popleft()
            match event:
                case Count(name, frames):
                    self.counts[name] += frames
                    if name == "received":
                        self._received_at = at
                case Latency(seconds):
                    self._latencies_s.append(seconds)
                case Busy(busy):
                    self._busy_since = at if busy else math.inf
                case Symptom():
                    self._symptoms[event.kind] = at, event

    @property
    def images_stopped(self) -> bool:
        return self._overdue(self._received_at)

    def summary(self) -> tuple[list[Symptom], dict[str, str]]:
        """The symptoms, and the figures since the last summary. A symptom shows until it is older than the timeout."""
        self.update()
        now, recent = self._clock(), self.counts - self._summarised
        elapsed_s, latencies_s = max(now - self._summarised_at, 1e-9), self._latencies_s or [math.nan]
        figures = {
            "input rate (Hz)": f"{recent['received'] / elapsed_s:.1f}",
            "output rate (Hz)": f"{recent['answered'] / elapsed_s:.1f}",
            **{f"frames {name}": str(self.counts[name]) for name in COUNTS},
            "median latency (ms)": f"{1000 * np.median(latencies_s):.1f}",
            "highest latency (ms)": f"{1000 * max(latencies_s):.1f}",
        }
        symptoms = [each for at, each in self._symptoms.values() if at >= self._summarised_at or not self._overdue(at)]
        self._summarised, self._summarised_at, self._latencies_s = self.counts.copy(), now, []
        return symptoms + [Symptom(Level.WARN, text) for text in self._warnings(recent)], figures

    def _warnings(self, recent: Counter[str]) -> list[str]:
        allowed, stalled = _LOSS_TO_WARN_OF * recent["received"], self._overdue(self._busy_since)
        conditions = {
            "one frame is taking long, as when the networks compile for a new size": stalled,
            "dropping frames: they arrive faster than they are tracked": not stalled and recent["dropped"] > allowed,
            "detecting fewer frames: they arrive faster than they can all be detected": recent["hurried"] > allowed,
            "frames are lost in transport; see Large images in docs/node.md": recent["lost in transport"] > allowed,
        }
        return [text for text, holds in conditions.items() if holds]

    def _overdue(self, since: float) -> bool:
        return self._clock() - since > self._timeout_s
