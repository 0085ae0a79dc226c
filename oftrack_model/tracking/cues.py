"""What the fitted scorers are told: of a track and a detection as a pair, and of a track by itself.

Every cue is free of the image's size, the frame rate and the class, and lies within a few units of zero.
A change here needs a new `fitted.FORMAT`, and a new fit.
"""

import math
from typing import NamedTuple

import numpy as np

from oftrack_model.kernels import Floats1D, Ints1D, Record, Singles2D, helper, kernel
from oftrack_model.tracking import likeness
from oftrack_model.tracking.appearance import Appearance
from oftrack_model.tracking.filtering import common_motion
from oftrack_model.tracking.gating import near_pairs
from oftrack_model.tracking.likeness import APPEARANCE_CUES
from oftrack_model.tracking.motion import POSITION, PP, VELOCITY
from oftrack_model.tracking.observation import CandidateRecords, Candidates, Observation
from oftrack_model.tracking.positions import HEIGHT, Image, Two, area, four, iou, shared_sides
from oftrack_model.tracking.tracks import HISTORY, HISTORY_S, SCORE, TrackRecords, Tracks
from oftrack_model.tracking.view import View, ViewRecords, view_of

TRACK_CUES = HISTORY_S.size * len(HISTORY) + 9
PAIR_CUES, DETECTION_CUES, PRODUCT_CUES = 18, 5, 3
FIRST_DETECTION_CUE = PAIR_CUES + APPEARANCE_CUES  # among a pair's
FIRST_TRACK_CUE = FIRST_DETECTION_CUE + DETECTION_CUES
MATCH_CUES = FIRST_TRACK_CUE + TRACK_CUES + PRODUCT_CUES
STATUS_CUES = TRACK_CUES + 5


class Pairs(NamedTuple):
    """Tracks and detections that are near enough to be one object."""

    rows: np.ndarray
    columns: np.ndarray
    ious: np.ndarray
    cues: np.ndarray  # (P, MATCH_CUES)


def status_cues(tracks: Tracks, seen: View, time_s: float, image: Image) -> tuple[np.ndarray, np.ndarray]:
    """(N, STATUS_CUES), and how much of each box is behind another. In front is lower in the image."""
    cues, covered = np.empty((len(tracks), STATUS_CUES), np.float32), np.empty(len(tracks))
    _status_cues(tracks.records, seen.records, time_s, image, cues, covered)
    return cues, covered


def pair_cues(tracks: Tracks, seen: View, known: Appearance, found: Candidates, frame: Observation) -> Pairs:
    """Distances are from where the Kalman filter predicts a track. Flow may have slid onto a neighbour, so where it
    puts the track, which is `seen`, is a cue of its own.
    """
    image, with_flow = frame.image, frame.flow is not None
    predicted = view_of(tracks.priors, image) if with_flow else seen
    tables = tracks.records, predicted.records, seen.records, found.records
    rows, columns, counts = near_pairs(tracks, predicted, seen, found, image)
    cues, ious = np.zeros((len(rows), MATCH_CUES), np.float32), np.empty(len(rows))
    _motion_cues(*tables, rows, columns, with_flow, image, np.empty(len(rows)), ious, cues)
    _context_cues(tracks.records, seen.records, found.records, rows, columns, counts, frame.time_s, image, cues)
    if frame.appearance is not None:
        likeness.fill_cues(known, frame.appearance, rows, columns, cues, PAIR_CUES)
        fill_products(cues)
    return Pairs(rows, columns, ious, cues)


@kernel
def fill_products(cues: Singles2D) -> None:
    """Appearance says more after a long gap, of a large object, and across a cut."""
    for pair in range(len(cues)):
        cosine, gap = cues[pair, PAIR_CUES + 1], cues[pair, FIRST_TRACK_CUE]
        cues[pair, -3] = cosine * gap
        cues[pair, -2] = cosine * cues[pair, FIRST_TRACK_CUE + 3] * max(gap - 1.0, 0.0)
        cues[pair, -1] = cosine * cues[pair, FIRST_TRACK_CUE + 8]


@helper
def _log1p(value: float) -> float:
    """Several times as quick as `math.log1p`, and as exact as a cue needs. Likewise `_tanh`."""
    return math.log(np.float32(1 + value))


@helper
def _tanh(value: float) -> float:
    return 1 - 2 / (math.exp(min(2 * value, 50.0)) + 1)


@helper
def _track_cues(track: Record, seen: Record, time_s: float, image: Image, own: np.ndarray) -> None:
    """Fills the first TRACK_CUES of `own`."""
    size = math.sqrt(seen.sides[0] * seen.sides[1])
    own[0] = _log1p((time_s - track.detected_s) * 10)
    own[1] = _log1p(min(track.hits - 1.0, 8.0))
    own[2] = _log1p(math.sqrt(track.prior[PP, 0]) * 4 / size)
    own[3] = _log1p(min(size * 40 / image.scale_px, 8.0))
    own[4], own[5], own[6] = track.confidence, track.confidence < 0, seen.inside
    own[7], own[8] = track.covered, track.before_cut
    for k in range(TRACK_CUES - 9):
        own[9 + k] = track.history[k // len(HISTORY), k % len(HISTORY)]


@helper
def _strength(track: Record, row: int) -> float:
    """Of two equal tracks, the older counts as the better."""
    return track.history[1, SCORE] + track.history[2, SCORE] - 1e-9 * row


@kernel
def _status_cues(
    tracks: TrackRecords, view: ViewRecords, time_s: float, image: Image, cues: Singles2D, covered: Floats1D
) -> None:
    """After the TRACK_CUES: how far better tracks overlap a track, those in front cover it, and it leaves the image."""
    for row in range(len(tracks)):
        track, seen, own = tracks[row], view[row], cues[row]
        _track_cues(track, seen, time_s, image, own)
        own_box, strength = four(seen.box), _strength(track, row)
        overlap = share = hidden = threat = 0.0
        for other in range(len(tracks)):
            rival, rival_box = tracks[other], four(view[other].box)
            width, height = shared_sides(own_box, rival_box)
            if width * height > 0:
                inside = width * height / max(area(own_box), 1e-9)
                if _strength(rival, other) > strength and rival.group == track.group:
                    both = iou(own_box, rival_box)
                    overlap, share = max(overlap, both), max(share, inside)
                    threat = max(threat, both * _strength(rival, other))
                if rival_box[3] > own_box[3] and rival.history[0, SCORE] > 0.3:
                    hidden = max(hidden, inside)
        own[-5], own[-4], own[-3], own[-2], covered[row] = overlap, share, hidden, threat, hidden
        offset = track.state[POSITION, 0] - image.centre_px
        outwards = (1.0 * (offset > 0) - (offset < 0)) * track.state[VELOCITY, 0]
        own[-1] = _tanh(outwards / seen.sides[0]) if seen.inside < 1 else 0.0


@helper
def _miss(predicted: Record, detection: Record, axis: int) -> float:
    """From the predicted position to the detection's; for the centre, to that of the whole of a partly hidden box."""
    miss = detection.position[axis] - predicted.position[axis]
    if axis >= 2:
        return miss
    lost = max(predicted.sides[axis] - (detection.box[axis + 2] - detection.box[axis]), 0.0)
    return miss + detection.hidden[axis] * lost / 2


@helper
def _jolt(
    predicted: ViewRecords, found: CandidateRecords, rows: Ints1D, columns: Ints1D, ious: Floats1D, scratch: Floats1D
) -> Two:
    """The miss that the likely pairs share, which is a jolt of the camera."""
    across = down = 0.0
    for axis in range(2):
        count = 0
        for pair in range(len(rows)):
            if ious[pair] > 0.3 and found[columns[pair]].score > 0.4:
                scratch[count] = _miss(predicted[rows[pair]], found[columns[pair]], axis)
                count += 1
        across, down = down, common_motion(scratch, count)
    return across, down


@helper
def _squashed(value: float) -> float:
    return _log1p(min(abs(value), 50.0))


@kernel
def _motion_cues(
    tracks: TrackRecords,
    predictions: ViewRecords,
    view: ViewRecords,
    found: CandidateRecords,
    rows: Ints1D,
    columns: Ints1D,
    with_flow: bool,
    image: Image,
    scratch: Floats1D,
    ious: Floats1D,
    cues: Singles2D,
) -> None:
    """Fills the pairs' `ious`, and their PAIR_CUES but for those of rivals."""
    for pair in range(len(rows)):
        ious[pair] = iou(four(view[rows[pair]].box), four(found[columns[pair]].box))
    jolt = _jolt(predictions, found, rows, columns, ious, scratch)
    for pair in range(len(rows)):
        row, detection, own = rows[pair], found[columns[pair]], cues[pair]
        predicted, seen, prior = predictions[row], view[row], tracks[row].prior
        for axis in range(2):
            shift, unit = _miss(predicted, detection, axis), seen.sides[axis] / 4
            growth = _miss(predicted, detection, axis + 2)
            own[axis], own[2 + axis] = _squashed(shift / unit), _squashed(growth * 6)
            own[4 + axis] = _squashed(shift * shift / (prior[PP, axis] + unit * unit * 16 * 0.004))
            own[6 + axis] = _squashed(growth * growth / (prior[PP, axis + 2] + 0.004))
            own[8 + axis] = _squashed((shift - jolt[axis]) / unit)  # what is left if the camera jolted
            own[14 + axis] = _tanh(growth * 3)
            if with_flow:  # how much better flow explains the detection, in distance
                own[17] += own[axis] - _log1p(abs(detection.position[axis] - seen.position[axis]) / unit)
        # What is left of the shift if the object stands still as the camera nears it.
        loomed = (predicted.position[0] - image.centre_px) * (math.exp(_miss(predicted, detection, HEIGHT)) - 1)
        own[10] = _squashed((_miss(predicted, detection, 0) - loomed) / (seen.sides[0] / 4))
        overlap = iou(four(predicted.box), four(detection.box))
        own[13], own[16] = overlap, ious[pair] - overlap


@kernel
def _context_cues(
    tracks: TrackRecords,
    view: ViewRecords,
    found: CandidateRecords,
    rows: Ints1D,
    columns: Ints1D,
    counts: Ints1D,
    time_s: float,
    image: Image,
    cues: Singles2D,
) -> None:
    """Fills each pair's numbers of rivals, its DETECTION_CUES and its TRACK_CUES."""
    for pair in range(len(rows)):
        row, detection, own = rows[pair], found[columns[pair]], cues[pair]
        own[11], own[12] = _squashed(counts[row] - 1.0), _squashed(counts[len(tracks) + columns[pair]] - 1.0)
        own[FIRST_DETECTION_CUE] = detection.score
        for axis in range(2):
            own[FIRST_DETECTION_CUE + 1 + axis] = abs(detection.cut[axis])
            own[FIRST_DETECTION_CUE + 3 + axis] = abs(detection.hidden[axis])
        if pair and rows[pair - 1] == row:
            for k in range(FIRST_TRACK_CUE, FIRST_TRACK_CUE + TRACK_CUES):
                own[k] = cues[pair - 1, k]
        else:
            _track_cues(tracks[row], view[row], time_s, image, own[FIRST_TRACK_CUE:])
