import queue
from types import SimpleNamespace

import pytest

from oftrack_ros import worker as module
from oftrack_ros.worker import CATCH_UP_S, FIRST_BACKLOG, OVERLOAD_S, Worker


@pytest.fixture
def rig(monkeypatch):
    """A worker that announces each frame, and holds it until it is let go. Its clock stands at `now`."""
    begun, permits = queue.Queue(), queue.Queue()
    rig = SimpleNamespace(now=1.0, begun=begun)
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: rig.now))
    rig.worker = Worker(lambda frame: (begun.put(frame), permits.get()), begun.put, size=2)
    rig.next = lambda: (permits.put(None), begun.get(timeout=60))[1]
    rig.worker.offer("first")
    assert begun.get(timeout=60) == "first"
    yield rig
    for _ in range(FIRST_BACKLOG + 1):
        permits.put(None)
    rig.worker.stop()


def test_a_busy_worker_keeps_the_newest_frames_and_runs_calls_first(rig):
    rig.worker.offer(0)
    assert rig.next() == 0
    assert [rig.worker.offer(frame) for frame in range(1, 6)] == [0, 0, 1, 1, 1]
    rig.worker.call(lambda: rig.begun.put("call"))
    assert [rig.next(), rig.begun.get(timeout=60), rig.next()] == ["call", 4, 5]


def test_frames_behind_the_first_are_kept_but_not_for_long(rig):
    rig.now += 100
    assert sum(rig.worker.offer(frame) for frame in range(FIRST_BACKLOG + 1)) == 1
    assert [rig.next(), rig.next()] == [1, 2]
    assert rig.worker.offer(100) == 0
    rig.now += CATCH_UP_S
    assert rig.worker.offer(101) == FIRST_BACKLOG - 2
    assert [rig.next(), rig.next()] == [100, 101]


def test_it_is_behind_while_frames_wait_soon_after_one_was_dropped(rig):
    rig.worker.offer(0)
    assert rig.next() == 0
    assert (rig.worker.offer(1), rig.worker.offer(2), rig.worker.is_behind) == (0, 0, False)
    assert (rig.worker.offer(3), rig.worker.is_behind) == (1, True)
    assert (rig.next(), rig.worker.is_behind, rig.next(), rig.worker.is_behind) == (2, True, 3, False)
    assert (rig.worker.offer(4), rig.worker.is_behind) == (0, True)
    rig.now += OVERLOAD_S
    assert not rig.worker.is_behind


def test_nothing_is_processed_after_a_failure():
    failures = queue.Queue()
    worker = Worker(lambda frame: 1 / frame, failures.put, size=2)
    worker.offer(0)
    assert isinstance(failures.get(timeout=60), ZeroDivisionError)
    worker.offer(1)
    assert worker.stop() == 1
