"""Naming a detector's classes, and finding them by name."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from oftrack_model.errors import OFTrackError, unknown
from oftrack_model.formats.classes import COCO_CLASSES, canonical

UNUSED = "N/A"  # the name of a number that stands for no class
_COCO_GAPS = (0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83)  # in the data set's own numbering, which runs to 90


def numbered(names: Mapping[Any, str]) -> tuple[str, ...]:
    """From names by their numbers, which may have gaps."""
    names = {int(number): name for number, name in names.items()}
    return tuple(names.get(number, UNUSED) for number in range(max(names) + 1))


SPARSE_COCO = numbered(dict(zip((number for number in range(91) if number not in _COCO_GAPS), COCO_CLASSES)))


def default_class_names(count: int) -> tuple[str, ...]:
    """For a model that does not name its classes. Most one-class models in use are trained on people."""
    usual = {len(names): names for names in (("person",), COCO_CLASSES, SPARSE_COCO)}
    return usual.get(count) or tuple(f"class{number}" for number in range(count))


def name_classes(stored: tuple[str, ...] | None, count: int | None, classes: Sequence[str]) -> tuple[str, ...]:
    """The names that a file has `stored`. If it has none, the setting `classes` may give one for each class."""
    if stored:
        if count not in (None, len(stored)):
            raise OFTrackError(f"its metadata names {len(stored)} classes, but it scores {count}")
        return stored
    if count is None:
        return outside_class_names(tuple(classes))
    usual = default_class_names(count)
    return tuple(classes) if len(classes) == count and not set(map(canonical, classes)) <= set(usual) else usual


def outside_class_names(classes: tuple[str, ...]) -> tuple[str, ...]:
    """An outside detector is taken to number its classes as COCO does, unless the user names others."""
    return COCO_CLASSES if set(map(canonical, classes)) <= set(COCO_CLASSES) else classes


def are_unhanded(class_names: Sequence[str]) -> bool:
    """Whether each class is known to be the same in a mirror, as COCO's are. A left arrow, say, is not."""
    return {canonical(name) for name in class_names if name != UNUSED} <= set(COCO_CLASSES)


def class_ids(names: Iterable[str], class_names: Sequence[str]) -> list[int]:
    """The places of `names`, in any letter case, among `class_names`."""
    known, ids = [canonical(name) for name in class_names], []
    for name in names:
        if canonical(name) not in known:
            raise unknown("class", name, [each for each in class_names if each != UNUSED])
        ids.append(known.index(canonical(name)))
    return ids


def wanted_ids(names: Iterable[str], class_names: Sequence[str]) -> tuple[int, ...]:
    """The ids that the setting `classes` asks a detector for, ascending. No names at all means every class."""
    every = (number for number, name in enumerate(class_names) if name != UNUSED)
    return tuple(sorted(set(class_ids(names, class_names)) or every))
