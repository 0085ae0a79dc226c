"""MOT and KITTI text: ground truth, results and detections."""

from pathlib import Path

from oftrack_model.formats import kitti, mot
from oftrack_model.formats.labels import Labels
from oftrack_model.formats.table import Table, is_number

__all__ = ["Labels", "kitti", "mot", "read_labels"]


def read_labels(path: Path | str) -> Labels:
    """The rows of a MOT or KITTI text file, ordered by frame and ID."""
    table = Table.read(Path(path))
    if not table.rows:
        return Labels.of([], [], [])
    names_a_class = table.width >= kitti.MIN_COLUMNS and not is_number(table.rows[0][2])
    labels = kitti.parse(table) if names_a_class else mot.parse(table)
    return labels.ordered()
