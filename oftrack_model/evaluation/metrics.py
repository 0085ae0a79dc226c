"""HOTA, CLEAR and identity metrics, computed by TrackEval on rows in memory."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from oftrack_model.evaluation.truth import Truth
from oftrack_model.formats import Labels
from oftrack_model.objects import TrackedFrame

Measures = dict[str, Any]  # TrackEval's fields for one class of one sequence, or for several combined
PERCENTAGES = ("HOTA", "DetA", "AssA", "MOTA", "IDF1")
COUNTS = {
    "switches": "IDSW",
    "fragments": "Frag",
    "mostly_tracked": "MT",
    "mostly_lost": "ML",
    "misses": "CLR_FN",
    "false_boxes": "CLR_FP",
}


@cache
def _metrics() -> list[Any]:
    from trackeval import metrics

    return [kind({"PRINT_CONFIG": False}) for kind in (metrics.HOTA, metrics.CLEAR, metrics.Identity)]


def hota(pairs: Sequence[dict[str, Any]]) -> float:
    """HOTA alone, in percent, of what `Truth.pair` gave for one or more classes."""
    metric = _metrics()[0]
    return 100 * float(metric.combine_sequences(dict(enumerate(map(metric.eval_sequence, pairs))))["HOTA"].mean())


def measure(paired: dict[str, Any]) -> Measures:
    """Every metric of what `Truth.pair` gave."""
    return {name: value for metric in _metrics() for name, value in metric.eval_sequence(paired).items()}


def combine(parts: Sequence[Measures]) -> Measures:
    """Sequences or classes as one, weighted by their boxes, as the benchmarks' leaderboards do."""
    numbered = dict(enumerate(parts))
    return {name: value for metric in _metrics() for name, value in metric.combine_sequences(numbered).items()}


def summarise(measures: Measures) -> dict[str, float]:
    """The figures that are shown: PERCENTAGES from 0 to 100, and COUNTS."""
    means = {name: measures[name].mean() if name in PERCENTAGES[:3] else measures[name] for name in PERCENTAGES}
    counts = {name: int(measures[field]) for name, field in COUNTS.items()}
    return {name: 100 * float(value) for name, value in means.items()} | counts


def score(truth: Truth, results: Labels | Iterable[TrackedFrame], target: str | None = None) -> dict[str, float]:
    """The figures of one class, by default the truth's commonest. A TrackedFrame's tracks all count as that class."""
    labels = results if isinstance(results, Labels) else Labels.from_tracks(results)
    return summarise(measure(truth.pair(labels, next(iter(truth.classes), "") if target is None else target)))
