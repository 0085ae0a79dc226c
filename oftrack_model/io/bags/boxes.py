"""Tracks, detections or ground truth from a bag's Detection2DArray topic."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oftrack_model.errors import OFTrackError
from oftrack_model.io.bags.definitions import DETECTIONS, VISION_INFO
from oftrack_model.io.bags.reader import Bag
from oftrack_model.io.frames import NS_PER_S
from oftrack_model.io.messages import read_boxes, stamp_s

TRUTH_TOPIC = "/ground_truth"


class BoxesMessage(NamedTuple):
    stamp: float  # seconds, from the header
    logged: float  # seconds, when the recorder received it
    ids: list[str]  # as published: any text, and empty for detections
    boxes: np.ndarray  # (N, 4) x1, y1, x2, y2
    scores: np.ndarray  # (N,)
    class_names: list[str]  # as published


def read_box_topic(bag: Bag, topic: str) -> Iterator[BoxesMessage]:
    """Every message of a Detection2DArray topic, empty ones too, in the order of recording."""
    error = OFTrackError(f"{bag.path}: {topic} is damaged, or not the {DETECTIONS} of ROS 2 Humble and later")
    rows = None
    for log_ns, message in bag.messages(topic):
        try:
            rows = read_boxes(message)
        except AttributeError:  # ROS 1 has other fields, and no IDs
            raise error from None
        yield BoxesMessage(stamp_s(message.header), log_ns / NS_PER_S, *rows)
    if rows is None:
        raise error


def truth_origin(bag: Bag, topic: str) -> tuple[str, str] | None:
    """The format ("kitti" or "mot") and the name of the sequence that `oftrack convert` took a truth topic from."""
    info = bag.first(f"{topic}_info") if f"{topic}_info" in bag.topics_of(VISION_INFO) else None
    return (info.method, info.database_location) if info else None
