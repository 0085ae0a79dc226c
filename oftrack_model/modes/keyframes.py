"""Which frames the detector runs on."""

import math

INTERVAL_S = 0.1  # on average, at least
SOONEST_S, LATEST_S = 0.066, 0.133  # while a new track waits to be confirmed, and while none does
EVERY_FRAME_ABOVE_S = 0.06  # so far below INTERVAL_S that no stamp jitter makes a 10 Hz camera skip a frame
SPARSE_BELOW_S = 0.045  # a camera's period; keyframes then stay sparse up to EVERY_FRAME_ABOVE_S, whatever the jitter
MAX_CREDIT_S = 0.2


class Keyframes:
    """Keyframes follow need. The time that late ones save pays for early ones, so the cost has a bound."""

    def __init__(self) -> None:
        self._frames_since = 0
        self._last_s = -math.inf
        self._credit_s = 0.0
        self._skips_next = False
        self.next_is_due = False  # whatever its stamp
        self.are_sparse = False  # they are automatic and about one frame in three or fewer, so each can take longer

    def due(self, time_s: float, period_s: float, every: int, unsure: bool | None = None) -> bool:
        """Whether this frame should be detected; `every` is 0 for auto. Call once for each frame."""
        self._frames_since += 1
        promised, self.next_is_due = self.next_is_due, every == 1 if every else period_s > EVERY_FRAME_ABOVE_S
        is_first, limit_s = self._last_s == -math.inf, EVERY_FRAME_ABOVE_S if self.are_sparse else SPARSE_BELOW_S
        self.are_sparse = period_s < limit_s and not (every or promised or is_first)  # one stamp tells no period
        skipped, self._skips_next = self._skips_next, False
        if every:
            return self._frames_since >= every or is_first
        if skipped:
            return False
        interval_s = INTERVAL_S
        if unsure is not None:
            interval_s = max(SOONEST_S, INTERVAL_S - self._credit_s) if unsure else LATEST_S
        return promised or self.next_is_due or time_s - self._last_s > interval_s - 0.4 * period_s

    def skip_next(self, every: int) -> bool:
        """Leave the next frame undetected, if it is one of an automatic run of keyframes. Returns whether it is."""
        self._skips_next = self.next_is_due and not (every or self._frames_since)
        return self._skips_next

    def mark(self, time_s: float) -> None:
        """The detector runs on this frame."""
        self._credit_s = min(max(self._credit_s + time_s - self._last_s - INTERVAL_S, 0), MAX_CREDIT_S)
        self._frames_since, self._last_s = 0, time_s
