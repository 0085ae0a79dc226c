"""The public tracker: frames in, tracks out."""

import math
from dataclasses import asdict
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from oftrack_model.blindness import blindness
from oftrack_model.detectors.letterbox import MAX_SIDE, check_size
from oftrack_model.errors import OFTrackError
from oftrack_model.modes.camera import CameraFollower
from oftrack_model.modes.clock import Clock
from oftrack_model.modes.frames import Frame
from oftrack_model.modes.mode import Listener, Mode, Setup
from oftrack_model.modes.offline import Offline
from oftrack_model.modes.outside import Given, as_detections, sanitise
from oftrack_model.modes.screening import Screen, check_count
from oftrack_model.modes.sections import Sections
from oftrack_model.modes.stream import Stream
from oftrack_model.objects import Detections, TrackedFrame
from oftrack_model.perception.camera_motion import thumbnail
from oftrack_model.perception.observer import Observer
from oftrack_model.perception.perception import Perception
from oftrack_model.settings import Settings
from oftrack_model.settings.options import read_yaml
from oftrack_model.tracking import fitted
from oftrack_model.tracking.positions import Image
from oftrack_model.tracking.tracks import MAX_OBJECTS, Counter

MODES: dict[str, type[Stream | Sections]] = {"stream": Stream, "section": Sections, "offline": Offline}
SAME_STAMP_S = 0.001
SAME_ASPECT = 0.02
MAX_EARLY = 32
MAX_CLASSES = 100_000
UNBOUNDED = {"width": float(MAX_SIDE), "height": float(MAX_SIDE)}


class Tracker:
    """Tracks one camera. Any setting is a keyword, as is `config`, a YAML file of them.

    Trackers can share one loaded model: pass the first one's `perception` to the others.
    """

    _listener: Listener | None = None

    def __init__(self, perception: Perception | None = None, **settings: Any) -> None:
        self.settings = Settings.resolve(settings)
        self.perception = perception or Perception(self.settings)
        self.class_names = tuple(self.perception.class_names)  # what `class_ids` index
        self.detections_taken = 0  # sets of outside detections that found their frame
        self.observer, self._screen = self._new_observer(), self._new_screen(self.settings)
        self._fitted, self._counter, self._clock = (
            fitted.load(self.settings.fitted),
            Counter(),
            Clock(self.settings.fps),
        )
        self._mode: Mode | None = None
        self._camera = CameraFollower()
        self._size: tuple[int, int] | None = None  # width and height, if known
        self._extent = np.array([640.0, 480.0])  # of the boxes so far, which stands in for an unknown size
        self._ready: list[TrackedFrame] = []
        self._early: list[tuple[float, Detections]] = []
        self._last: Frame | None = None
        self._count = 0
        self._file = self.perception.detection_file
        self._frames_since_file = math.inf  # since the file last gave detections
        self._detections_fault = ""  # of the latest outside detections

    @property
    def takes_detections(self) -> bool:
        """Whether the caller has to give the detections."""
        return not (self.perception.has_detector or self._file)

    @property
    def next_id(self) -> int:
        """The ID that the next new track gets. Set it to go on from another tracker's."""
        return self._counter.next_id

    @next_id.setter
    def next_id(self, value: int) -> None:
        self._counter.next_id = value

    def update(
        self,
        image_bgr: np.ndarray | None,
        stamp: float | None = None,
        detections: Any = None,
        *,
        index: int | None = None,
    ) -> list[TrackedFrame]:
        """Take a frame and its stamp in seconds; return the frames that are now answered, in order.

        `detections` are an outside detector's, ours or supervision's. With them the image may be None.
        `index` is the frame's own number, if it has one.
        """
        settings, clock = self.settings, self._clock
        size = self._size_of(image_bgr)
        if stamp is not None:
            _check_stamp(stamp)
        index = self._count if index is None else index
        if detections is None:
            detections = self._from_file(index) if self._file else None if stamp is None else self._take_early(stamp)
        given = None if detections is None else self._take(self._checked(detections), size)
        if not clock.tick(stamp, settings.max_lost_s):
            self.reset()
        if size != self._size:
            self._resize(size)
        if self._mode is None:
            setup = Setup(self.observer, self._fitted, self._counter, self._listener)
            self._mode, self._camera = MODES[settings.mode](setup, self._screen), CameraFollower()

        with self.perception.timings.measure("camera motion"):
            blind, small = ("", None) if image_bgr is None else self._inspect(image_bgr, index)
            camera = self._camera.update(small, clock.time_s, size) if size else None
        self._last = Frame(
            index,
            self._count / settings.fps if stamp is None else stamp,
            clock.time_s,
            math.inf if clock.guessing else clock.period_s,
            Image.of_size(*size) if size else Image.of_size(*self._extent)._replace(**UNBOUNDED),
            camera,
            given,
            fault="" if given and len(given.rows) else self._detections_fault or blind,
        )
        self._count += 1
        # Flow and appearance from a blank image would only mislead the matching of outside detections.
        return self._release(
            self._mode.push(None if blind and not self.perception.has_detector else image_bgr, self._last)
        )

    def look_ahead(self, image_bgr: np.ndarray, index: int) -> None:
        """For recordings: name the frame that follows the next `update`'s, so that its detection can start early.

        The tracks are the same without it. The image must stay unchanged until its own `update`.
        """
        if self._mode and self._size_of(image_bgr) == self._size:
            self._mode.look_ahead(image_bgr, index)

    def hurry(self) -> bool:
        """For a live camera that is falling behind: answer the next frame by flow alone, which beats dropping it.

        Returns whether the detector will be left out. It is only where `detect_every` is auto and would detect every
        frame, and never twice in a row. A cut or a loss of flow still has that frame detected.
        """
        return self._mode is not None and self._mode.hurry()

    def add_detections(self, stamp: float, detections: Any) -> None:
        """Give an outside detector's results for a recent frame, or for one that is still to come.

        Flow carries late ones to the present. Those older than the last 32 frames, or than detections already given,
        are of no use any more, and are dropped.
        """
        if not self.takes_detections:
            raise OFTrackError("add_detections needs the setting detector='external'")
        _check_stamp(stamp)
        detections = self._checked(detections)
        if self._mode is None or self._last is None or stamp > self._last.stamp + SAME_STAMP_S:
            self._early = [*self._early, (stamp, detections.copy())][-MAX_EARLY:]
            return
        distances = [abs(frame.stamp - stamp) for frame in self._mode.open_frames()]
        if distances and min(distances) <= self._clock.period_s + SAME_STAMP_S:  # its own frame may have been dropped
            latest = len(distances) - 1 - distances[::-1].index(min(distances))  # of frames that share a stamp
            self._mode.amend(latest, self._take(detections, self._size))

    def flush(self) -> list[TrackedFrame]:
        """Answer the frames still buffered. The tracks go on if more frames come."""
        return self._release(self._mode.flush() if self._mode else [])

    def reset(self) -> None:
        """End all tracks; IDs keep counting. Buffered frames come out of the next `update` or `flush`."""
        self._ready, self._mode = self.flush(), None
        self.observer.reset()

    def configure(self, **changes: Any) -> None:
        """Change settings that are live: the thresholds and the classes."""
        changes = {name.replace("-", "_"): value for name, value in changes.items()}
        from_file = read_yaml(Path(changes.pop("config"))) if "config" in changes else {}
        settings = Settings.resolve(asdict(self.settings) | from_file | changes)
        for name, declared in Settings.options().items():
            if not declared.live and getattr(settings, name) != getattr(self.settings, name):
                raise OFTrackError(f"{name} cannot change while tracking; make a new tracker")
        self._screen, self.settings = self._new_screen(settings), settings
        self.observer.configure(settings)
        if self._mode:
            self._mode.configure(self._screen)

    def _new_observer(self) -> Observer:
        return Observer(self.perception, self.settings)

    def _new_screen(self, settings: Settings) -> Screen:
        return Screen(settings, self.class_names, self.perception.class_ids(settings.classes))

    def _inspect(self, image_bgr: np.ndarray, index: int) -> tuple[str, np.ndarray | None]:
        """Why the camera is blind, or else the thumbnail that shows its motion."""
        blind = blindness(image_bgr)
        return blind, thumbnail(image_bgr) if self.settings.camera_motion and not blind else None

    def _size_of(self, image: np.ndarray | None) -> tuple[int, int] | None:
        if image is None and not self.perception.has_detector:
            named = self.settings.image_size
            if self.settings.mask and not (self._size or named):
                raise OFTrackError("a mask needs images, or the setting image_size")
            return self._size or ((named[0], named[1]) if named else None)
        if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            given = f"{image.dtype} {image.shape}" if isinstance(image, np.ndarray) else type(image).__name__
            hint = "; for boxes alone, set detector='external' and call update(None, stamp, detections)"
            hint *= not isinstance(image, np.ndarray)
            raise OFTrackError(f"an image must be a uint8 BGR array of shape (height, width, 3), not {given}{hint}")
        check_size(*image.shape[:2])
        return image.shape[1], image.shape[0]

    def _resize(self, size: tuple[int, int] | None) -> None:
        """Tracks outlive a change of resolution, but not one of aspect ratio, which shows another view."""
        old, self._size = self._size, size
        if self._mode and old and size:
            if abs(size[0] * old[1] / (size[1] * old[0]) - 1) > SAME_ASPECT:
                self.reset()
            else:
                self._ready = self.flush()
                self._mode.resize(size[0] / old[0])

    def _checked(self, given: Any) -> Detections:
        detections = as_detections(given, self._screen.default_class_id)
        count, class_ids = len(self.class_names), detections.class_ids.tolist()
        if class_ids and not 0 <= min(class_ids) <= max(class_ids) < count:
            wrong = min(class_ids) if min(class_ids) < 0 else max(class_ids)
            if detections is given or self.settings.classes or not 0 <= wrong < MAX_CLASSES:
                raise OFTrackError(f"class id {wrong} is not one of the tracker's {count} class_names; set `classes`")
            self.class_names += tuple(map(str, range(count, wrong + 1)))  # supervision's come from any detector
            self.configure()
        if len(class_ids) > MAX_OBJECTS:  # here, so that a refused frame changes nothing
            check_count(int(self._screen.passes(detections).sum()))
        return detections

    def _take(self, detections: Detections, size: tuple[int, int] | None) -> Given:
        given = sanitise(detections, size or (MAX_SIDE, MAX_SIDE))
        if not size:
            self._extent = np.maximum(self._extent, given.detections.boxes[:, 2:].max(axis=0, initial=0))
        self.detections_taken += 1
        self._detections_fault = given.fault
        return given

    def _from_file(self, index: int) -> Detections | None:
        """Every frame's rows, unless `detect_every` asks for fewer."""
        self._frames_since_file += 1
        if not self._file or self._frames_since_file < self.settings.detect_every:
            return None
        if (found := self._file.at(index, self._last.index if self._last else -1)) is not None:
            self._frames_since_file = 0
        return found

    def _take_early(self, stamp: float) -> Detections | None:
        """The latest detections that came ahead of this frame, or of one just before it that never arrived."""
        due = [each for each in self._early if -SAME_STAMP_S <= stamp - each[0] <= self._clock.period_s + SAME_STAMP_S]
        self._early = [each for each in self._early if each[0] > stamp + SAME_STAMP_S]
        return max(due, key=lambda each: each[0])[1] if due else None

    def _release(self, answered: list[TrackedFrame]) -> list[TrackedFrame]:
        ready, self._ready = self._ready + answered, []
        return ready


def _check_stamp(stamp: Any) -> None:
    if not isinstance(stamp, (float, Real)):
        raise OFTrackError(f"a stamp must be a number of seconds, not {type(stamp).__name__}")
