"""A frame on its way through a mode, and its answer."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from oftrack_model.kernels import Ints1D, Singles2D, kernel
from oftrack_model.modes.outside import Given
from oftrack_model.objects import TrackedFrame
from oftrack_model.tracking import motion
from oftrack_model.tracking.observation import CameraStep
from oftrack_model.tracking.positions import Image, Two, box_at, clipped, four
from oftrack_model.tracking.tracks import TrackRecords, Tracks

if TYPE_CHECKING:
    from oftrack_model.detectors.view import View


class Frame(NamedTuple):
    index: int  # type: ignore[assignment]
    stamp: float
    time_s: float  # on the tracker's own clock
    period_s: float  # the camera's usual step; infinite while the stamps do not tell it
    image: Image
    camera: CameraStep | None
    given: Given | None  # an outside detector's results
    fault: str  # why the tracker cannot look at it
    detect: bool = False  # the tracker's own detector runs on it
    fovea: tuple[int, int, int, int] | None = None  # once it is detected
    view: "View | None" = None  # its pixels, fitted to the networks

    @property
    def is_keyframe(self) -> bool:
        return self.detect or self.given is not None


def report(tracks: Tracks, frame: Frame) -> TrackedFrame:
    """The shown tracks, by ID."""
    rows = np.empty(len(tracks), np.int64)
    rows = rows[: _list_shown(tracks.records, frame.image, rows)]
    boxes, velocities = np.empty((len(rows), 4), np.float32), np.empty((len(rows), 2), np.float32)
    scalars = np.empty((4, len(rows)), np.float32)
    camera_px_s = frame.camera.velocity_px_s if frame.camera else (0.0, 0.0)
    _describe(tracks.records, rows, frame.time_s, frame.image, camera_px_s, boxes, velocities, scalars)
    return TrackedFrame(
        frame.index,
        frame.stamp,
        ids=tracks.ids[rows],
        boxes=boxes,
        scores=scalars[0],
        class_ids=tracks.class_ids[rows],
        velocities_px_s=velocities,
        growth_per_s=scalars[1],
        ages_s=scalars[2],
        undetected_s=scalars[3],
        held=tracks.missed[rows],
        detection_rows=tracks.detection_rows[rows],
        fovea=frame.fovea,
        fault=frame.fault,
    )


@kernel
def _list_shown(tracks: TrackRecords, image: Image, rows: Ints1D) -> int:
    """Lists those with a pixel in the image by ID, and returns their number. They are nearly in that order already."""
    count = 0
    for row in range(len(tracks)):
        if tracks[row].shown:
            left, top, right, bottom = clipped(box_at(motion.position(tracks[row].state)), image)
            if min(right - left, bottom - top) >= 1:
                place = count
                while place and tracks[rows[place - 1]].id > tracks[row].id:
                    rows[place] = rows[place - 1]
                    place -= 1
                rows[place], count = row, count + 1
    return count


@kernel
def _describe(
    tracks: TrackRecords,
    rows: Ints1D,
    time_s: float,
    image: Image,
    camera_px_s: Two,
    boxes: Singles2D,
    velocities: Singles2D,
    scalars: Singles2D,
) -> None:
    """`scalars` has rows of scores, growths, ages and times undetected."""
    for n in range(len(rows)):
        track, box = tracks[rows[n]], boxes[n]
        box[0], box[1], box[2], box[3] = clipped(box_at(motion.position(track.state)), image)
        across, down, widening, growth = four(track.state[motion.VELOCITY])
        if (track.born_s == time_s) & (across == 0) & (down == 0) & (widening == 0) & (growth == 0):
            across = down = growth = math.nan
        velocities[n, 0], velocities[n, 1] = across + camera_px_s[0], down + camera_px_s[1]
        scalars[0, n], scalars[1, n] = track.score, growth
        scalars[2, n], scalars[3, n] = max(time_s - track.born_s, 0.0), max(time_s - track.detected_s, 0.0)
