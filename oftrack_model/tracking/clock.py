"""Turning stamps, which may be missing, repeated or out of order, into a time that only moves forward."""

import math
import statistics
from collections import deque

DIGITS = 5  # a stamp near 2e9 s has about six decimals; rounding steps keeps results free of the clock's origin


class Clock:
    def __init__(self, fps: float) -> None:
        self.period_s = round(1 / fps, DIGITS)  # the usual step: nominal until there are stamps to measure it by
        self.time_s = -self.period_s  # the first frame is at 0
        self._steps: deque[float] = deque(maxlen=9)
        self._stamp: float | None = None

    def tick(self, stamp: float | None, longest_gap_s: float) -> bool:
        """Move to a new frame. False if it does not continue the stream: its stamp jumped back, or far ahead."""
        stamp = stamp if stamp is not None and math.isfinite(stamp) else None
        step = 0.0 if stamp is None or self._stamp is None else round(stamp - self._stamp, DIGITS)
        continues = -1.5 * self.period_s < step <= max(longest_gap_s, 3 * self.period_s)
        if step > 0:
            self._steps.append(step)
            self.period_s = statistics.median_low(self._steps)
        self._stamp = stamp
        self.time_s = round(self.time_s + (step if step > 0 and continues else self.period_s), DIGITS)
        return continues
