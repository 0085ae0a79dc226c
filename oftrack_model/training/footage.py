"""Training sequences, decoded once at the network's scale, with their labels as dense arrays."""

import math
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from oftrack_model import boxes as box
from oftrack_model.errors import OFTrackError
from oftrack_model.formats import Labels, read_labels
from oftrack_model.io.frames import Source
from oftrack_model.io.sources import find_sequences, open_source


@dataclass
class Footage:
    """F frames and K identities. Unlabelled footage has none."""

    name: str
    fps: float
    images: np.ndarray  # (F, H, W, 3) BGR, mapped from a temporary file so that any amount fits
    boxes: np.ndarray  # (F, K, 4) in the pixels of `images`; NaN where the object is absent
    visibility: np.ndarray  # (F, K) from 0 to 1
    class_names: np.ndarray  # (K,)


def load_footage(roots: Iterable[Path], input_pixels: int) -> list[Footage]:
    """Every sequence under `roots`. A video's labels are the MOT file of the same name, ending in .txt."""

    def load(path: Path) -> Footage:
        source = open_source(path)
        beside = path.with_suffix(".txt") if path.is_file() else None
        labels = source.labels or (beside if beside and beside.is_file() else None)
        return footage_of(source, read_labels(labels) if labels else Labels.of([], [], []), input_pixels)

    with ThreadPoolExecutor() as pool:
        return list(pool.map(load, [path for root in roots for path in find_sequences(root)]))


def footage_of(source: Source, labels: Labels, input_pixels: int) -> Footage:
    indices, shape, scale = [], None, 1.0
    with tempfile.TemporaryFile() as store:
        for frame in source:
            if shape is None:
                shape = frame.image.shape
                scale = math.sqrt(input_pixels / (shape[0] * shape[1]))
            elif frame.image.shape != shape:
                raise OFTrackError(f"{source.name} changes its frame size at frame {frame.index + 1}")
            method = cv2.INTER_AREA if scale < 0.6 else cv2.INTER_LINEAR
            image = cv2.resize(frame.image, None, fx=scale, fy=scale, interpolation=method)
            store.write(image.data)
            indices.append(frame.index)
        if not indices:
            raise OFTrackError(f"{source.name} has no frames")
        store.flush()
        images = np.memmap(store, np.uint8, "r+", shape=(len(indices), *image.shape))

    labels = labels[(labels.ids >= 0) & np.isin(labels.frames, indices) & ~_is_region(labels)].ordered()
    identities, first_rows, columns = np.unique(labels.ids, return_index=True, return_inverse=True)
    rows = np.searchsorted(indices, labels.frames)
    boxes = np.full((len(indices), len(identities), 4), np.nan, np.float32)
    boxes[rows, columns] = labels.boxes * scale
    visibility = np.zeros(boxes.shape[:2], np.float32)
    visibility[rows, columns] = _visibility(labels)
    return Footage(source.name, source.fps / source.stride, images, boxes, visibility, labels.class_names[first_rows])


def _is_region(labels: Labels) -> np.ndarray:
    """MOT labels scenery and crowds too, which no detector reports as one object."""
    return np.array([any(word in name for word in ("occluder", "crowd")) for name in labels.class_names], bool)


def _visibility(labels: Labels) -> np.ndarray:
    """The labels' own figure, or else the share that is not covered by a box that stands lower in the image."""
    visibility = labels.visibility.copy()
    for span in labels.spans(np.unique(labels.frames[np.isnan(visibility)])):
        boxes = labels.boxes[span]
        covered = box.intersection(boxes[:, None], boxes) * (boxes[:, None, 3] < boxes[:, 3])
        estimate = 1 - covered.max(axis=1) / np.maximum(box.areas(boxes), 1)
        visibility[span] = np.where(np.isnan(visibility[span]), estimate, visibility[span])
    return visibility
