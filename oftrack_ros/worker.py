"""A thread that takes the slow work out of the subscription callbacks. Needs no ROS."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Any


class Worker:
    """Passes frames to `process` in order, and runs calls between them. The first exception goes to `on_failure`."""

    def __init__(self, process: Callable[[Any], None], on_failure: Callable[[Exception], None], size: int) -> None:
        self._process, self._on_failure = process, on_failure
        self._frames: deque[Any] = deque(maxlen=size)
        self._calls: deque[Callable[[], None]] = deque()
        self._changed = threading.Condition()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="tracker")
        self._thread.start()

    def offer(self, frame: Any) -> bool:
        """Queue a frame. True if that dropped the oldest one."""
        with self._changed:
            full = len(self._frames) == self._frames.maxlen
            self._frames.append(frame)
            self._changed.notify()
        return full

    def call(self, function: Callable[[], None]) -> None:
        """Run `function` on the thread, before the next frame."""
        with self._changed:
            self._calls.append(function)
            self._changed.notify()

    def idle(self) -> bool:
        """Whether no frame is waiting."""
        return not self._frames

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
        if function:
            function()
        else:
            self._process(frame)
        return True
