"""What later frames tell of earlier ones: smoother boxes, gaps to fill, and where a new object came from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oftrack_model import boxes as box
from oftrack_model.settings import Settings
from oftrack_model.tracking import motion
from oftrack_model.tracking.camera import Moment
from oftrack_model.tracking.life_cycle import SAME_OBJECT_IOU, LifeCycle
from oftrack_model.tracking.tracks import Tracks, find

LEAD_CONF = 0.7
TAIL = 0.3


@dataclass
class Record:
    moment: Moment
    tracks: Tracks
    groups: np.ndarray


class Hindsight:
    """The tracks of the frames that are not answered yet."""

    def __init__(self) -> None:
        self.records: list[Record] = []
        self._lead_ins: dict[float, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    def record(self, moment: Moment, life: LifeCycle) -> None:
        self.records.append(Record(moment, life.tracks[np.arange(len(life.tracks))], life.groups))

    def record_lead_in(self, keys: np.ndarray, born_s: float, boxes: np.ndarray, confidence: np.ndarray) -> None:
        """The backward flow of the tracks born at `born_s`: (N, K, 4) boxes in the K frames before."""
        if confidence.size:
            self._lead_ins[born_s] = keys, boxes, confidence

    def review(self, settings: Settings, hold: int) -> Iterator[tuple[Moment, Tracks]]:
        """All but the last `hold` frames, as they look from the last."""
        records, lead_ins = self.records, self._lead_ins
        done = len(records) - hold
        # The held frames are reviewed again later, from their own rows.
        self.records = [
            Record(each.moment, each.tracks[np.arange(len(each.tracks))], each.groups) for each in records[done:]
        ]
        self._lead_ins = {}
        self._look_back(records, settings)
        for position, record in enumerate(records):
            if record.moment.time_s in lead_ins:
                self._lead_in(records, position, *lead_ins[record.moment.time_s])
        return ((record.moment, record.tracks) for record in records[:done])

    def _look_back(self, records: list[Record], settings: Settings) -> None:
        later: Record | None = None
        returns = np.zeros(0, bool)  # for each track of `later`: it is detected and shown in that frame or after it
        for record in reversed(records):
            tracks, time_s = record.tracks, record.moment.time_s
            comes_back, next_miss = np.zeros(len(tracks), bool), np.zeros(len(tracks), bool)
            if later is not None:
                goes_on, rows = find(later.tracks.keys, tracks.keys)
                after = later.tracks[rows]
                step_s = later.moment.time_s - time_s
                tracks.states[goes_on] = motion.smooth(tracks.states[goes_on], after.priors, after.states, step_s)
                tracks.ids[goes_on], tracks.class_ids[goes_on] = after.ids, after.class_ids
                comes_back[goes_on] = returns[rows]
            returns = comes_back | (tracks.shown & (tracks.detected_s == time_s))
            tracks.shown |= comes_back
            later = record

    def _lead_in(
        self, records: list[Record], position: int, keys: np.ndarray, boxes: np.ndarray, confidence: np.ndarray
    ) -> None:
        born = records[position].tracks
        found, rows = find(born.keys, keys)
        born, boxes, confidence = born[rows], boxes[found], confidence[found]
        going = born.shown.copy()
        for back in range(1, min(boxes.shape[1], position) + 1):
            record = records[position - back]
            others = motion.boxes_of(record.tracks.states[record.tracks.shown])
            rivals = (
                record.groups[born.class_ids][:, None] == record.groups[record.tracks.class_ids[record.tracks.shown]]
            )
            taken = (rivals & (box.iou(boxes[:, -back, None], others) > SAME_OBJECT_IOU)).any(axis=1)
            going &= (confidence[:, -back] > LEAD_CONF) & ~taken
            if not going.any():
                return
            earlier = born[going]
            earlier.states[:, motion.POSITION] = motion.measure(boxes[going, -back])
            record.tracks = record.tracks + earlier
