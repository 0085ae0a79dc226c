"""Matching tracks with detections: log-odds for each plausible pair, then an optimal assignment."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from oftrack_model import boxes as box
from oftrack_model.objects import Detections
from oftrack_model.tracking import motion
from oftrack_model.tracking.tracks import Tracks

GATE_SIGMAS = 4.0
W = dict(motion=0.5, spread=0.25, iou=3.0, look=4.0, score=2.0, tentative=-1.0, lost=-0.5, bias=-3.0)


def affinities(
    tracks: Tracks,
    detections: Detections,
    variance: np.ndarray,
    similarity: np.ndarray | None,
    allowed: np.ndarray,
    time_s: float,
) -> np.ndarray:
    """(tracks, detections) log-odds that a pair is one object; `-inf` outside the gate or where not `allowed`."""
    positions, measured = tracks.states[:, motion.POSITION], motion.measure(detections.boxes)
    reach = GATE_SIGMAS * np.sqrt(tracks.states[:, motion.PP, :2]) + np.exp(positions[:, 2:])
    near = [np.abs(positions[:, axis, None] - measured[:, axis]) < reach[:, axis, None] for axis in (0, 1)]
    rows, columns = np.nonzero(allowed & near[0] & near[1])

    spread = tracks.states[rows, motion.PP] + variance[columns]
    distance = 2.5 * np.log1p((positions[rows] - measured[columns]) ** 2 / (4 * spread)).sum(axis=1)
    vagueness = np.log(spread / variance[columns]).sum(axis=1) / 2
    overlap = box.iou(motion.boxes_at(positions)[rows], detections.boxes[columns])
    odds = np.full(allowed.shape, -np.inf)
    odds[rows, columns] = (
        W["bias"]
        - W["motion"] * distance
        - W["spread"] * vagueness
        + W["iou"] * overlap
        + W["look"] * (0.75 if similarity is None else similarity[rows, columns])
        + W["score"] * detections.scores[columns]
        + W["tentative"] * (tracks.ids[rows] == 0)
        + W["lost"] * (tracks.misses[rows] > 0)
    )
    return odds


def assign(gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the pairs with the largest total gain; a pair without gain stays apart."""
    rows, columns = linear_sum_assignment(np.maximum(gains, 0), maximize=True)
    kept = gains[rows, columns] > 0
    return rows[kept], columns[kept]
