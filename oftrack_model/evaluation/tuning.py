"""Searching the tracking settings with Optuna, and checking the best on frames that the search never saw."""

import logging
import math
import tempfile
import time
from collections import deque
from collections.abc import Collection, Iterator
from collections.abc import Sequence as Many
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import optuna
from tqdm import tqdm

from oftrack_model.errors import OFTrackError, unknown
from oftrack_model.evaluation.clips import MIN_FRAMES, Clip, mean_hota, prepare, score_clip
from oftrack_model.evaluation.sequences import Sequence
from oftrack_model.settings import Settings
from oftrack_model.settings.tracking import TrackingSettings
from oftrack_model.workers import process_pool

logger = logging.getLogger(__name__)

Space = dict[str, tuple[Any, Any]]
_CPU_BACKENDS = ("openvino", "onnxruntime")


@dataclass(frozen=True)
class Plan:
    rates: tuple[str, ...] = ("native",)  # or frames per second
    held_share: float = 0.3
    trials: int = 100
    seconds: float = math.inf
    jobs: int = 1
    seed: int = 0


@dataclass
class Outcome:
    best: dict[str, Any]  # the searched settings
    trials: list[dict[str, Any]]  # each one's settings and "HOTA"; the first is the starting point
    tuned_on: tuple[dict[str, float], dict[str, float]]  # HOTA by rate, with the starting settings and the best
    held_out: tuple[dict[str, float], dict[str, float]]

    @property
    def gain(self) -> float:
        return self.held_out[1]["mean"] - self.held_out[0]["mean"]


def search_space(asked: Many[str], fixed: Collection[str]) -> Space:
    """The ranges of the `asked` settings, each NAME or NAME=LOW:HIGH; if none, all that declare one, less `fixed`."""
    options = Settings.options()
    if not asked:
        return {name: each.search for name, each in options.items() if each.search and name not in fixed}
    tunable = [
        name for name in (*TrackingSettings.options(), "min_score") if isinstance(options[name].default, int | float)
    ]
    space: Space = {}
    for entry in asked:
        name, _, limits = entry.partition("=")
        if (name := name.strip().replace("-", "_")) not in tunable or name == "section":
            raise unknown("setting to search", name, [each for each in tunable if each != "section"])
        declared = options[name]
        ends = limits.split(":") if limits else declared.search or (declared.low, declared.high)
        if isinstance(declared.default, bool):
            ends = False, True
        if len(ends) != 2 or None in ends or not declared.check(name, ends[0]) < declared.check(name, ends[1]):
            raise OFTrackError(f"give the range to search as {name}=LOW:HIGH, with LOW below HIGH")
        space[name] = declared.check(name, ends[0]), declared.check(name, ends[1])
    return space


def tune(sequences: Many[Sequence], checks: Many[Sequence], start: Settings, space: Space, plan: Plan) -> Outcome:
    """Search on `sequences`. The gain is measured on `checks` or, if there are none, on the end of each sequence."""
    if not space:
        raise OFTrackError("no setting is left to search")
    deadline = time.monotonic() + plan.seconds
    # Trials are many small steps, which gain from more processes and not from a GPU.
    backend = start.backend if start.backend in _CPU_BACKENDS else _CPU_BACKENDS[not find_spec("openvino")]
    start = replace(start, backend=backend, threads=start.threads or int(plan.jobs > 1))
    models = replace(start, min_score=min(start.min_score, space.get("min_score", (1.0,))[0]))
    shares = [(each, 0.0 if checks else plan.held_share) for each in sequences] + [(each, 1.0) for each in checks]
    with (
        tempfile.TemporaryDirectory(prefix="oftrack-tune-") as folder,
        ThreadPoolExecutor(plan.jobs) as readers,
        _workers(plan.jobs) as pool,
    ):
        jobs = [
            readers.submit(prepare, sequence, plan.rates, share, models, Path(folder, str(number)), pool)
            for number, (sequence, share) in enumerate(shares)
        ]
        clips = sorted((clip for job in jobs for clip in job.result()), key=lambda clip: -clip.length)
        tuned, held = (_Bench([c for c in clips if c.held_out == out], plan, start, models, pool) for out in (0, 1))
        if not (tuned.clips and held.clips):
            raise OFTrackError(f"tuning needs {MIN_FRAMES} labelled frames to tune on, and as many to hold out")
        held_before = held.submit({})
        trials = _search(tuned, space, plan, deadline)
        best, best_scores = max(trials, key=lambda trial: trial[1]["mean"])
        held_out = held.collect(held_before), held.collect(held.submit(best))
    history = [values | {"HOTA": scores["mean"]} for values, scores in trials]
    return Outcome(best, history, (trials[0][1], best_scores), held_out)


@dataclass
class _Bench:
    """Scores settings on clips, a job for each."""

    clips: list[Clip]
    plan: Plan
    start: Settings
    models: Settings
    pool: Executor

    def submit(self, values: dict[str, Any]) -> list[Future[float]]:
        return [self.pool.submit(score_clip, self.models, clip, asdict(self.start) | values) for clip in self.clips]

    def collect(self, jobs: list[Future[float]]) -> dict[str, float]:
        return mean_hota(self.clips, [job.result() for job in jobs], self.plan.rates)


def _search(bench: _Bench, space: Space, plan: Plan, deadline: float) -> list[tuple[dict[str, Any], dict[str, float]]]:
    """Each trial's settings and scores. They are told to the sampler in order, so timing changes no suggestion."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=plan.seed, multivariate=True, constant_liar=True)
    study = optuna.create_study(sampler=sampler, direction="maximize")
    first = {name: getattr(bench.start, name) for name in space}
    space = {name: (min(low, first[name]), max(high, first[name])) for name, (low, high) in space.items()}
    study.enqueue_trial(first)
    window = 1 if plan.jobs == 1 else 1 + math.ceil(2 * plan.jobs / len(bench.clips))  # keeps every worker busy
    running: deque[tuple[optuna.Trial, dict[str, Any], list[Future[float]]]] = deque()
    done: list[tuple[dict[str, Any], dict[str, float]]] = []
    with tqdm(total=plan.trials, desc="trials", leave=False, disable=None) as progress:
        try:
            while len(done) < plan.trials and not (done and time.monotonic() > deadline):
                while len(running) < min(window, plan.trials - len(done)):
                    trial = study.ask()
                    values = {name: _suggest(trial, name, *ends) for name, ends in space.items()}
                    values = values if trial.number else first
                    running.append((trial, values, bench.submit(values)))
                trial, values, jobs = running[0]
                scores = bench.collect(jobs)
                running.popleft()
                if all(scores["mean"] > earlier["mean"] for _, earlier in done):
                    logger.info(f"trial {trial.number + 1}: HOTA {scores['mean']:.2f}")
                done.append((values, scores))
                study.tell(trial, scores["mean"])
                progress.update()
        except KeyboardInterrupt:
            if not done:
                raise
            logger.warning("interrupted: checking the best settings so far; Ctrl-C again quits")
    for job in (job for _, _, jobs in running for job in jobs):
        job.cancel()
    return done


def _suggest(trial: optuna.Trial, name: str, low: Any, high: Any) -> Any:
    kind = type(Settings.options()[name].default)
    if kind is bool:
        return trial.suggest_categorical(name, [False, True])
    if kind is int:
        return trial.suggest_int(name, low, high)
    value = trial.suggest_float(name, low, high, log=0 < 10 * low <= high)
    return min(max(float(f"{value:.3g}"), float(low)), float(high))  # what is scored is what is written


@contextmanager
def _workers(count: int) -> Iterator[Executor]:
    """Processes even for one job: a thread that is caching a long video could not be stopped."""
    try:
        with process_pool(count) as pool:
            yield pool
    except BrokenExecutor as error:
        raise OFTrackError("a worker process died, perhaps for lack of memory; try fewer --jobs") from error
