"""Writing a ROS 2 bag, with its type definitions."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer

from oftrack_model.errors import OFTrackError
from oftrack_model.files import atomic
from oftrack_model.io.bags.definitions import types, typestore
from oftrack_model.io.bags.layout import storage_files
from oftrack_model.io.frames import NS_PER_S, Frame, Origin

_SUFFIXES = {"mcap": ".mcap", "sqlite3": ".db3"}
_UNSET = QosTime(0, 0)
_LATCHED = Qos(
    history=QosHistory.KEEP_LAST,
    depth=1,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.TRANSIENT_LOCAL,
    deadline=_UNSET,
    lifespan=_UNSET,
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_UNSET,
    avoid_ros_namespace_conventions=False,
)


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, Any] = {}

    def write(self, topic: str, log_ns: int, message: Any, latched: bool = False) -> None:
        kind = message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=typestore(), offered_qos_profiles=[_LATCHED] if latched else []
            )
        self._writer.write(self._connections[topic], log_ns, typestore().serialize_cdr(message, kind))


@contextmanager
def open_bag(path: Path, storage: str = "mcap") -> Iterator[BagWriter]:
    """A bag's folder, or a bare file if `path` ends in .mcap or .db3. It appears only if the block succeeds."""
    bare = next((name for name, suffix in _SUFFIXES.items() if path.suffix == suffix), None)
    storage = bare or storage
    if path.is_dir() and (others := [each for each in storage_files(path) if each.stem != path.resolve().name]):
        raise OFTrackError(f"cannot write a bag at {path}: it holds another recording ({others[0].name})")
    with atomic(path) as draft:
        folder = draft.with_name(f"{draft.name}.folder") if bare else draft
        # Version 8 is the oldest that has type definitions, and states QoS in the form that Humble reads.
        with Writer(folder, version=8, storage_plugin=StoragePlugin[storage.upper()]) as writer:
            yield BagWriter(writer)
        if bare:
            storage_files(folder)[0].replace(draft)


def origin_of(frame: Frame) -> Origin:
    """A frame that is not from a bag gets the header that `oftrack convert` gives it."""
    time_ns = round(frame.stamp * NS_PER_S)
    return frame.origin or Origin(time_ns, "camera", time_ns)


def header_of(origin: Origin) -> Any:
    sec, nanosec = divmod(origin.stamp_ns, NS_PER_S)
    stamp = types("builtin_interfaces/msg/Time")(sec=sec, nanosec=nanosec)
    return types("std_msgs/msg/Header")(stamp=stamp, frame_id=origin.frame_id)
