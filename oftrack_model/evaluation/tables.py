"""Rows of figures, for the terminal and the report."""

from collections.abc import Mapping, Sequence
from typing import Any


def cell(value: Any) -> str:
    if value is None:
        return "-"
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def columns_of(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """The keys that have a value in some row."""
    keys = dict.fromkeys(key for row in rows for key in row)
    return [key for key in keys if any(row.get(key) is not None for row in rows)]


def as_text(rows: Sequence[Mapping[str, Any]]) -> str:
    """Aligned columns: text to the left and numbers to the right."""
    columns = []
    for key in columns_of(rows):
        cells = [key, *(cell(row.get(key)) for row in rows)]
        cells = ["".join(each if each.isprintable() else "?" for each in text) for text in cells]
        pad = str.ljust if any(isinstance(row.get(key), str) for row in rows) else str.rjust
        width = max(map(len, cells))
        columns.append([pad(text, width) for text in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns))
