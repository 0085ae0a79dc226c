"""Section mode: T frames at a time, overlapping by one, with the objects estimated in all of them at once."""

from itertools import pairwise

import numpy as np

from oftrack_model import boxes as box
from oftrack_model.modes.following import SOON_S, followable, without_settled
from oftrack_model.modes.frames import Frame
from oftrack_model.modes.hindsight import Paths, Record, review
from oftrack_model.modes.mode import Mode, Setup
from oftrack_model.modes.outside import Given
from oftrack_model.modes.screening import Screen
from oftrack_model.objects import TrackedFrame
from oftrack_model.runtime.flow_io import FlowRequest
from oftrack_model.tracking import motion
from oftrack_model.tracking.filtering import CONFIDENT
from oftrack_model.tracking.observation import Flow, Observation
from oftrack_model.tracking.step import predict
from oftrack_model.tracking.tracks import Tracks, find

QUERY_REACH_S = 0.75  # flow is trusted this far from its query: a section of 8 at 10 Hz
STRAY_IOU = 0.7
ONE_PASS_PERIOD_S = 0.06  # a slower camera gains accuracy from new flow after each set of late detections


class Sections(Mode):
    def __init__(self, setup: Setup, screen: Screen) -> None:
        super().__init__(setup, screen)
        self._overlap: list[Frame] = []  # the last frame that was tracked, which begins the next section
        self._records: list[Record] = []

    def _push(self, image: np.ndarray | None, frame: Frame) -> list[TrackedFrame]:
        self._untracked.append(self._with_view(image, frame))
        if len(self._overlap) + len(self._untracked) < self.settings.section:
            return []
        self._catch_up()
        self._track_buffer()
        return self._answer(hold=1)  # the overlap waits for the next section, and so it too is seen with hindsight

    def flush(self) -> list[TrackedFrame]:
        self._catch_up()
        if self._untracked:
            self._track_buffer()
        return self._answer(hold=0)

    def amend(self, position: int, given: Given) -> None:
        """A fast camera's late detections wait until the next section is full, so that one pass serves them all."""
        period_s = self.open_frames()[position].period_s
        super().amend(position, given)
        if period_s > ONE_PASS_PERIOD_S:
            self._catch_up()

    def resize(self, factor: float) -> None:
        super().resize(factor)
        self._overlap = []

    def _record(self, frame: Frame) -> None:
        self._records.append(Record(frame._replace(view=None, given=None), self.state.tracks, self.state.revived))

    def _answer(self, hold: int) -> list[TrackedFrame]:
        """All but the last `hold` frames that are tracked."""
        with self._timings.measure("hindsight"):
            reviewed, count = review(self._records, self.settings, self.fitted), len(self._records) - hold
        done, self._records = self._records[:count], self._records[count:]
        return [self._report(tracks, record.frame) for tracks, record in zip(reviewed, done)]

    def _track_buffer(self) -> None:
        frames, self._untracked = self._untracked, []
        self._start(frames)
        self._track(frames)

    def _track_again(self, frames: list[Frame], extra: list[Frame]) -> None:
        unanswered, length = len(self._records), self.settings.section - 1
        del self._records[-len(frames) :]
        self._overlap = extra
        for start in range(0, len(frames), length):
            self._track(frames[start : start + length])
        del self._records[: len(self._records) - unanswered]

    def _track(self, new: list[Frame]) -> None:
        frames = self._overlap + new
        with_flow = self.settings.flow and all(frame.view is not None for frame in frames)
        paths = self._begin_paths(frames, new[0]) if with_flow else None
        for position, frame in enumerate(new, len(self._overlap)):
            self._checkpoint(frame, self._overlap)
            self._record(self._step(frame, None if paths is None else self._flow_at(paths, position, frame)))
            self._overlap = [frame]
            if paths is not None and frame.is_keyframe and position + 1 < len(frames):
                paths = self._renew(paths, frames, position)
        if with_flow:
            self._lead_in(frames, self._records[-len(new) :])

    def _flow_at(self, paths: Paths, position: int, frame: Frame) -> Flow:
        followed, rows = find(paths.keys, self.state.tracks.keys)
        useful = followable(self.state, frame.time_s)[followed]
        rows = rows[useful]
        return Flow(followed.nonzero()[0][useful], paths.boxes[rows, position], paths.confidence[rows, position])

    def _begin_paths(self, frames: list[Frame], first: Frame) -> Paths:
        """Where detections follow closely throughout, a crowd's settled tracks skip flow for the whole section."""
        useful = followable(self.state, first.time_s) & bool(self._overlap)
        if all(_detected_soon(before, after) or self._is_just_ahead(after) for before, after in pairwise(frames)):
            predicted = predict(self.state, Observation(first.time_s, first.image), self.settings, self.fitted)
            useful = without_settled(self.state, predicted, useful)
        return self._follow(frames, self.state.tracks[useful], 0)

    def _renew(self, paths: Paths, frames: list[Frame], position: int) -> Paths:
        """New objects get their own queries; so do those whose path has strayed from their detections."""
        tracks, frame, upcoming = self.state.tracks, frames[position], frames[position + 1]
        followed, rows = find(paths.keys, tracks.keys)
        paths = paths[rows]
        renew = tracks.shown & tracks.missed & ~followed  # they skipped flow, and now need it
        if not (_detected_soon(frame, upcoming) or all(map(self._is_just_ahead, frames[position + 1 :]))):
            own = box.clip(motion.boxes_of(tracks.states[followed]), *frame.image.limits[:2])
            good = (box.iou(paths.boxes[:, position], own) > STRAY_IOU) & (
                paths.confidence[:, position + 1] > CONFIDENT
            )
            renew |= ~tracks.missed
            renew[followed] &= ~good | (upcoming.time_s - paths.origins_s > QUERY_REACH_S)
        if not renew.any():
            return paths
        paths = paths[~renew[followed]] + self._follow(frames, tracks[renew], position)
        return paths[np.argsort(paths.keys)]

    def _lead_in(self, frames: list[Frame], records: list[Record]) -> None:
        """Follow the tracks that were born in the last frames, and still live, back through the section."""
        alive, first = self.state.tracks.keys, len(frames) - len(records)
        born = [each.tracks[each.tracks.born_s == each.frame.time_s] for each in records]
        born = [tracks[find(alive, tracks.keys)[0]] for tracks in born]
        origins = np.repeat(np.arange(first, len(frames)), [len(each) for each in born])
        paths = self._follow(frames, Tracks.join(born), origins)
        for position in np.unique(origins).tolist():
            own = records[position - first].lead_in = paths[origins == position]
            own.boxes, own.confidence = own.boxes[:, :position], own.confidence[:, :position]

    def _follow(self, frames: list[Frame], tracks: Tracks, origins: int | np.ndarray) -> Paths:
        """Estimate live tracks in every frame, from where `tracks` has them in the frames at `origins`."""
        count, length = len(tracks), self.settings.section
        if not count:
            return Paths(tracks.keys, np.zeros((0, length, 4)), np.zeros((0, length)), np.zeros(0))
        filled = frames + frames[-1:] * (length - len(frames))  # one shape for every section
        valid = np.tile(np.arange(length) < len(frames), (count, 1))
        times_s, origins = np.array([frame.time_s for frame in filled]), np.broadcast_to(origins, count)
        times, known = times_s - times_s[origins, None], np.arange(length) == origins[:, None]
        turned = np.cumsum([np.tile(frame.camera.shift_px, 2) if frame.camera else np.zeros(4) for frame in filled], 0)
        starts = motion.extrapolate(tracks.states, times, self.fitted.motion) + turned - turned[origins, None]
        cut = box.clip(starts, *frames[0].image.limits[:2])
        starts = np.where((box.areas(cut) > 0.05 * box.areas(starts))[..., None], cut, starts)
        queries = self.state.appearance.queries[find(self.state.tracks.keys, tracks.keys)[1]]
        columns = (each.astype(np.float32) for each in (queries, starts[known], starts, times, known, valid))
        estimate = self.observer.follow([frame.view for frame in filled if frame.view], FlowRequest(*columns))
        return Paths(tracks.keys, estimate.boxes, estimate.confidence, times_s[origins])


def _detected_soon(frame: Frame, upcoming: Frame) -> bool:
    return upcoming.is_keyframe and upcoming.time_s - frame.time_s < SOON_S
