"""Tracks, detections or ground truth from a bag's Detection2DArray topic."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oftrack_model.errors import OFTrackError
from oftrack_model.io.bags.definitions import DETECTIONS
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
    count = 0
    for log_ns, message in bag.messages(topic):
        try:
            rows = read_boxes(message)
        except AttributeError:
            break
        count += 1
        yield BoxesMessage(stamp_s(message.header), log_ns / NS_PER_S, *rows)
    else:
        if count:
            return
    raise OFTrackError(f"{bag.path}: {topic} is damaged, or not the {DETECTIONS} of ROS 2 Humble and later")
