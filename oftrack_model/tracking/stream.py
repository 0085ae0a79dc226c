"""Stream mode: each frame is answered at once, and the head looks back on the tokens of the frames before it."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from oftrack_model.detection.view import View
from oftrack_model.objects import Detections, Rows, TrackedFrame
from oftrack_model.runtime.flow_io import FlowRequest
from oftrack_model.tracking import motion
from oftrack_model.tracking.camera import Camera, Moment
from oftrack_model.tracking.fusion import CONFIDENT, followable
from oftrack_model.tracking.life_cycle import LifeCycle
from oftrack_model.tracking.tracks import find

MAX_LATE_FRAMES = 32
ALARM_SHARE = 0.4  # of the shown tracks losing their flow at once: a cut, a jolt or something large passing


@dataclass
class Memory(Rows):
    """Each track's last P frames, in a ring: attention knows them by their times, not by their places."""

    keys: np.ndarray
    tokens: np.ndarray  # (N, P, D)
    boxes: np.ndarray  # (N, P, 4)
    times_s: np.ndarray  # (N, P)
    valid: np.ndarray  # (N, P)

    def of(self, keys: np.ndarray) -> "Memory":
        """A copy with these tracks' rows; a new track remembers nothing."""
        found, rows = find(self.keys, keys)
        memory = Memory(*(np.zeros((len(keys), *each.shape[1:]), each.dtype) for each in self.columns().values()))
        for new, old in zip(memory.columns().values(), self.columns().values()):
            new[found] = old[rows]
        memory.keys = keys
        return memory


class Stream:
    def __init__(self, camera: Camera, life: LifeCycle) -> None:
        self.camera, self.life = camera, life
        past, width = camera.settings.section - 1, camera.perception.token_size
        blank = (np.zeros((0, past, width), np.float32), np.zeros((0, past, 4), np.float32))
        self._memory = Memory(np.zeros(0, np.int64), *blank, np.zeros((0, past)), np.zeros((0, past), np.float32))
        self._count = 0
        # The frames since the last detections, each with all that was known before it, for detections that come late.
        self._held: deque[tuple[Moment, View, LifeCycle, Memory]] = deque(maxlen=MAX_LATE_FRAMES)

    def push(self, image: np.ndarray, moment: Moment) -> list[TrackedFrame]:
        self._step(moment, self.camera.look([image], [moment])[0])
        return [self.camera.report(self.life.tracks, moment)]

    def flush(self) -> list[TrackedFrame]:
        return []

    def waiting(self) -> list[Moment]:
        """The frames that can still take detections."""
        return [held[0] for held in self._held]

    def amend(self, position: int, detections: Detections) -> None:
        """Go back to a frame of `waiting`, give it detections, and come forward again."""
        again = list(self._held)[position:]
        moment, _, self.life, self._memory = again[0]
        moment.given, moment.detect = detections, False
        self._count -= len(again)
        for moment, view, *_ in again:
            self._step(moment, view)

    def lives(self) -> list[LifeCycle]:
        """The present state, and those that `amend` can go back to."""
        return [self.life, *(held[2] for held in self._held)]

    def _step(self, moment: Moment, view: View) -> None:
        camera, life = self.camera, self.life
        if moment.given is not None:
            self._held.clear()
        elif not camera.perception.has_detector:
            self._held.append((moment, view, life.copy(), self._memory.copy()))
        life.predict(moment.time_s)
        if camera.settings.flow and len(life.tracks):
            self._follow(moment, view)
        camera.conclude(life, moment, view)
        if camera.settings.flow:
            self._remember(moment.time_s)
        self._count += 1

    def _follow(self, moment: Moment, view: View) -> None:
        camera, life, tracks = self.camera, self.life, self.life.tracks
        # Between keyframes a lost track can neither be shown nor found again, so its flow would be wasted.
        rows = np.flatnonzero(
            followable(tracks, moment.time_s) & (moment.is_keyframe | (tracks.misses == 0) | tracks.shown)
        )
        boxes, confidence = motion.boxes_of(tracks.states).astype(np.float32), np.zeros(len(tracks))
        self._align()
        past, starts, zeros = self._memory[rows], boxes[rows], np.zeros((len(rows), 1), np.float32)
        past_times = ((past.times_s - moment.time_s) * past.valid).astype(np.float32)
        request = FlowRequest(
            life.looks.queries[rows], starts, starts[:, None], zeros, zeros, zeros + 1,
            past.tokens, past.boxes, past_times, past.valid,
        )  # fmt: skip
        estimate = camera.perception.follow([view], request)
        boxes[rows], confidence[rows] = estimate.boxes[:, 0], estimate.confidence[:, 0]
        self._memory.tokens[rows, self._slot] = estimate.tokens[:, 0]
        steady = tracks.shown & ((tracks.confidence > CONFIDENT) | (tracks.hits == 1))
        life.fuse(boxes, confidence)
        if not (camera.settings.detect_every or moment.is_keyframe) and camera.perception.has_detector:
            moment.detect = bool((steady & (tracks.confidence == 0)).sum() > ALARM_SHARE * steady.sum())

    @property
    def _slot(self) -> int:
        return self._count % self._memory.valid.shape[1]

    def _align(self) -> None:
        if not np.array_equal(self.life.tracks.keys, self._memory.keys):
            self._memory = self._memory.of(self.life.tracks.keys)

    def _remember(self, time_s: float) -> None:
        self._align()
        tracks, memory, slot = self.life.tracks, self._memory, self._slot
        memory.boxes[:, slot], memory.times_s[:, slot] = motion.boxes_of(tracks.states), time_s
        memory.valid[:, slot] = (tracks.confidence > CONFIDENT) | (
            (tracks.detected_s == time_s) & (tracks.confidence > 0)
        )
