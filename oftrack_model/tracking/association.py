"""Matching tracks with detections, and giving a new track the ID of the lost one that it continues."""

from typing import NamedTuple

import numpy as np

from oftrack_model.assignment import best_pairs
from oftrack_model.kernels import Bools1D, Floats2D, Ints1D, Singles1D, Singles2D, kernel
from oftrack_model.tracking.cues import PAIR_CUES, Pairs
from oftrack_model.tracking.likeness import USUAL_COSINE
from oftrack_model.tracking.tracks import TrackRecords, Tracks

YOUNG_S = 1.0
RENAMING_COST = 0.5  # the log-odds that a track needs to give up an ID under which it has been shown
OVERLAP_S = 0.21  # a lost track may have taken detections for this long after the birth of a tentative successor
SAME_LOOK, SAME_LOOK_GAIN = 0.88, 25.0  # a cosine that different objects seldom reach; log-odds for each unit above it


class Matching(NamedTuple):
    pairs: Pairs
    log_odds: np.ndarray  # of each pair
    margin: float
    partners: np.ndarray  # (N,) each track's detection, or -1
    is_free: np.ndarray  # (M,) no track took it


def match(pairs: Pairs, log_odds: np.ndarray, margin: float, shape: tuple[int, int]) -> Matching:
    """The matching with the largest total gain. A pair without gain stays apart."""
    gains = np.zeros(shape)
    _spread(pairs.rows, pairs.columns, log_odds, margin, gains)
    partners, is_free = np.empty(shape[0], np.int64), np.empty(shape[1], bool)
    rows, columns = best_pairs(gains)
    _settle(gains, rows, columns, partners, is_free)
    return Matching(pairs, log_odds, margin, partners, is_free)


@kernel
def _spread(rows: Ints1D, columns: Ints1D, log_odds: Singles1D, margin: float, gains: Floats2D) -> None:
    for pair in range(len(rows)):
        gains[rows[pair], columns[pair]] = max(log_odds[pair] - margin, 0.0)


@kernel
def _settle(gains: Floats2D, rows: Ints1D, columns: Ints1D, partners: Ints1D, is_free: Bools1D) -> None:
    for row in range(len(partners)):
        partners[row] = -1
    for column in range(len(is_free)):
        is_free[column] = True
    for n in range(len(rows)):
        if gains[rows[n], columns[n]] > 0:
            partners[rows[n]], is_free[columns[n]] = columns[n], False


def predecessors(tracks: Tracks, matching: Matching, time_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Lost tracks, and the young ones that continue them.

    An object that steps out of cover is first seen in part, matches badly and starts a track, which then wins its
    detections. So while that track is young, the lost tracks are asked again, without it as a rival. A lost track's box
    may have shrunk and drifted as it was covered, so here a nearly equal appearance outweighs a poor overlap.
    """
    pairs, log_odds, margin, partners, is_free = matching
    gains, owners = np.zeros((len(partners), len(partners))), np.empty(len(is_free), np.int64)
    scored = pairs.rows, pairs.columns, pairs.cues, log_odds, margin
    if not _succession_gains(tracks.records, partners, *scored, time_s, owners, gains):
        return partners[:0], partners[:0]
    lost, young = np.flatnonzero(gains.any(axis=1)), np.flatnonzero(gains.any(axis=0))
    gains = gains[lost[:, None], young]
    old, new = best_pairs(gains)
    return lost[old], young[new]


@kernel
def _succession_gains(
    tracks: TrackRecords,
    partners: Ints1D,
    rows: Ints1D,
    columns: Ints1D,
    cues: Singles2D,
    log_odds: Singles1D,
    margin: float,
    time_s: float,
    owners: Ints1D,
    gains: Floats2D,
) -> bool:
    """Fills the `gains` of each lost track, by row, from each young one, by column. True if there is any."""
    for column in range(len(owners)):
        owners[column] = -1
    for row in range(len(partners)):
        if (partners[row] >= 0) & tracks[row].shown & ((tracks[row].id == 0) | (tracks[row].born_s > time_s - YOUNG_S)):
            owners[partners[row]] = row
    any_gain = False
    for pair in range(len(rows)):
        lost, young = rows[pair], owners[columns[pair]]
        if young >= 0:
            track, heir, named = tracks[lost], tracks[young], tracks[young].id > 0
            alike = max(cues[pair, PAIR_CUES + 1] + USUAL_COSINE - SAME_LOOK, 0.0)
            gain = log_odds[pair] - margin + SAME_LOOK_GAIN * alike - RENAMING_COST * named
            earlier = (track.detected_s < heir.born_s + OVERLAP_S * (not named)) & (track.born_s < heir.born_s)
            if (gain > 0) & (track.id > 0) & track.missed & earlier:
                gains[lost, young], any_gain = gain, True
    return any_gain
