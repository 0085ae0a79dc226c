"""Section mode: T frames at a time, overlapping by one, with all objects estimated in all of them at once."""

import numpy as np

from oftrack_model import boxes as box
from oftrack_model.detection.view import View
from oftrack_model.objects import Detections, TrackedFrame
from oftrack_model.runtime.flow_io import FlowRequest
from oftrack_model.tracking import motion
from oftrack_model.tracking.camera import Camera, Moment
from oftrack_model.tracking.hindsight import Paths, Record, review
from oftrack_model.tracking.fusion import CONFIDENT, followable
from oftrack_model.tracking.life_cycle import LifeCycle
from oftrack_model.tracking.tracks import find

QUERY_REACH_S = 0.75  # flow is trusted this far from its query: a section of 8 at 10 Hz
STRAY_IOU = 0.7


class Sections:
    def __init__(self, camera: Camera, life: LifeCycle) -> None:
        self.camera, self.life = camera, life
        self._records: list[Record] = []
        self._images: list[np.ndarray] = []
        self._moments: list[Moment] = []  # of the images
        self._overlap: list[tuple[Moment, View]] = []  # the last section's last frame, which begins the next

    def push(self, image: np.ndarray, moment: Moment) -> list[TrackedFrame]:
        self._images.append(image.copy())  # the caller may reuse its buffer
        self._moments.append(moment)
        if len(self._overlap) + len(self._images) < self.camera.settings.section:
            return []
        self._track_section()
        return self._answer(hold=1)  # the overlap waits for the next section, and so it too is seen with hindsight

    def flush(self) -> list[TrackedFrame]:
        if self._images:
            self._track_section()
        return self._answer(hold=0)

    def waiting(self) -> list[Moment]:
        return self._moments

    def amend(self, position: int, detections: Detections) -> None:
        self._moments[position].given, self._moments[position].detect = detections, False

    def lives(self) -> list[LifeCycle]:
        return [self.life]

    def _record(self, moment: Moment) -> None:
        self._records.append(Record(moment, self.life.tracks.copy()))

    def _answer(self, hold: int) -> list[TrackedFrame]:
        """All but the last `hold` frames that are tracked."""
        reviewed, count = review(self._records, self.camera.groups), len(self._records) - hold
        done, self._records = self._records[:count], self._records[count:]
        return [self.camera.report(tracks, record.moment) for tracks, record in zip(reviewed, done)]

    def _track_section(self) -> None:
        camera, life, first = self.camera, self.life, len(self._overlap)
        frames = self._overlap + list(zip(self._moments, camera.look(self._images, self._moments)))
        self._images, self._moments, self._overlap = [], [], frames[-1:]
        wanted = followable(life.tracks, frames[first][0].time_s) & camera.settings.flow
        paths = self._follow(frames, 0, np.flatnonzero(wanted))
        for position, (moment, view) in list(enumerate(frames))[first:]:
            life.predict(moment.time_s)
            if camera.settings.flow:
                followed, rows = find(paths.keys, life.tracks.keys)
                boxes, confidence = motion.boxes_of(life.tracks.states), np.zeros(len(followed))
                boxes[followed], confidence[followed] = paths.boxes[rows, position], paths.confidence[rows, position]
                life.fuse(boxes, confidence)
            camera.conclude(life, moment, view)
            self._record(moment)
            if camera.settings.flow and moment.is_keyframe:
                paths = self._renew(paths, frames, position)

    def _renew(self, paths: Paths, frames: list[tuple[Moment, View]], position: int) -> Paths:
        """New objects get their own queries, both ways; so do those whose path has strayed from their detections."""
        tracks = self.life.tracks
        known, rows = find(paths.keys, tracks.keys)
        renew = ~known & (tracks.misses == 0)
        if position + 1 < len(frames):
            old = paths[rows]
            strayed = box.iou(old.boxes[:, position], motion.boxes_of(tracks.states[known])) < STRAY_IOU
            strayed |= old.confidence[:, position + 1] < CONFIDENT
            stale = frames[position + 1][0].time_s - old.origins_s > QUERY_REACH_S
            renew[known] = (tracks.misses[known] == 0) & (strayed | stale)
        if not renew.any():
            return paths
        new = self._follow(frames, position, np.flatnonzero(renew))
        born = new[tracks.born_s[renew] == self.life.time_s]
        born.boxes, born.confidence = born.boxes[:, :position], born.confidence[:, :position]
        self._records[-1].lead_in = born
        paths = paths[rows[~renew[known]]] + new
        return paths[np.argsort(paths.keys)]

    def _follow(self, frames: list[tuple[Moment, View]], origin: int, rows: np.ndarray) -> Paths:
        """Estimate tracks in every frame from where they are in frame `origin`."""
        perception, tracks, count = self.camera.perception, self.life.tracks[rows], len(rows)
        length, origin_s = self.camera.settings.section, frames[origin][0].time_s
        valid = np.arange(length) < len(frames)
        frames = frames + frames[-1:] * (length - len(frames))  # one shape for every section
        times = np.array([moment.time_s for moment, _ in frames]) - origin_s
        starts = motion.extrapolate(tracks.states, times)
        per_frame = (np.tile(each, (count, 1)) for each in (times, np.arange(length) == origin, valid))
        no_past = (np.zeros((count, 1, *shape)) for shape in ((perception.token_size,), (4,), (), ()))
        fields = (self.life.looks.queries[rows], starts[:, origin], starts, *per_frame, *no_past)
        request = FlowRequest(*(each.astype(np.float32) for each in fields))
        estimate = perception.follow([view for _, view in frames] if count else [frames[0][1]] * length, request)
        return Paths(tracks.keys, estimate.boxes, estimate.confidence, np.full(count, origin_s))
