import threading

from oftrack_ros.worker import Worker


def test_a_busy_worker_keeps_the_newest_frames_and_runs_calls_first():
    done, started, gate, finished = [], threading.Event(), threading.Event(), threading.Event()

    def process(frame):
        started.set()
        gate.wait()
        done.append(frame)
        if frame == 5:
            finished.set()

    worker = Worker(process, done.append, size=2)
    worker.offer(0)
    started.wait()
    dropped = [worker.offer(frame) for frame in range(1, 6)]
    worker.call(lambda: done.append("call"))
    gate.set()
    finished.wait()
    assert worker.stop() == 0
    assert dropped == [False, False, True, True, True]
    assert done == [0, "call", 4, 5]


def test_nothing_is_processed_after_a_failure():
    failures, failed = [], threading.Event()
    worker = Worker(lambda frame: 1 / frame, lambda error: (failures.append(error), failed.set()), size=2)
    worker.offer(0)
    failed.wait()
    worker.offer(1)
    assert worker.stop() == 1
    assert [type(each) for each in failures] == [ZeroDivisionError]
