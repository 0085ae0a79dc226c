"""Section mode: T frames at a time, overlapping by one, with all objects estimated in all of them at once."""

import numpy as np

from oftrack_model import boxes as box
from oftrack_model.objects import TrackedFrame
from oftrack_model.runtime.flow_io import FlowRequest
from oftrack_model.tracking import motion
from oftrack_model.tracking.camera import Camera, Frames, Moment
from oftrack_model.tracking.fusion import CONFIDENT, followable
from oftrack_model.tracking.hindsight import Paths, Record, review
from oftrack_model.tracking.life_cycle import LifeCycle
from oftrack_model.tracking.mode import Mode
from oftrack_model.tracking.tracks import find

QUERY_REACH_S = 0.75  # flow is trusted this far from its query: a section of 8 at 10 Hz
STRAY_IOU = 0.7


class Sections(Mode):
    def __init__(self, camera: Camera, life: LifeCycle) -> None:
        super().__init__(camera, life)
        self._overlap: Frames = []  # the last frame that was tracked, which begins the next section
        self._records: list[Record] = []

    def push(self, image: np.ndarray, moment: Moment) -> list[TrackedFrame]:
        self._untracked.append(self.camera.take(image, moment))
        if len(self._overlap) + len(self._untracked) < self.camera.settings.section:
            return []
        self._track_buffer()
        return self._answer(hold=1)  # the overlap waits for the next section, and so it too is seen with hindsight

    def flush(self) -> list[TrackedFrame]:
        if self._untracked:
            self._track_buffer()
        return self._answer(hold=0)

    def _record(self, moment: Moment) -> None:
        self._records.append(Record(moment, self.life.tracks.copy()))

    def _answer(self, hold: int) -> list[TrackedFrame]:
        """All but the last `hold` frames that are tracked."""
        reviewed, count = review(self._records, self.camera.groups), len(self._records) - hold
        done, self._records = self._records[:count], self._records[count:]
        return [self.camera.report(tracks, record.moment) for tracks, record in zip(reviewed, done)]

    def _track_buffer(self) -> None:
        frames, self._untracked = self._untracked, []
        self.camera.begin(frames, self.life)
        self._track(frames)

    def _track_again(self, frames: Frames, extra: Frames) -> None:
        unanswered, step = len(self._records), self.camera.settings.section - 1
        del self._records[-len(frames) :]
        self._overlap = extra
        for start in range(0, len(frames), step):
            self._track(frames[start : start + step])
        del self._records[: len(self._records) - unanswered]

    def _track(self, new: Frames) -> None:
        camera, life, frames = self.camera, self.life, self._overlap + new
        paths = self._follow(frames, 0, followable(life.tracks, new[0][0].time_s) & camera.settings.flow)
        for position, (moment, view) in enumerate(new, len(self._overlap)):
            self._hold(moment, view, self._overlap)
            life.predict(moment.time_s)
            if camera.settings.flow:
                followed, rows = find(paths.keys, life.tracks.keys)
                boxes, confidence = motion.boxes_of(life.tracks.states), np.zeros(len(followed))
                boxes[followed], confidence[followed] = paths.boxes[rows, position], paths.confidence[rows, position]
                life.fuse(boxes, confidence)
            camera.conclude(life, moment, view)
            self._record(moment)
            self._overlap = [(moment, view)]
            if camera.settings.flow and moment.is_keyframe:
                paths = self._renew(paths, frames, position)

    def _renew(self, paths: Paths, frames: Frames, position: int) -> Paths:
        """New objects get their own queries, both ways; so do those whose path has strayed from their detections."""
        tracks = self.life.tracks
        followed, rows = find(paths.keys, tracks.keys)
        paths, newborn = paths[rows], tracks.born_s == self.life.time_s
        renew = newborn
        if position + 1 < len(frames):
            good = box.iou(paths.boxes[:, position], motion.boxes_of(tracks.states[followed])) > STRAY_IOU
            good &= paths.confidence[:, position + 1] > CONFIDENT
            renew = tracks.misses == 0
            renew[followed] &= ~good | (frames[position + 1][0].time_s - paths.origins_s > QUERY_REACH_S)
        if not renew.any():
            return paths
        new = self._follow(frames, position, renew)
        lead_in = self._records[-1].lead_in = new[newborn[renew]]
        lead_in.boxes, lead_in.confidence = lead_in.boxes[:, :position], lead_in.confidence[:, :position]
        paths = paths[~renew[followed]] + new
        return paths[np.argsort(paths.keys)]

    def _follow(self, frames: Frames, origin: int, which: np.ndarray) -> Paths:
        """Estimate some of the tracks in every frame, from where they are in frame `origin`."""
        perception, tracks = self.camera.perception, self.life.tracks[which]
        count, length, origin_s = len(tracks), self.camera.settings.section, frames[origin][0].time_s
        valid = np.arange(length) < len(frames)
        frames = frames + frames[-1:] * (length - len(frames))  # one shape for every section
        times = np.array([moment.time_s for moment, _ in frames]) - origin_s
        starts = motion.extrapolate(tracks.states, times)
        per_frame = (np.tile(each, (count, 1)) for each in (times, np.arange(length) == origin, valid))
        no_past = (np.zeros((count, 1, *shape)) for shape in ((perception.token_size,), (4,), (), ()))
        queries = self.life.looks.queries[which]
        request = FlowRequest(
            *(each.astype(np.float32) for each in (queries, starts[:, origin], starts, *per_frame, *no_past))
        )
        estimate = perception.follow([view for _, view in frames], request)
        return Paths(tracks.keys, estimate.boxes, estimate.confidence, np.full(count, origin_s))
