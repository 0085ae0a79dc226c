"""A thread that takes the slow work out of the subscription callbacks. Needs no ROS."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

# The first frame waits for the networks to compile. The frames behind it are kept, if they can be caught up with soon.
FIRST_BACKLOG = 32
CATCH_UP_S = 1.0
OVERLOAD_S = 30.0  # a worker counts as overloaded for so long after it drops a frame


class Worker:
    """Passes frames to `process` in order, and runs calls between them. The first exception goes to `on_failure`."""

    def __init__(self, process: Callable[[Any], None], on_failure: Callable[[Exception], None], size: int) -> None:
        self._process, self._on_failure, self._size = process, on_failure, size
        self._frames: deque[Any] = deque()
        self._calls: deque[Callable[[], None]] = deque()
        self._changed = threading.Condition()
        self._stopping = False
        self._backlog_until, self._overloaded_until = math.inf, 0.0
        self._thread = threading.Thread(target=self._run, name="tracker")
        self._thread.start()

    def offer(self, frame: Any) -> int:
        """Queue a frame; returns how many of the oldest that dropped."""
        size = max(self._size, FIRST_BACKLOG) if time.monotonic() < self._backlog_until else self._size
        with self._changed:
            self._frames.append(frame)
            excess = max(len(self._frames) - size, 0)
            for _ in range(excess):
                self._frames.popleft()
            if excess:
                self._overloaded_until = time.monotonic() + OVERLOAD_S
            self._changed.notify()
        return excess

    def call(self, function: Callable[[], None]) -> None:
        """Run `function` on the thread, before the next frame."""
        with self._changed:
            self._calls.append(function)
            self._changed.notify()

    @property
    def waiting(self) -> int:
        return len(self._frames)

    @property
    def is_behind(self) -> bool:
        """Whether a frame is waiting during an overload. A burst that drops nothing is no overload."""
        return bool(self._frames) and time.monotonic() < self._overloaded_until

    def stop(self) -> int:
        """Finish the frame in hand and the calls; returns how many waiting frames were dropped."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join()
        return len(self._frames)

    def _run(self) -> None:
        try:
            while self._step():
                pass
        except Exception as error:
            self._on_failure(error)

    def _step(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._calls or self._frames or self._stopping)
            if self._stopping and not self._calls:
                return False
            function = self._calls.popleft() if self._calls else None
            frame = None if function else self._frames.popleft()
            if not function and not self._frames and self._backlog_until < math.inf:
                self._backlog_until = 0.0  # caught up
        if function:
            function()
        else:
            self._process(frame)
            self._backlog_until = min(self._backlog_until, time.monotonic() + CATCH_UP_S)
        return True
