"""Running jobs one after another, in several processes, or on a Dask cluster. One that fails stops no other."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass, field, replace
from logging.handlers import BufferingHandler

from tqdm import tqdm

from oftrack_model.cli.console import explain, stop_cleanly
from oftrack_model.cli.jobs import Job
from oftrack_model.cli.receipts import Receipt
from oftrack_model.errors import OFTrackError
from oftrack_model.workers import process_pool

logger = logging.getLogger(__name__)

_CONNECT_TIMEOUT_S = 10


@dataclass
class Outcome:
    line: str
    failed: bool = False
    warnings: list[str] = field(default_factory=list)  # from another process


def run_all(jobs: list[Job], processes: int = 1, dask_address: str | None = None) -> int:
    """Returns the exit status."""
    todo, receipts = [], {job.name: Receipt(job) for job in jobs if job.resumable}
    for job in jobs:
        if job.resumable and receipts[job.name].is_valid():
            logger.info(f"{job.name}: kept from an earlier run with the same input and settings")
        else:
            todo.append(job)
    outcomes: Iterable[tuple[Job, Outcome]]
    if dask_address and todo:
        outcomes = _on_dask(todo, dask_address)
    elif len(jobs) == 1:  # its error is the command's
        outcomes = [(job, Outcome(job.run(progress=True))) for job in todo]
    elif min(processes, len(todo)) > 1:
        outcomes = _in_processes(todo, min(processes, len(todo)))
    else:
        outcomes = ((job, _attempt(job, progress=True)) for job in todo)
    failed = []
    for job, outcome in outcomes:
        for warning in outcome.warnings:
            logger.warning(warning)
        if outcome.failed:
            failed.append(job.name)
            tqdm.write(f"{job.name}: error: {outcome.line}", file=sys.stderr)
            continue
        if job.resumable:
            receipts[job.name].write()
        logger.info(outcome.line)
    if failed and len(jobs) > 1:
        raise OFTrackError(f"{len(failed)} of {len(jobs)} inputs failed: {', '.join(sorted(failed))}")
    return len(failed)


def _attempt(job: Job, progress: bool = False) -> Outcome:
    try:
        return Outcome(job.run(progress))
    except Exception as error:
        return Outcome(explain(error), failed=True)


def _attempt_elsewhere(job: Job) -> Outcome:
    """With the warnings, which would be lost in a worker's log."""
    package, handler = logging.getLogger("oftrack_model"), BufferingHandler(sys.maxsize)
    handler.setLevel(logging.WARNING)
    package.addHandler(handler)
    try:
        return replace(_attempt(job), warnings=[record.getMessage() for record in handler.buffer])
    finally:
        package.removeHandler(handler)


def _gather(executor: Executor, work: Callable[[Job], Outcome], jobs: list[Job]) -> Iterator[tuple[Job, Outcome]]:
    futures = {executor.submit(work, job): job for job in jobs}
    for future in tqdm(as_completed(futures), total=len(jobs), unit="input", leave=False, disable=None):
        error = future.exception()  # the worker itself died
        yield futures[future], Outcome(explain(error), failed=True) if error else future.result()


def _on_dask(jobs: list[Job], address: str) -> Iterator[tuple[Job, Outcome]]:
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OFTrackError(f"cannot reach a Dask scheduler at {address}: {explain(error)}") from error
    with client:
        if not client.nthreads():
            logger.warning(f"the cluster at {address} has no workers yet; waiting for them")
        yield from _gather(client.get_executor(pure=False), _attempt_elsewhere, [job.portable() for job in jobs])


def _in_processes(jobs: list[Job], processes: int) -> Iterator[tuple[Job, Outcome]]:
    from oftrack_model.runtime.cpu import usable_cores

    share = max(1, usable_cores() // processes)
    jobs = [replace(job, settings=replace(job.settings, threads=job.settings.threads or share)) for job in jobs]
    with process_pool(processes) as pool:
        yield from _gather(pool, _attempt_in_child, jobs)


def _attempt_in_child(job: Job) -> Outcome:
    try:
        with stop_cleanly():
            return _attempt_elsewhere(job)
    except SystemExit:
        os._exit(1)  # the unfinished files are gone; the pool would catch the exception and start the next job
