"""Frames from a bag's camera topic."""

import logging
import math
from bisect import bisect
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from pathlib import Path
from statistics import median
from typing import Any

from oftrack_model.errors import OFTrackError
from oftrack_model.io.bags.definitions import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, types
from oftrack_model.io.bags.reader import Bag
from oftrack_model.io.encodings import is_depth, to_bgr
from oftrack_model.io.frames import DEFAULT_FPS, NS_PER_S, Frame, Origin, Source, stamp_of
from oftrack_model.io.messages import stamp_ns

logger = logging.getLogger(__name__)

_WINDOW = 6  # messages held back, to put in order those that the recorder received out of order
_LATEST_NS = NS_PER_S  # a message later than this is not late: the clock has jumped back


class BagSource(Source):
    """Stamps are those of the images' headers, unless `fps` is given."""

    def __init__(self, path: Path, name: str, fps: float | None, stride: int, topic: str | None) -> None:
        self.bag = bag = Bag(path)
        candidates = bag.topics_of(IMAGE, COMPRESSED_IMAGE)
        self.topic = bag.choose(topic, candidates if topic else _cameras(bag, candidates), "camera")
        self._own_stamps = fps is None
        count = math.ceil(bag.topics[self.topic].count / stride)
        super().__init__(path, name, fps or self._measure_fps(), stride, count)

    def __iter__(self) -> Iterator[Frame]:
        given, dropped, first_cause = 0, 0, ""
        for index, stamp, origin, message in self._messages():
            try:
                image = to_bgr(message)
            except OFTrackError as error:  # the node, too, drops the frame and goes on
                dropped, first_cause = dropped + 1, first_cause or f"frame {index + 1}: {error}"
                continue
            given += 1
            yield Frame(index, stamp, image, origin)
        if not given:
            raise OFTrackError(f"{self.path} has no readable image on {self.topic}: {first_cause or 'it is damaged'}")
        if dropped:
            logger.warning(
                f"{self.path}: dropped {dropped} unreadable images on {self.topic}; the first, {first_cause}"
            )

    def camera_info(self) -> Any:
        """The first CameraInfo beside the camera's topic, where image_transport puts it, or None."""
        namespace = self.topic.removesuffix("/compressed").rpartition("/")[0]
        for topic in self.bag.topics_of(CAMERA_INFO):
            if topic.strip("/") == f"{namespace}/camera_info".strip("/") and (info := self.bag.first(topic)):
                # Made anew, since ROS 1 has another header, and spells D, K, R and P in capitals.
                fields = {name.lower(): value for name, value in vars(info).items() if name != "header"}
                return types(CAMERA_INFO)(**fields)
        return None

    def _stamps(self) -> Iterator[tuple[int, float]]:
        return ((index, stamp) for index, stamp, _, _ in self._messages())

    def _messages(self) -> Iterator[tuple[int, float, Origin, Any]]:
        """With the index and the stamp of their frame."""
        for index, (origin, message) in enumerate(_by_stamp(self.bag.messages(self.topic))):
            if index % self.stride == 0:
                stamp = origin.stamp_ns / NS_PER_S if self._own_stamps else stamp_of(index, self.fps)
                yield index, stamp, origin, message

    def _measure_fps(self) -> float:
        origins = [origin for origin, _ in islice(_by_stamp(self.bag.messages(self.topic)), _WINDOW)]
        for times_ns in ([each.stamp_ns for each in origins], [each.log_ns for each in origins]):
            period_ns = median([after - before for before, after in pairwise(times_ns)] or [0])
            if period_ns > 0 and 0.01 <= NS_PER_S / period_ns <= 1000:
                return round(NS_PER_S / period_ns, 3)
        return DEFAULT_FPS


def _cameras(bag: Bag, topics: list[str]) -> list[str]:
    """Without depth images, the node's own drawings, and compressed copies of a raw topic; unless that leaves none."""
    if len(topics) < 2:
        return topics
    copies = {f"{topic}/compressed" for topic in topics}
    cameras = [topic for topic in topics if topic not in copies and not topic.endswith("/debug_image")]
    return [topic for topic in cameras if (first := bag.first(topic)) and not is_depth(first)] or topics


def _by_stamp(messages: Iterable[tuple[int, Any]]) -> Iterator[tuple[Origin, Any]]:
    held: list[tuple[Origin, Any]] = []
    released_ns = -math.inf
    for log_ns, message in messages:
        origin = Origin(stamp_ns(message.header), message.header.frame_id, log_ns)
        stamps = [each.stamp_ns for each, _ in held]
        if stamps and origin.stamp_ns < stamps[-1]:
            late = origin.stamp_ns > max(released_ns, stamps[-1] - _LATEST_NS) and origin.stamp_ns not in stamps
            if not late:  # what is held belongs before the jump
                yield from held
                held, stamps, released_ns = [], [], -math.inf
        held.insert(bisect(stamps, origin.stamp_ns), (origin, message))
        if len(held) > _WINDOW:
            released_ns = held[0][0].stamp_ns
            yield held.pop(0)
    yield from held
