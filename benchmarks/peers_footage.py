"""A labelled sequence as the comparisons use it, and their tables."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from oftrack_model.evaluation.sequences import Sequence
from oftrack_model.io.frames import Frame


class Footage:
    """The first `limit` frames of a sequence, scored on its commonest class."""

    def __init__(self, sequence: Sequence, limit: int | None) -> None:
        source = sequence.open()
        self.sequence, self.name, self.fps = sequence, sequence.name, source.fps
        self.size = next(iter(source)).image.shape[:2]
        self.indices = np.flatnonzero(np.isfinite(source.stamps()))[:limit]
        self.truth = sequence.truth(self.indices)
        self.target = self.truth.classes[0] or "person"

    def frames(self) -> Iterator[Frame]:
        return self.sequence.read(set(self.indices.tolist()))


def print_table(rows: list[Mapping[str, Any]]) -> None:
    """In Markdown, with the rows' keys as the heading."""
    names = list({name: None for row in rows for name in row})
    lines = [names, ["---", *["---:"] * (len(names) - 1)], *([row.get(name, "") for name in names] for row in rows)]
    for line in lines:
        print(f"| {' | '.join(f'{cell:.1f}' if isinstance(cell, float) else str(cell) for cell in line)} |")
    print(flush=True)
