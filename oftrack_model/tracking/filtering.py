"""The Kalman filter over a table of tracks: predicting them, and correcting them with flow and with detections."""

import numpy as np

from oftrack_model.kernels import Bools1D, Floats1D, Floats2D, Ints1D, Record, helper, kernel
from oftrack_model.tracking import motion
from oftrack_model.tracking.motion import NoiseTable
from oftrack_model.tracking.observation import CandidateRecords
from oftrack_model.tracking.positions import Four, Image, four
from oftrack_model.tracking.tracks import TrackRecords

CONFIDENT = 0.6  # of flow
INDEPENDENT_S, MOST_REPETITION = 0.1, 4.0


def repetition(interval_s: float) -> float:
    """What a keyframe's errors are multiplied by, `interval_s` after the last.

    A detector makes the same error in frames that are close together, as when its box stretches over two people who
    cross. Taken as independent, such boxes would soon give a track the wrong size and speed.
    """
    return max(INDEPENDENT_S / max(interval_s, INDEPENDENT_S / MOST_REPETITION), 1.0)


@kernel
def predict(tracks: TrackRecords, step_s: float, camera: Four, image: Image, noises: NoiseTable, push: float) -> None:
    """Carry the tracks to the next frame, of which nothing else is known yet."""
    noise = noises[0]
    for row in range(len(tracks)):
        track = tracks[row]
        motion.predict(track.state, step_s, track.missed, image, noise, push)
        motion.shift(track.state, camera, noise)
        motion.copy_state(track.state, track.prior)
        track.confidence, track.detection_row = -1.0, -1


@kernel
def take_flow(
    tracks: TrackRecords,
    before: TrackRecords,
    rows: Ints1D,
    boxes: Floats2D,
    confidence: Floats1D,
    image: Image,
    noises: NoiseTable,
    setting: float,
) -> None:
    noise = noises[0]
    for n in range(len(rows)):
        track = tracks[rows[n]]
        track.confidence = 0.0 if track.before_cut else confidence[n]
        box = motion.whole_box(four(boxes[n]), (0.0, 0.0), motion.sides(before[rows[n]].state), image, noise)
        motion.correct(track.state, box, motion.flow_errors(track.confidence, noise, setting), image, noise)


@helper
def _forget_flow(track: Record) -> None:
    if track.confidence > 0:
        motion.copy_state(track.prior, track.state)
        track.confidence = 0.0


@kernel
def take_back_flow(
    tracks: TrackRecords, rows: Ints1D, columns: Ints1D, ious: Floats1D, partners: Ints1D, is_free: Bools1D
) -> None:
    """Flow is taken back where the track's detection disagrees. Where there is none, flow that is doubtful, or is on
    another track's detection, has usually slid onto whatever hides the object. `rows`, `columns` and `ious` are pairs'.
    """
    for pair in range(len(rows)):
        partner, column = partners[rows[pair]], columns[pair]
        disagrees = partner == column and ious[pair] < 0.5
        if disagrees or (partner < 0 and ious[pair] > 0.5 and not is_free[column]):
            _forget_flow(tracks[rows[pair]])
    for row in range(len(tracks)):
        if partners[row] < 0 and tracks[row].confidence < CONFIDENT:
            _forget_flow(tracks[row])


@kernel
def take_detections(
    tracks: TrackRecords,
    before: TrackRecords,
    found: CandidateRecords,
    partners: Ints1D,
    image: Image,
    noises: NoiseTable,
    setting: float,
) -> None:
    noise = noises[0]
    for row in range(len(tracks)):
        if partners[row] >= 0:
            detection = found[partners[row]]
            hidden = detection.hidden[0], detection.hidden[1]
            box = motion.whole_box(four(detection.box), hidden, motion.sides(before[row].state), image, noise)
            errors = motion.detection_errors(detection.score, noise, setting)
            motion.correct(tracks[row].state, box, errors, image, noise)


@helper
def common_motion(changes: np.ndarray, count: int) -> float:
    """What most of `count` tracks' changes share is the camera's doing: their median. Few are believed only in part.

    It sorts the changes in place, by Shell's method, since Numba takes seconds to compile its own.
    """
    gap = count
    while gap > 1:
        gap = gap // 3 + 1
        for end in range(gap, count):
            value, place = changes[end], end
            while place >= gap and changes[place - gap] > value:
                changes[place] = changes[place - gap]
                place -= gap
            changes[place] = value
    return (changes[(count - 1) // 2] + changes[count // 2]) * (0.5 * count / (count + 2)) if count else 0.0


@kernel
def follow_camera(tracks: TrackRecords, time_s: float, scratch: Floats1D) -> None:
    """Move the uncorrected tracks' centres, and their velocities, as the corrected ones moved. `scratch` is (N,)."""
    for part in range(motion.PP):
        for axis in range(2):
            count = 0
            for row in range(len(tracks)):
                track = tracks[row]
                if (track.detected_s == time_s or track.confidence > CONFIDENT) and track.hits > 2:
                    scratch[count] = track.state[part, axis] - track.prior[part, axis]
                    count += 1
            change = common_motion(scratch, count)
            for row in range(len(tracks)):
                if tracks[row].detected_s != time_s and tracks[row].confidence <= 0:
                    tracks[row].state[part, axis] += change
