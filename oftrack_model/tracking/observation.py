"""All that a step learns of a frame: arrays, with no image and no engine."""

from typing import Annotated, NamedTuple

import numpy as np

from oftrack_model.kernels import table_type
from oftrack_model.records import Column, Records
from oftrack_model.tracking.appearance import Appearance
from oftrack_model.tracking.positions import Image, Two


class Candidates(Records):
    """The detections that passed screening, by falling score."""

    boxes = Column("box", float, (4,))  # inside the image
    positions = Column("position", float, (4,))  # the box as the Kalman filter measures it
    scores = Column("score", float)
    class_ids = Column("class_id", np.int64)
    groups = Column("group", np.int64)  # only classes of one group match or outvote each other
    rows = Column("row", np.int64)  # in the caller's detections, or -1
    cut = Column("cut", float, (2,))  # the sides that the border cuts; see `positions.cut_sides`
    hidden = Column("hidden", float, (2,))  # likewise, those behind another detection
    is_part = Column("is_part", bool)  # it lies inside a better one, so it may continue a track but starts none


CandidateRecords = Annotated[np.ndarray, table_type(Candidates.dtype)]


class Flow(NamedTuple):
    """The flow head's estimates for some of the tracks."""

    rows: np.ndarray
    boxes: np.ndarray
    confidence: np.ndarray


class CameraStep(NamedTuple):
    """How the background moved since the last frame."""

    shift_px: Two
    jolt_px: Two  # the part of it that was not expected
    velocity_px_s: Two  # smoothed
    cut: bool  # the scene is another


class Observation(NamedTuple):
    time_s: float
    image: Image
    camera: CameraStep | None = None
    flow: Flow | None = None
    detections: Candidates | None = None  # on a keyframe
    appearance: Appearance | None = None  # of the detections
    fovea: tuple[int, int, int, int] | None = None  # the box in which the detector looked more closely
