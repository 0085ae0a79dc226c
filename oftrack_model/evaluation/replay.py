"""Running the detector and the encoder once, so that tracking can be repeated cheaply, in any process.

The features are files, which the processes share through the operating system's cache.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from oftrack_model.blindness import blindness
from oftrack_model.detectors.letterbox import Letterbox
from oftrack_model.detectors.view import View
from oftrack_model.formats import Labels
from oftrack_model.io.frames import Frame
from oftrack_model.modes.clock import Clock
from oftrack_model.modes.keyframes import Keyframes
from oftrack_model.modes.mode import Listener
from oftrack_model.modes.tracker import Tracker
from oftrack_model.objects import Detections
from oftrack_model.perception.camera_motion import thumbnail
from oftrack_model.perception.observer import Observer
from oftrack_model.perception.perception import Perception
from oftrack_model.settings import Settings


@dataclass(frozen=True)
class Seen:
    """What is kept of a frame."""

    index: int
    stamp: float
    letterbox: Letterbox
    detections: Detections  # down to the perception's lowest score
    fovea: tuple[int, int, int, int] | None
    blindness: str
    thumbnail: np.ndarray
    features: Path
    image: Path | None  # only a re-identification model reads it


load_perception = cache(Perception)  # once in each process


def remember(settings: Settings, frames: Iterable[Frame], classes: Sequence[str], folder: Path) -> list[Seen]:
    perception, kept = load_perception(settings), []
    observer = Observer(perception, replace(settings, classes=tuple(classes)))
    clock, keyframes = Clock(settings.fps), Keyframes()
    for batch in _batches(frames, settings):
        for frame in batch:  # every frame is detected, each as the mode would detect it
            clock.tick(frame.stamp, settings.max_lost_s)
            keyframes.due(clock.time_s, clock.period_s, settings.detect_every)
            keyframes.mark(clock.time_s)
        observer.has_sparse_keyframes = keyframes.are_sparse
        views = [observer.take(frame.image, frame.index) for frame in batch]
        observer.start(views, [True] * len(views), features=True)
        for frame, view in zip(batch, views):
            features, image = folder / f"{frame.index}.npy", folder / f"{frame.index}-image.npy"
            np.save(features, perception.features(view))
            if settings.reid_model:
                np.save(image, frame.image)
            pixels = blindness(frame.image), thumbnail(frame.image), features, image if settings.reid_model else None
            found = observer.detect(view)
            kept.append(Seen(frame.index, frame.stamp, view.letterbox, found, observer.window(view), *pixels))
    return kept


def _batches(frames: Iterable[Frame], settings: Settings) -> Iterator[list[Frame]]:
    """As the mode detects them, since the fovea is aimed for a whole section at once. Sections overlap by a frame."""
    frames, size = iter(frames), 1 if settings.mode == "stream" else settings.section
    while batch := list(islice(frames, size)):
        yield batch
        size = 1 if settings.mode == "stream" else settings.section - 1


class _RecordedObserver(Observer):
    """Reads what `remember` kept. The flow head still runs: it depends on the tracks."""

    def __init__(self, perception: Perception, settings: Settings, frames: dict[int, Seen]) -> None:
        super().__init__(perception, settings)
        self._frames, self._min_score = frames, settings.min_score

    def take(self, image_bgr: np.ndarray, index: int) -> View:
        frame = self._frames[index]
        image = np.load(frame.image) if frame.image else None
        return View(index, frame.letterbox, features=np.load(frame.features), image=image)

    def start(self, views: Sequence[View], detect: Sequence[bool], features: bool) -> None:
        """All the work is done."""

    def detect(self, view: View) -> Detections:
        """Suppression goes by falling score, so a higher floor only cuts."""
        found = self._frames[view.index].detections
        return found[found.scores >= self._min_score]

    def window(self, view: View) -> tuple[int, int, int, int] | None:
        return self._frames[view.index].fovea


class _ReplayTracker(Tracker):
    def __init__(
        self, perception: Perception, frames: Sequence[Seen], listener: Listener | None, **settings: Any
    ) -> None:
        self._frames, self._listener = {frame.index: frame for frame in frames}, listener
        super().__init__(perception, **settings)

    def _new_observer(self) -> Observer:
        return _RecordedObserver(self.perception, self.settings, self._frames)

    def _inspect(self, image_bgr: np.ndarray, index: int) -> tuple[str, np.ndarray | None]:
        frame = self._frames[index]
        return frame.blindness, frame.thumbnail if self.settings.camera_motion and not frame.blindness else None


def replay(
    perception: Perception, frames: Sequence[Seen], settings: dict[str, Any], listener: Listener | None = None
) -> Labels:
    """The tracks that a tracker with `settings` gives on the real frames. With the fovea they differ a little: here
    every frame has steered it, and has features in all its rows.

    If the perception has no detector, the frames' detections are given as outside ones, to every `detect_every`-th.
    """
    tracker, tracked = _ReplayTracker(perception, frames, listener, **settings), []
    for count, frame in enumerate(frames):
        stand_in = np.broadcast_to(np.uint8(0), (*frame.letterbox.source, 3))  # only its size is read
        given = tracker.takes_detections and count % (tracker.settings.detect_every or 1) == 0
        tracked += tracker.update(stand_in, frame.stamp, frame.detections if given else None, index=frame.index)
    return Labels.from_tracks(tracked + tracker.flush(), tracker.class_names)
