"""Which detections the tracker considers: those of wanted classes, outside the mask, each object once."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from oftrack_model import boxes as box
from oftrack_model.errors import OFTrackError
from oftrack_model.formats.classes import canonical
from oftrack_model.image_files import decode_image
from oftrack_model.kernels import Ints1D, Singles1D, Singles2D, kernel
from oftrack_model.modes.neighbours import relate
from oftrack_model.objects import Detections, TrackedFrame
from oftrack_model.settings import Settings
from oftrack_model.tracking.observation import CandidateRecords, Candidates
from oftrack_model.tracking.positions import Image, four, put
from oftrack_model.tracking.tracks import MAX_OBJECTS

CONFUSABLE = ("car", "truck", "bus", "van")
MASKED_SHARE = 0.5


def class_groups(class_names: Sequence[str]) -> np.ndarray:
    """For each class, its group. Only classes of one group match, suppress or outvote each other."""
    return np.array([-1 if canonical(name) in CONFUSABLE else i for i, name in enumerate(class_names)], np.int64)


def check_count(count: int) -> None:
    if count > MAX_OBJECTS:
        raise OFTrackError(f"a frame has {count:,} detections, and the limit is {MAX_OBJECTS:,}; raise min_score")


class Screen:
    """One camera's classes, score floor and mask. Changed settings make a new one."""

    def __init__(self, settings: Settings, class_names: Sequence[str], class_ids: np.ndarray) -> None:
        """`class_ids` are the wanted ones; none means all."""
        self.settings, self._groups = settings, class_groups(class_names)
        self._wanted = np.isin(np.arange(len(class_names)), class_ids) | (not len(class_ids))
        self.default_class_id = int(class_ids[0]) if len(class_ids) else 0  # of detections that name none
        self._mask = Mask(Path(settings.mask).expanduser()) if settings.mask else None
        usual, neutral = Settings.neutral_score, min(max(settings.neutral_score, 0.01), 0.99)
        self._odds_factor = usual * (1 - neutral) / (neutral * (1 - usual))  # exactly 1 if they are equal

    def is_wanted(self, class_ids: np.ndarray) -> np.ndarray:
        return self._wanted[class_ids]

    def passes(self, found: Detections) -> np.ndarray:
        return self._wanted[found.class_ids] & (found.scores >= self.settings.min_score)

    def candidates(self, found: Detections, rows: np.ndarray, image: Image) -> Candidates:
        """By falling score, without those that repeat a better one, as when a van is both a car and a truck."""
        kept = self.passes(found)
        if self._mask:
            kept &= ~self._mask.hides(found.boxes, image.limits)
        order = np.lexsort((*found.boxes.T, -found.scores))
        order = order[kept[order]]
        check_count(len(order))
        candidates, distinct = Candidates.zeros(len(order)), np.empty(len(order), np.int64)
        columns = np.ascontiguousarray(found.boxes), found.scores, found.class_ids, rows
        _gather(*columns, order, self._groups, self._odds_factor, candidates.records)
        count = relate(candidates.records, image, self.settings.nms_iou, distinct)
        return candidates if count == len(order) else candidates[distinct[:count]]

    def unmasked(self, tracked: TrackedFrame, image: Image) -> TrackedFrame:
        return tracked[~self._mask.hides(tracked.boxes, image.limits)] if self._mask else tracked


@kernel
def _gather(
    boxes: Singles2D,
    scores: Singles1D,
    class_ids: Ints1D,
    rows: Ints1D,
    order: Ints1D,
    groups: Ints1D,
    odds_factor: float,
    candidates: CandidateRecords,
) -> None:
    for n in range(len(order)):
        own, source = candidates[n], order[n]
        put(own.box, four(boxes[source]))
        own.score = scores[source] * odds_factor / (1 + scores[source] * (odds_factor - 1))
        own.class_id, own.group, own.row = class_ids[source], groups[class_ids[source]], rows[source]


class Mask:
    """Black where nothing should be tracked. It is stretched over frames of any size."""

    def __init__(self, path: Path) -> None:
        try:
            image = decode_image(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
        except (OSError, OFTrackError) as error:
            raise OFTrackError(f"cannot read the mask {path}: {error}") from error
        channels = np.atleast_3d(image)
        levels = channels[..., :3].max(axis=2)
        hidden = levels <= levels.max() / 8  # relative, for masks of 0 and 1, of 16 bits, or with JPEG's noise
        if channels.shape[2] == 4:  # paint on a transparent layer
            hidden = (hidden | (levels.max() == 0)) & (channels[..., 3] > 0)
        if hidden.all():
            raise OFTrackError(f"the mask {path} is black all over, so nothing could be tracked")
        self._size = np.array(hidden.shape[::-1] * 2)
        self._sums = cv2.integral(hidden.astype(np.uint8))

    def hides(self, boxes: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """Which boxes, in a frame of `limits` (width, height, width, height), are mostly masked."""
        scaled = box.clip(boxes, *limits[:2]) * self._size / limits
        cells = np.hstack([np.floor(scaled[:, :2]), np.ceil(scaled[:, 2:])]).astype(int)
        left, top, right, bottom = np.minimum(cells, self._size).T
        covered = self._sums[bottom, right] - self._sums[top, right] - self._sums[bottom, left] + self._sums[top, left]
        return covered > MASKED_SHARE * box.areas(cells)
