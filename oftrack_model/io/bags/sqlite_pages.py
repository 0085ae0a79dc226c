"""Rows from the pages of a SQLite bag whose tree of pages is broken (see sqlite.org/fileformat.html).

SQLite writes a table's inner pages after the leaves below them. A file cut short can so lack the way to any row,
though nearly all rows are there, and Python's sqlite3 does not have the recovery extension that would find them.
"""

import mmap
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_TABLE_LEAF = 0x0D
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}  # by serial type; 8 and 9 are the constants 0 and 1


def message_rows(path: Path, end: int, after_id: int) -> Iterator[tuple[int, int, bytes]]:
    """The topic's id, the log time and the data of each whole message in the first `end` bytes, by rising id."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        page_size = int.from_bytes(data[16:18], "big")
        page_size = 65536 if page_size == 1 else page_size
        cells: dict[int, list[tuple[int, int]]] = {}
        for page in range(page_size, end - page_size + 1, page_size):
            if data[page] == _TABLE_LEAF:
                with suppress(IndexError, struct.error):
                    (count,) = struct.unpack_from(">H", data, page + 3)
                    for offset in struct.unpack_from(f">{count}H", data, page + 8):
                        size, at = _varint(data, page + offset)
                        row_id, at = _varint(data, at)
                        cells.setdefault(row_id, []).append((at, size))  # other tables use the same ids
        for row_id in sorted(each for each in cells if each > after_id):
            for at, size in cells[row_id]:
                with suppress(IndexError, KeyError):
                    yield _message(_payload(data, at, size, page_size, end))
                    break


def _varint(data: bytes | mmap.mmap, at: int) -> tuple[int, int]:
    """The number, and where the next field starts."""
    value = 0
    for place in range(at, at + 8):
        value = value << 7 | data[place] & 0x7F
        if data[place] < 0x80:
            return value, place + 1
    return value << 8 | data[at + 8], at + 9


def _payload(data: mmap.mmap, at: int, size: int, page_size: int, end: int) -> bytes:
    """A row's bytes: its start is in the leaf, and the rest in a chain of pages."""
    most, least = page_size - 35, (page_size - 12) * 32 // 255 - 23
    if size <= most:
        return data[at : at + size]
    local = least + (size - least) % (page_size - 4)
    local = local if local <= most else least
    pieces, link, left = [data[at : at + local]], at + local, size - local
    while left:
        link, length = (int.from_bytes(data[link : link + 4], "big") - 1) * page_size, min(left, page_size - 4)
        if size > end or not 0 < link <= end - 4 - length:
            raise IndexError("the row runs past the cut")
        pieces.append(data[link + 4 : link + 4 + length])
        left -= length
    return b"".join(pieces)


def _message(payload: bytes) -> tuple[int, int, bytes]:
    """Raises KeyError for a row that is not an id, two integers and a blob."""
    start, at = _varint(payload, 0)
    kinds = []
    while at < start:
        kind, at = _varint(payload, at)
        kinds.append(kind)
    if len(kinds) != 4 or kinds[0] or kinds[3] < 12 or kinds[3] % 2:
        raise KeyError("a row of another table")
    numbers = []
    for kind in kinds[1:3]:
        stop = start + _INTEGER_BYTES[kind]
        numbers.append(1 if kind == 9 else int.from_bytes(payload[start:stop], "big", signed=True))
        start = stop
    return numbers[0], numbers[1], payload[start:]
