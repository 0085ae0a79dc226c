"""Where the time goes."""

import threading
import time
from typing import NamedTuple


class Spent(NamedTuple):
    seconds: float = 0.0
    calls: int = 0


class Timings(dict[str, Spent]):
    """By stage, the time that callers spent waiting: work done in the background shows only where it was awaited.

    A stage that is measured inside another is taken out of it, so the stages add up to the whole.
    """

    def __init__(self) -> None:
        super().__init__()
        self.thread = _Thread()

    def measure(self, stage: str) -> "_Stopwatch":
        """For a `with` statement."""
        return _Stopwatch(self, stage)


class _Thread(threading.local):
    measured_s = 0.0  # in all stages so far


class _Stopwatch:
    def __init__(self, timings: Timings, stage: str) -> None:
        self._timings, self._stage = timings, stage

    def __enter__(self) -> None:
        self._start_s = time.perf_counter() - self._timings.thread.measured_s

    def __exit__(self, *_: object) -> None:
        timings = self._timings
        own_s = time.perf_counter() - timings.thread.measured_s - self._start_s
        timings.thread.measured_s += own_s
        seconds, calls = timings.get(self._stage, (0.0, 0))
        timings[self._stage] = Spent(seconds + own_s, calls + 1)
