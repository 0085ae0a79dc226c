"""Worker processes that never outlive the command that started them."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager

from tqdm import tqdm


@contextmanager
def process_pool(count: int) -> Iterator[Executor]:
    """The workers get SIGTERM when an exception leaves the block, or when this process is killed."""
    others = set(multiprocessing.active_children())
    # Spawned, since a fork would copy the state of OpenCV's and CUDA's threads but not the threads.
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_child) as pool:
        try:
            yield pool
        except BaseException:
            for child in set(multiprocessing.active_children()) - others:
                child.terminate()
            raise


def _start_child() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C too, and ends its children
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a child that is ended would leave behind
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
