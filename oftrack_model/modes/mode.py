"""What the modes share: keyframes, observing a frame, the step, and a way back for detections that come late."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from oftrack_model.modes.following import SOON_S
from oftrack_model.modes.frames import Frame, report
from oftrack_model.modes.keyframes import Keyframes
from oftrack_model.modes.outside import Given
from oftrack_model.modes.screening import Screen
from oftrack_model.objects import TrackedFrame
from oftrack_model.perception.observer import Observer
from oftrack_model.tracking import motion
from oftrack_model.tracking.appearance import Appearance
from oftrack_model.tracking.fitted import Fitted
from oftrack_model.tracking.observation import Flow, Observation
from oftrack_model.tracking.step import Outcome, first_state, step
from oftrack_model.tracking.tracks import Counter, State, Tracks

if TYPE_CHECKING:
    from oftrack_model.detectors.view import View

MAX_LATE_FRAMES = 32
Listener = Callable[[Frame, State, Observation, Outcome], None]  # is told of each step


class Setup(NamedTuple):
    """What a tracker lends to each of its modes."""

    observer: Observer
    fitted: Fitted
    counter: Counter
    listener: Listener | None


class Checkpoint(NamedTuple):
    """A frame that was tracked without detections, and all that was known before it."""

    frame: Frame
    state: State
    extra: Any  # the mode's own


class Mode(ABC):
    """Tracks one unbroken stream."""

    def __init__(self, setup: Setup, screen: Screen) -> None:
        self.observer, self.fitted, self._counter, self._listener = setup
        self.screen, self.settings = screen, screen.settings
        self.state, self._keyframes = first_state(), Keyframes()
        self._has_detector, self._timings = self.observer.perception.has_detector, self.observer.perception.timings
        self._takes_late = not (self._has_detector or self.settings.detections)
        self._checkpoints: deque[Checkpoint] = deque(maxlen=MAX_LATE_FRAMES)  # since the last detections
        self._amended: list[Checkpoint] = []  # those before them that `_catch_up` has yet to track again
        self._untracked: list[Frame] = []
        self._late_s = -math.inf  # the time of the last frame whose detections came late
        self._awaited_s = math.inf  # at their present rate, the next late detections are for no frame before this

    def push(self, image: np.ndarray | None, frame: Frame) -> list[TrackedFrame]:
        """Take a frame, and give those that are now answered."""
        if frame.given is not None:
            self._late_s, self._awaited_s = -math.inf, math.inf
        if self._has_detector:
            due = self._keyframes.due(frame.time_s, frame.period_s, self.settings.detect_every, self._is_unsure())
            self.observer.has_sparse_keyframes = self._keyframes.are_sparse
            frame = frame._replace(detect=due and frame.given is None)
            if frame.is_keyframe:
                self._keyframes.mark(frame.time_s)
        return self._push(image, frame)

    @abstractmethod
    def _push(self, image: np.ndarray | None, frame: Frame) -> list[TrackedFrame]: ...

    @abstractmethod
    def _track_again(self, frames: list[Frame], extra: Any) -> None:
        """Come forward through frames that are already tracked; `state` is back at the first of them."""

    def _is_unsure(self) -> bool | None:
        """Whether a new track is waiting to be confirmed; None if the mode is not yet up to date."""
        return None

    def hurry(self) -> bool:
        return self._keyframes.skip_next(self.settings.detect_every)

    def flush(self) -> list[TrackedFrame]:
        return []

    def open_frames(self) -> list[Frame]:
        """The frames that can still take detections."""
        return [each.frame for each in self._checkpoints] + self._untracked

    def amend(self, position: int, given: Given) -> None:
        """Give detections to one of `open_frames`. If it is already tracked, they take effect at `_catch_up`."""
        frame = self.open_frames()[position]
        frame = frame._replace(given=given, fault="" if len(given.rows) else given.fault or frame.fault)
        if 0 < (interval_s := frame.time_s - self._late_s) < math.inf:
            self._awaited_s = frame.time_s + interval_s - min(frame.period_s, interval_s) / 2
        self._late_s = max(self._late_s, frame.time_s)
        if position >= len(self._checkpoints):
            self._untracked[position - len(self._checkpoints)] = frame
            return
        *between, own = (self._checkpoints.popleft() for _ in range(position + 1))
        if self._amended:
            self._amended += between
        self._amended.append(own._replace(frame=frame))

    def _catch_up(self) -> None:
        """Go back to the first frame that was amended, and track the frames since again."""
        if self._amended:
            again, self._amended = [*self._amended, *self._checkpoints], []
            self.state = again[0].state
            self._track_again([each.frame for each in again], again[0].extra)

    def _is_provisional(self, frame: Frame) -> bool:
        """Whether the next late detections are expected to have this frame tracked again."""
        return frame.time_s > self._awaited_s and not frame.is_keyframe

    def _is_just_ahead(self, frame: Frame) -> bool:
        """Whether a frame is provisional, and so near the last detections that settled tracks can skip flow."""
        return self._is_provisional(frame) and frame.time_s - self._late_s < SOON_S

    def configure(self, screen: Screen) -> None:
        """Go on with changed settings."""

        def wanted(state: State) -> State:
            return state.subset(screen.is_wanted(state.tracks.class_ids))

        self._catch_up()
        self.screen, self.settings, self.state = screen, screen.settings, wanted(self.state)
        kept = [each._replace(state=wanted(each.state)) for each in self._checkpoints]
        self._checkpoints = deque(kept, MAX_LATE_FRAMES)

    def resize(self, factor: float) -> None:
        """Go on with frames that are `factor` times as large. Call after `flush`."""
        tracks = self.state.tracks.copy()
        tracks.states, tracks.priors = motion.resized(tracks.states, factor), motion.resized(tracks.priors, factor)
        self.state = self.state._replace(tracks=tracks)
        self._checkpoints.clear()

    def _with_view(self, image: np.ndarray | None, frame: Frame) -> Frame:
        needed = image is not None and (self._has_detector or self.settings.flow or self.settings.reid)
        return frame._replace(view=self.observer.take(image, frame.index)) if needed and image is not None else frame

    def _start(self, frames: list[Frame]) -> None:
        """Set the networks going. While there is no track to follow, the features wait until a detection needs them."""
        if seen := [(each.view, each.detect) for each in frames if each.view is not None]:
            views, detect = zip(*seen)
            self.observer.start(views, detect, self.settings.flow and len(self.state.tracks) > 0)

    def _checkpoint(self, frame: Frame, extra: Any) -> None:
        """Call before tracking a frame. `extra` is kept for `_track_again`."""
        if frame.given is not None:
            self._checkpoints.clear()
        elif self._takes_late:
            self._checkpoints.append(Checkpoint(frame, self.state, extra))

    def _step(self, frame: Frame, flow: Flow | None) -> Frame:
        """Observe the rest of the frame, and take the step. Returns the frame as it is to be reported."""
        found, appearance, view = None, None, frame.view
        if frame.given is not None:
            with self._timings.measure("screening"):
                found = self.screen.candidates(*frame.given[:2], frame.image)
        elif frame.detect and view is not None:
            detected = self.observer.detect(view)
            self._detector_is_free()
            with self._timings.measure("screening"):
                found = self.screen.candidates(detected, np.full(len(detected), -1), frame.image)
        if found is not None and view is not None:
            appearance, frame = self._describe(view, found.boxes), frame._replace(fovea=self.observer.window(view))
        seen = Observation(frame.time_s, frame.image, frame.camera, flow, found, appearance, frame.fovea)
        with self._timings.measure("tracking step"):
            outcome = step(self.state, seen, self.settings, self.fitted, self._counter)
        if self._listener:
            self._listener(frame, self.state, seen, outcome)
        self.state = outcome.state
        return frame

    def _detector_is_free(self) -> None:  # noqa: B027
        """It has finished with the present frame."""

    def look_ahead(self, image: np.ndarray, index: int) -> None:  # noqa: B027
        """The frame after the next one that is pushed."""

    def _describe(self, view: "View", boxes: np.ndarray) -> Appearance | None:
        flow, reid = self.settings.flow, self.settings.reid
        if not (flow or reid):
            return None
        queries, embeddings = self.observer.describe(view, boxes.astype(np.float32))
        columns = queries if flow else queries[:, :0], embeddings if reid else embeddings[:, :0]
        return Appearance(*(np.array(each, np.float32, order="C") for each in columns))

    def _report(self, tracks: Tracks, frame: Frame) -> TrackedFrame:
        with self._timings.measure("report"):
            return self.screen.unmasked(report(tracks, frame), frame.image)
