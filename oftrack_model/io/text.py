"""Tracks and detections as lines of text."""

import json
import math
from collections.abc import Sequence

import numpy as np

from oftrack_model.formats import kitti, mot
from oftrack_model.objects import Detections, TrackedFrame

SUFFIXES = {"mot": ".txt", "kitti": ".txt", "jsonl": ".jsonl"}


def track_lines(form: str, frame: TrackedFrame, class_names: Sequence[str]) -> str:
    if form != "jsonl":
        return (mot if form == "mot" else kitti).lines(frame, class_names)
    rows = [
        {"id": identity, **row, "velocity_px_s": _numbers(velocity, 2)}
        | dict(zip(("age_s", "undetected_s"), _numbers(times_s, 3)))
        for identity, row, velocity, times_s in zip(
            frame.ids.tolist(),
            _rows(frame, class_names),
            frame.velocities_px_s,
            np.column_stack([frame.ages_s, frame.undetected_s]),
        )
    ]
    return _json_line(frame.index, frame.stamp, "tracks", rows)


def detection_lines(form: str, index: int, stamp: float, found: Detections, class_names: Sequence[str]) -> str:
    if form == "jsonl":
        return _json_line(index, stamp, "detections", _rows(found, class_names))
    if form == "mot":
        return mot.detection_lines(index, found, class_names)
    ids, unknown = np.full(len(found), -1), np.full(len(found), np.nan)
    motion = np.column_stack([unknown, unknown]), unknown, unknown, unknown
    return kitti.lines(
        TrackedFrame(index, stamp, ids, found.boxes, found.scores, found.class_ids, *motion), class_names
    )


def _rows(objects: TrackedFrame | Detections, class_names: Sequence[str]) -> list[dict]:
    return [
        {"class": class_names[class_id], "score": round(score, 4), "box": _numbers(box, 2)}
        for class_id, score, box in zip(objects.class_ids.tolist(), objects.scores.tolist(), objects.boxes)
    ]


def _numbers(values: np.ndarray, digits: int) -> list[float | None]:
    """JSON has no NaN."""
    return [round(value, digits) if math.isfinite(value) else None for value in values.tolist()]


def _json_line(index: int, stamp: float, key: str, rows: list[dict]) -> str:
    return json.dumps({"index": index, "stamp": stamp, key: rows}, separators=(",", ":")) + "\n"
