"""Reading a bag's file from its start, without its index. Each scanner raises where it meets damage."""

import io
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mcap import records as mcap
from mcap.stream_reader import StreamReader
from rosbags.rosbag1.reader import Header, RecordType, decompressors, normalize, read_bytes, read_uint32
from rosbags.typesys.msg import normalize_msgtype


class Record(NamedTuple):
    topic: str
    type: str
    ros1_definition: str
    log_ns: int
    data: bytes


class _WholeReads(io.BufferedReader):
    """The mcap library would pass off the part of a message before the cut as all of it."""

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        if len(data) < (size or 0):
            raise EOFError
        return data


def scan_mcap(path: Path) -> Iterator[Record]:
    type_names, channels = {}, {}
    with _WholeReads(io.FileIO(path)) as file:
        for record in StreamReader(file, validate_crcs=True).records:
            if isinstance(record, mcap.Schema):
                type_names[record.id] = record.name
            elif isinstance(record, mcap.Channel):
                channels[record.id] = record.topic, type_names.get(record.schema_id, "")
            elif isinstance(record, mcap.Message):
                yield Record(*channels[record.channel_id], "", record.log_time, record.data)


def write_ahead_log(path: Path) -> bool:
    """Whether a recorder that stopped suddenly left messages in SQLite's second file."""
    log = path.with_name(f"{path.name}-wal")
    return log.is_file() and log.stat().st_size > 0


def scan_sqlite(path: Path) -> Iterator[Record]:
    address = f"{path.resolve().as_uri()}?{'mode=ro' if write_ahead_log(path) else 'immutable=1'}"
    with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
        database.execute("PRAGMA writable_schema = ON")  # accepts a file that is shorter than its header says
        topics = {number: rest for number, *rest in database.execute("SELECT id, name, type FROM topics")}
        # In the order of writing, which needs no index.
        for number, log_ns, data in database.execute("SELECT topic_id, timestamp, data FROM messages ORDER BY id"):
            yield Record(topics[number][0], topics[number][1], "", log_ns, data)


def scan_ros1(path: Path) -> Iterator[Record]:
    with path.open("rb") as file:
        if file.readline(16) != b"#ROSBAG V2.0\n":
            raise ValueError("not a ROS 1 bag")
        yield from _ros1_records(file, path.stat().st_size, {})
    raise EOFError("no index")  # or it would not have been scanned


def _ros1_records(file: BinaryIO, end: int, connections: dict[int, tuple[str, str, str]]) -> Iterator[Record]:
    while file.tell() < end:
        header = Header.read(file)
        kind, size = header.get_uint8("op"), read_uint32(file)
        if kind == RecordType.CHUNK and header.get_string("compression") == "none":
            continue  # its records follow; an unfinished chunk states no size
        data = read_bytes(file, size)
        if kind == RecordType.CHUNK:
            data = decompressors[header.get_string("compression")](data)
            yield from _ros1_records(io.BytesIO(data), len(data), connections)
        elif kind == RecordType.CONNECTION:
            details = Header.read(io.BytesIO(size.to_bytes(4, "little") + data))
            connections[header.get_uint32("conn")] = (
                normalize(header.get_string("topic")),
                normalize_msgtype(details.get_string("type")),
                details.get_string("message_definition"),
            )
        elif kind == RecordType.MSGDATA:
            yield Record(*connections[header.get_uint32("conn")], header.get_time("time"), data)


SCANNERS = {".mcap": scan_mcap, ".db3": scan_sqlite, ".bag": scan_ros1}
