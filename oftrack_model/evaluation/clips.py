"""The pieces of footage that settings are scored on: a sequence's frames at one rate, cached, with their truth."""

import pickle
from collections.abc import Sequence as Many
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from oftrack_model.errors import OFTrackError
from oftrack_model.evaluation import metrics
from oftrack_model.evaluation.replay import Seen, load_perception, remember, replay
from oftrack_model.evaluation.sequences import Sequence
from oftrack_model.evaluation.truth import Truth
from oftrack_model.formats.classes import canonical
from oftrack_model.io.folders import FolderSource
from oftrack_model.settings import Settings

MIN_FRAMES = 10
_CHUNK = 64  # images that one job reads


@dataclass(frozen=True)
class Clip:
    """Small, since it goes to a worker for every trial; the rest is in `file`, which a worker reads once."""

    name: str
    rates: tuple[str, ...]  # all that come to this stride
    held_out: bool
    length: int
    file: Path


@dataclass
class _Content:
    frames: list[Seen]
    truth: Truth
    classes: tuple[str, ...]  # to track
    targets: list[str]  # to score


def prepare(
    sequence: Sequence, rates: Many[str], held_share: float, settings: Settings, folder: Path, pool: Executor
) -> list[Clip]:
    """Cache a sequence in `folder`, and cut it into clips: its last `held_share` of labelled frames is held out."""
    labelled = sequence.labelled[1]
    classes, targets = _classes(sequence.truth(labelled), settings)
    source, span = sequence.open(), range(labelled[0], labelled[-1] + 1)
    strides = {rate: 1 if rate == "native" else max(1, round(source.fps / float(rate))) for rate in rates}
    wanted = [index for index in span if any(index % stride == 0 for stride in strides.values())]
    size = _CHUNK if isinstance(source, FolderSource) else len(wanted) or 1  # videos and bags are read from the start
    folder.mkdir()
    chunks = [wanted[start : start + size] for start in range(0, len(wanted), size)]
    jobs = [pool.submit(_remember, settings, sequence, set(chunk), classes, folder) for chunk in chunks]
    seen = [
        frame for job in tqdm(jobs, f"caching {sequence.name}", leave=False, disable=None) for frame in job.result()
    ]
    boundary = np.append(labelled, labelled[-1] + 1)[round(len(labelled) * (1 - held_share))]
    clips = []
    for stride in dict.fromkeys(strides.values()):
        for held_out in (False, True):
            frames = [each for each in seen if each.index % stride == 0 and (each.index >= boundary) == held_out]
            truth = sequence.truth(np.array([each.index for each in frames], int))
            present = [target for target in targets if target in truth.classes]
            if len(truth.frames) >= MIN_FRAMES and present:
                file = folder / f"clip-{stride}-{held_out}"
                file.write_bytes(pickle.dumps(_Content(frames, truth, classes, present)))
                same = tuple(rate for rate in strides if strides[rate] == stride)
                clips.append(Clip(sequence.name, same, held_out, len(frames), file))
    return clips


def _classes(truth: Truth, settings: Settings) -> tuple[tuple[str, ...], list[str]]:
    """The classes to track and to score. Labels that name none are of people, as in MOT, or else of those set."""
    if not settings.classes:
        return tuple(name or "person" for name in truth.classes), truth.classes
    targets = [name for name in truth.classes if name in ("", *map(canonical, settings.classes))]
    if not targets:
        raise OFTrackError(f"{truth.name} labels {', '.join(truth.classes)}, none of which is among the classes set")
    return settings.classes, targets


def _remember(settings: Settings, sequence: Sequence, wanted: set[int], classes: Many[str], folder: Path) -> list[Seen]:
    return remember(settings, sequence.read(wanted), classes, folder)


@cache
def _content(file: Path) -> _Content:
    return pickle.loads(file.read_bytes())  # written by `prepare`, in a folder that is private to this run


def score_clip(model_settings: Settings, clip: Clip, settings: dict[str, Any]) -> float:
    """The HOTA of tracking `clip` with `settings`."""
    content = _content(clip.file)
    results = replay(load_perception(model_settings), content.frames, settings | {"classes": content.classes})
    truth = content.truth
    return metrics.hota([truth.pair(results, truth.target_for(results, name)) for name in content.targets])


def mean_hota(clips: Many[Clip], scores: Many[float], rates: Many[str]) -> dict[str, float]:
    """For each rate the mean over its clips, and under "mean" that over `rates`, in which a repeat counts again."""
    by_rate = {rate: [score for clip, score in zip(clips, scores) if rate in clip.rates] for rate in rates}
    means = {rate: float(np.mean(values)) for rate, values in by_rate.items() if values}
    return means | {"mean": float(np.mean([means[rate] for rate in rates if rate in means]))}
