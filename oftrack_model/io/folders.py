"""Frames from a folder of images."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from statistics import median_low

import numpy as np

from oftrack_model.errors import OFTrackError
from oftrack_model.io.encodings import decode_file
from oftrack_model.io.frames import Frame, Source, stamp_of

logger = logging.getLogger(__name__)

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
_MAX_STEP = 1000  # between the frame numbers of a labelled sequence; numbers further apart are times
_DIGITS = re.compile(r"(\d+)")


class FolderSource(Source):
    """`files` maps each frame's index to its image."""

    def __init__(self, path: Path, name: str, files: dict[int, Path], fps: float, stride: int) -> None:
        self.files = {index: file for index, file in files.items() if index % stride == 0}
        super().__init__(path, name, fps, stride, len(self.files))

    def __iter__(self) -> Iterator[Frame]:
        for index, file in self.files.items():
            yield Frame(index, stamp_of(index, self.fps), read_image(file))

    def _stamps(self) -> Iterator[tuple[int, float]]:
        return ((index, stamp_of(index, self.fps)) for index in self.files)


def read_image(path: Path) -> np.ndarray:
    """(H, W, 3) uint8 BGR."""
    try:
        return decode_file(np.fromfile(path, np.uint8))
    except OFTrackError as error:
        raise OFTrackError(f"cannot read {path}: {error}") from error


def visible_entries(folder: Path) -> list[Path]:
    """In the order that a person would count them: 2 before 10."""
    return sorted((each for each in folder.iterdir() if not each.name.startswith(".")), key=_natural_order)


def images_in(folder: Path) -> list[Path]:
    return [each for each in visible_entries(folder) if each.suffix.lower() in IMAGE_SUFFIXES and not each.is_dir()]


def number_frames(folder: Path, first_number: int | None = None) -> dict[int, Path]:
    """The images by their frame index. `first_number` is the number in the name of frame 0, where labels fix it.

    Where the names count up in ones, a missing number is a missing frame, and the others keep their place in time.
    """
    files = _without_strays(images_in(folder))
    if not files:
        raise OFTrackError(f"{folder} holds no images")
    numbers = _counter(files)
    if numbers is None:
        return dict(enumerate(files))
    for (number, file), (following, twin) in pairwise(zip(numbers, files)):
        if number == following:
            raise OFTrackError(f"{folder} holds frame {number} twice, as {file.name} and {twin.name}")
    step = median_low([b - a for a, b in pairwise(numbers)] or [1])
    if step > (1 if first_number is None else _MAX_STEP):
        return dict(enumerate(files))  # times, or every n-th frame of something longer
    start = numbers[0] if first_number is None else min(first_number, numbers[0])
    if missing := numbers[-1] - start + 1 - len(files):
        after = next(file for position, (number, file) in enumerate(zip(numbers, files)) if number - start > position)
        logger.warning(
            f"{folder} has gaps in its numbering ({missing} missing, the first before {after.name}); "
            "the other frames keep their numbers and times"
        )
    return {number - start: file for number, file in zip(numbers, files)}


def _natural_order(path: Path) -> tuple[list[str | Decimal], str]:
    stem = path.stem.casefold()
    if re.fullmatch(r"\d+\.\d+", stem):  # a time in seconds
        return ["", Decimal(stem), ""], path.name
    return [Decimal(part) if position % 2 else part for position, part in enumerate(_DIGITS.split(stem))], path.name


def _without_strays(files: list[Path]) -> list[Path]:
    """Where most names follow one numbered pattern, the rest (a preview, a mask) are not frames."""
    patterns = [re.sub(r"\d+(\.\d+)?", "/", file.stem.casefold()) for file in files]
    for usual, count in Counter(patterns).most_common(1):
        if "/" in usual and len(files) / 2 < count < len(files):
            strays = [file.name for file, pattern in zip(files, patterns) if pattern != usual]
            logger.warning(f"{files[0].parent}: left out {len(strays)} not named like the frames, such as {strays[0]}")
            return [file for file, pattern in zip(files, patterns) if pattern == usual]
    return files


def _counter(files: list[Path]) -> list[int] | None:
    """The number in each name, if the names differ in nothing else."""
    parts = [_DIGITS.split(file.stem.casefold()) for file in files]
    if len(parts[0]) < 3 or any(each[:-2] != parts[0][:-2] or each[-1] != parts[0][-1] for each in parts):
        return None
    return None if any(len(each) < 3 for each in parts) else [int(each[-2]) for each in parts]
