"""Starting, continuing, showing and ending tracks. These functions write to the table that a step is building."""

import math

import numpy as np

from oftrack_model.kernels import Bools1D, Ints1D, Record, Singles1D, helper, kernel
from oftrack_model.settings import Settings
from oftrack_model.tracking import motion
from oftrack_model.tracking.motion import POSITION, MotionNoise, NoiseTable
from oftrack_model.tracking.observation import CandidateRecords, Candidates, Observation
from oftrack_model.tracking.positions import Four, Image, four, iou
from oftrack_model.tracking.tracks import HISTORY, HISTORY_S, MAX_OBJECTS, TrackRecords, Tracks
from oftrack_model.tracking.view import View, ViewRecords

MAX_CLASS_LEAD = 5.0
FIRST_INTERVAL_S, LONGEST_INTERVAL_S = 0.1, 0.2  # what a first detection counts for, and any keyframe at most
EPSILON_S = 0.001  # durations are often whole numbers of frames, and jitter should not decide such ties
_EVERYWHERE = (-math.inf, -math.inf, math.inf, math.inf)


def to_start(found: Candidates, is_free: np.ndarray, settings: Settings) -> np.ndarray:
    """The detections that start tracks."""
    columns = np.empty(len(found), np.int64)
    return columns[: _list_starters(found.records, is_free, settings.birth_score, columns)]


def newborn(found: Candidates, keys: np.ndarray, seen: Observation, settings: Settings, noise: MotionNoise) -> Tracks:
    tracks = Tracks.zeros(len(found))
    where = seen.time_s, _fovea(seen), seen.image
    _start(tracks.records, found.records, keys, *where, noise.table, settings.detection_noise)
    return tracks


def record_keyframe(
    tracks: Tracks, view: View, found: Candidates, partners: np.ndarray, seen: Observation, interval_s: float
) -> None:
    """The tracks without a partner among the detections were missed. Close keyframes repeat each other, so each counts
    by the time since the last. `view` is from before the detections corrected the tracks.
    """
    interval_s = min(interval_s, LONGEST_INTERVAL_S)
    _record(tracks.records, view.records, found.records, partners, seen.time_s, interval_s, _fovea(seen))


def show_and_keep(tracks: Tracks, view: View, returns: np.ndarray, time_s: float, settings: Settings) -> np.ndarray:
    """Sets `tracks.shown`, and returns which tracks live on. `returns` is each one's chance of being detected again."""
    kept = np.empty(len(tracks), bool)
    showing = settings.show_score, settings.confirm_score, settings.coast_s, settings.hold_s, settings.hold_chance
    ending = settings.end_chance, max(settings.max_lost_s, settings.hold_s)
    _show_and_keep(tracks.records, view.records, returns, time_s - EPSILON_S, *showing, *ending, kept)
    if len(kept) > MAX_OBJECTS:
        kept[np.lexsort((-tracks.scores, -tracks.detected_s))[MAX_OBJECTS:]] = False
    return kept


@kernel
def give_ids(tracks: TrackRecords, kept: Bools1D, next_id: int) -> int:
    """Numbers the tracks that are shown for the first time. Returns the next ID after theirs."""
    for row in range(len(tracks)):
        if tracks[row].shown & kept[row] & (tracks[row].id == 0):
            tracks[row].id = next_id
            next_id += 1
    return next_id


@kernel
def _list_starters(found: CandidateRecords, is_free: Bools1D, birth_score: float, columns: Ints1D) -> int:
    count = 0
    for column in range(len(found)):
        if is_free[column] & (found[column].score >= birth_score) & (not found[column].is_part):
            columns[count] = column
            count += 1
    return count


def _fovea(seen: Observation) -> Four:
    if seen.fovea is None:
        return _EVERYWHERE
    left, top, right, bottom = map(float, seen.fovea)
    return left, top, right, bottom


@helper
def _add_evidence(track: Record, detected: bool, score: float, overlap: float, fovea: Four, interval_s: float) -> None:
    """Moves the track's running means of HISTORY. Outside the fovea a small object is missed more often."""
    x, y = track.state[POSITION, 0], track.state[POSITION, 1]
    outside = (x < fovea[0]) | (y < fovea[1]) | (x > fovea[2]) | (y > fovea[3])
    evidence = 1.0 * detected, score, score * score, overlap, max(track.confidence, 0.0), 1.0 * outside
    for mean in range(len(HISTORY_S)):
        rate = -math.expm1(-interval_s / HISTORY_S[mean])
        for kind in range(len(HISTORY)):
            track.history[mean, kind] += rate * (evidence[kind] - track.history[mean, kind])


@kernel
def _start(
    tracks: TrackRecords,
    found: CandidateRecords,
    keys: Ints1D,
    time_s: float,
    fovea: Four,
    image: Image,
    noises: NoiseTable,
    setting: float,
) -> None:
    """`tracks` are zeros."""
    noise = noises[0]
    for row in range(len(tracks)):
        track, detection = tracks[row], found[row]
        errors = motion.detection_errors(detection.score, noise, setting)
        motion.start(track.state, four(detection.box), errors, image, noise)
        motion.copy_state(track.state, track.prior)
        track.key, track.hits, track.confidence = keys[row], 1, -1.0
        track.class_id, track.class_lead, track.group = detection.class_id, detection.score, detection.group
        track.born_s, track.detected_s, track.detection_row = time_s, time_s, detection.row
        _add_evidence(track, True, detection.score, 0.0, fovea, FIRST_INTERVAL_S)


@kernel
def _record(
    tracks: TrackRecords,
    view: ViewRecords,
    found: CandidateRecords,
    partners: Ints1D,
    time_s: float,
    interval_s: float,
    fovea: Four,
) -> None:
    for row in range(len(tracks)):
        track, score, overlap = tracks[row], 0.0, 0.0
        track.missed = partners[row] < 0
        if not track.missed:
            detection = found[partners[row]]
            score, overlap = detection.score, iou(four(view[row].box), four(detection.box))
            track.hits += 1
            track.detected_s, track.detection_row, track.before_cut = time_s, detection.row, False
            # A weighted majority vote needs only the leading class and its lead (Boyer and Moore).
            lead = track.class_lead + (score if detection.class_id == track.class_id else -score)
            if lead < 0:
                track.class_id = detection.class_id
            track.class_lead = min(abs(lead), MAX_CLASS_LEAD)
        _add_evidence(track, not track.missed, score, overlap, fovea, interval_s)


@kernel
def _show_and_keep(
    tracks: TrackRecords,
    view: ViewRecords,
    returns: Singles1D,
    time_s: float,
    show_score: float,
    confirm_score: float,
    coast_s: float,
    hold_s: float,
    hold_chance: float,
    end_chance: float,
    longest_s: float,
    kept: Bools1D,
) -> None:
    for row in range(len(tracks)):
        track, inside = tracks[row], view[row].inside
        undetected_s = time_s - track.detected_s
        recent = (not track.missed) | ((undetected_s < coast_s) & (track.id > 0))
        confirmed = (track.hits > 1) | (track.class_lead >= confirm_score - 1e-6)  # the lead is its one score
        # Hidden, as against false or gone.
        held = track.shown & (hold_s > 0) & (undetected_s < hold_s) & (returns[row] > hold_chance) & (inside > 0.9)
        track.shown = (((track.score >= show_score) & recent & confirmed) | held) & (inside > 0.05)

        outside = (inside < 0.5) & (track.id > 0)  # it is in nobody's way, and the camera may turn back to it
        hopeful = (not track.missed) | track.shown | (returns[row] > end_chance) | outside
        followed = (not track.missed) & (track.confidence > 0.5)
        kept[row] = hopeful & ((undetected_s < longest_s) | followed)
