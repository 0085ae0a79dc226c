"""Where the time goes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Spent(NamedTuple):
    seconds: float = 0.0
    calls: int = 0


class Timings(dict[str, Spent]):
    """By stage, the time that callers spent waiting: work done in the background shows only where it was awaited."""

    @contextmanager
    def measure(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        seconds, calls = self.get(stage, Spent())
        self[stage] = Spent(seconds + time.perf_counter() - start, calls + 1)
