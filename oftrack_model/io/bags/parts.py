"""One file of a bag: read through its index, or from its start where a crash left it without one."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2

from oftrack_model.io.bags import salvage


@dataclass
class Topic:
    type: str
    count: int
    ros1_definition: str = ""


class Part:
    """Calls `on_damage` when reading stops before the file's proper end.

    Damaged bytes raise whatever the parser that meets them raises, so every `Exception` here counts as damage.
    """

    def __init__(self, path: Path, on_damage: Callable[[], None]) -> None:
        path.open("rb").close()  # a file that may not be read is not a damaged one
        self._path, self._on_damage = path, on_damage
        self._kind = Path(path.name.removesuffix(".active")).suffix.lower()

    def topics(self) -> dict[str, Topic]:
        topics: dict[str, Topic] = {}
        if reader := self._open_indexed():
            with closing(reader):
                for each in reader.connections:
                    definition = each.msgdef.data if self._kind == ".bag" else ""
                    topics.setdefault(each.topic, Topic(each.msgtype, 0, definition)).count += each.msgcount
        else:
            for record in self._salvage():
                topics.setdefault(record.topic, Topic(record.type, 0, record.ros1_definition)).count += 1
        return topics

    def messages(self, topic: str) -> Iterator[tuple[int, bytes]]:
        """Log times in nanoseconds, and serialised messages."""
        last_ns = -1
        if reader := self._open_indexed():
            with closing(reader):
                try:
                    if connections := [each for each in reader.connections if each.topic == topic]:
                        for _, last_ns, data in reader.messages(connections):
                            yield last_ns, data
                    return
                except Exception:
                    pass  # the index may be all that is wrong
        for record in self._salvage():
            if record.topic == topic and record.log_ns > last_ns:
                yield record.log_ns, record.data

    def _open_indexed(self) -> Any:
        if salvage.write_ahead_log(self._path):  # rosbags would leave out the messages in it
            return None
        try:
            reader = rosbag1.Reader(self._path) if self._kind == ".bag" else rosbag2.Reader(self._path)
            reader.open()
        except Exception:
            return None
        return reader

    def _salvage(self) -> Iterator[salvage.Record]:
        try:
            yield from salvage.SCANNERS[self._kind](self._path)
        except Exception:
            self._on_damage()
