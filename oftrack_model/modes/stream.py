"""Stream mode: each frame is answered at once."""

import math
from typing import NamedTuple

import numpy as np

from oftrack_model import boxes as box
from oftrack_model.detectors.view import View
from oftrack_model.kernels import kernel
from oftrack_model.modes.following import SOON_S, followable, without_settled
from oftrack_model.modes.frames import Frame
from oftrack_model.modes.mode import Mode, Setup
from oftrack_model.modes.outside import Given
from oftrack_model.modes.screening import Screen
from oftrack_model.objects import TrackedFrame
from oftrack_model.runtime.flow_io import FlowRequest
from oftrack_model.tracking import motion
from oftrack_model.tracking.filtering import CONFIDENT
from oftrack_model.tracking.observation import Flow, Observation
from oftrack_model.tracking.step import predict
from oftrack_model.tracking.tracks import TrackRecords, find
from oftrack_model.tracking.view import view_of

CALM_S = 0.045  # for so long after a calm frame, the Kalman filter answers alone: one frame at 25 or 30 Hz
CALM_BETWEEN_KEYFRAMES_S = 0.14  # or until the next keyframe, where those are automatic and so come this soon
CALM_INNOVATION = 0.2  # of a centre, in box widths plus box heights
ALARM_SHARE = 0.4  # of the shown tracks losing their flow at once: a jolt, or something large passing
UNSURE_S = 0.25  # a track that is younger, and scores half of what would show it, brings a keyframe forward
REUSE_IOU = 0.7  # a track's earlier flow in a frame holds while its predicted box overlaps the earlier one this much


class Followed(NamedTuple):
    """The flow head's answers in a frame, kept for when the frame is tracked again."""

    keys: np.ndarray  # of the tracks
    starts: np.ndarray  # the predicted boxes that it began from
    moves: np.ndarray  # from those to its estimates
    confidence: np.ndarray


class Stream(Mode):
    _calm_until_s = -math.inf  # until this time the filter answers alone, since it predicted the last frame well
    _upcoming: tuple[np.ndarray, int] | None = None
    _started: View | None = None  # the upcoming frame, once the detector has it

    def __init__(self, setup: Setup, screen: Screen) -> None:
        super().__init__(setup, screen)
        self._followed: dict[float, Followed] = {}  # by the time of each frame that can still take detections

    def _push(self, image: np.ndarray | None, frame: Frame) -> list[TrackedFrame]:
        if frame.camera and frame.camera.cut:
            frame = self._as_keyframe(frame)
        # An outside detector may yet answer for any frame, whose image is then needed.
        started, self._started = self._started, None
        if started and started.index == frame.index:
            frame = frame._replace(view=started)
        elif self._takes_late or not self._skips_networks(frame):
            frame = self._with_view(image, frame)
        frame, self._upcoming = self._track(frame), None
        if self._followed:
            times_s = (each.time_s for each in self.open_frames())
            self._followed = {time_s: self._followed[time_s] for time_s in times_s if time_s in self._followed}
        return [self._report(self.state.tracks, frame)]

    def amend(self, position: int, given: Given) -> None:
        super().amend(position, given)
        self._catch_up()  # at once, so that the next frame does not wait for it

    def configure(self, screen: Screen) -> None:
        super().configure(screen)
        self._started = None  # it was begun under the old settings

    def look_ahead(self, image: np.ndarray, index: int) -> None:
        self._upcoming = image, index

    def _detector_is_free(self) -> None:
        """Where every frame is detected, the detector starts on the next while this one is tracked."""
        if self._upcoming and self._keyframes.next_is_due:
            self._started = self.observer.take(*self._upcoming)
            self.observer.start([self._started], [True], features=False)

    def _track_again(self, frames: list[Frame], extra: float) -> None:
        self._calm_until_s = extra
        for frame in frames:
            self._track(frame)

    def _track(self, frame: Frame) -> Frame:
        self._checkpoint(frame, self._calm_until_s)
        if frame.view is None or self._skips_networks(frame):
            return self._step(frame, None)
        self._start([frame])
        is_close = frame.time_s - self.state.time_s < CALM_S  # after a gap, the next frame may come before another
        flow = self._follow(frame) if self.settings.flow else None
        if flow is not None and not frame.is_keyframe and self._is_alarming(flow):
            frame = self._as_keyframe(frame)
        frame = self._step(frame, flow)
        until_s = frame.time_s + (CALM_BETWEEN_KEYFRAMES_S if self._keyframes.are_sparse else CALM_S)
        calm = is_close and _is_calm(self.state.tracks.records, frame.time_s, until_s - self.settings.max_lost_s)
        self._calm_until_s = until_s if calm else -math.inf
        return frame

    def _follow(self, frame: Frame) -> Flow | None:
        state, tracks = self.state, self.state.tracks
        useful = followable(state, frame.time_s)
        if not frame.is_keyframe:  # a lost track can be neither shown nor found again, so its flow would be wasted
            useful &= ~tracks.missed | tracks.shown
        if frame.view is None or not useful.any():
            return None
        with self._timings.measure("tracking step"):
            predicted = predict(state, Observation(frame.time_s, frame.image, frame.camera), self.settings, self.fitted)
            view = view_of(predicted.states, frame.image)
            # The flow of a box that the border cuts slides inwards. Close keyframes do better without it.
            useful &= view.inside > (0.8 if frame.is_keyframe and frame.period_s < SOON_S else 0.05)
            if frame.is_keyframe or self._is_just_ahead(frame):
                useful = without_settled(state, predicted, useful)
            rows = useful.nonzero()[0]
            starts = view.boxes[rows].astype(np.float32)
        if self._is_provisional(frame) and frame.time_s in self._followed:
            return self._follow_again(frame.view, rows, starts, self._followed[frame.time_s])
        flow = self._estimate(frame.view, rows, starts)
        if self._takes_late:
            self._followed[frame.time_s] = Followed(tracks.keys[rows], starts, flow.boxes - starts, flow.confidence)
        return flow

    def _follow_again(self, view: View, rows: np.ndarray, starts: np.ndarray, earlier: Followed) -> Flow:
        """The flow head runs only for the tracks that late detections have started, or moved far.

        The others repeat their earlier move. Repeating the earlier box would undo the detections' corrections.
        """
        reused, sources = find(earlier.keys, self.state.tracks.keys[rows])
        is_near = box.iou(starts[reused], earlier.starts[sources]) > REUSE_IOU
        reused[reused.nonzero()], sources = is_near, sources[is_near]
        flow = Flow(rows, starts.copy(), np.empty(len(rows), np.float32))
        flow.boxes[reused] += earlier.moves[sources]
        flow.confidence[reused] = earlier.confidence[sources]
        if not reused.all():
            _, flow.boxes[~reused], flow.confidence[~reused] = self._estimate(view, rows[~reused], starts[~reused])
        return flow

    def _estimate(self, view: View, rows: np.ndarray, starts: np.ndarray) -> Flow:
        zeros = np.zeros((len(rows), 1), np.float32)
        request = FlowRequest(self.state.appearance.queries[rows], starts, starts[:, None], zeros, zeros, zeros + 1)
        estimate = self.observer.follow([view], request)
        return Flow(rows, estimate.boxes[:, 0], estimate.confidence[:, 0])

    def _skips_networks(self, frame: Frame) -> bool:
        return frame.time_s < self._calm_until_s and not frame.is_keyframe

    def _as_keyframe(self, frame: Frame) -> Frame:
        """If the tracker is free to choose its keyframes."""
        if not self._has_detector or self.settings.detect_every or frame.is_keyframe:
            return frame
        self._keyframes.mark(frame.time_s)
        return frame._replace(detect=True)

    def _is_unsure(self) -> bool:
        tracks = self.state.tracks
        young = (tracks.ids == 0) & ~tracks.missed & (tracks.born_s > self.state.time_s - UNSURE_S)
        return bool((young & (tracks.scores > self.settings.show_score / 2)).any())

    def _is_alarming(self, flow: Flow) -> bool:
        tracks = self.state.tracks
        confidence = tracks.confidence[flow.rows]
        steady = tracks.shown[flow.rows] & ~tracks.missed[flow.rows] & ((confidence > CONFIDENT) | (confidence < 0))
        return bool((steady & (flow.confidence < 0.2)).sum() > ALARM_SHARE * steady.sum())


@kernel
def _is_calm(tracks: TrackRecords, time_s: float, overdue_s: float) -> bool:
    """Whether the filter predicted every shown track well. It knows nothing yet of a new one's speed."""
    calm = True
    for row in range(len(tracks)):
        track, innovation = tracks[row], 0.0
        sides = motion.sides(track.state)
        for axis in range(2):
            innovation += abs(track.state[motion.POSITION, axis] - track.prior[motion.POSITION, axis]) / sides[axis]
        unforeseen = track.shown & ((innovation > CALM_INNOVATION) | (track.born_s == time_s))
        # Only flow would keep a track alive that was last detected before `overdue_s`.
        overdue = (not track.missed) & (track.detected_s < overdue_s)
        calm &= not (unforeseen | overdue)
    return calm
