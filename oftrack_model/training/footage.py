"""Training sequences and stills at the network's scale, with their tracks as dense arrays."""

import logging
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

import numpy as np
from tqdm import tqdm

from oftrack_model import boxes as box
from oftrack_model.formats import Labels, read_labels
from oftrack_model.io.folders import FolderSource
from oftrack_model.io.frames import Source
from oftrack_model.io.sources import find_sequences, is_bag, open_source
from oftrack_model.training.coco import Still, has_area, read_coco
from oftrack_model.training.frame_store import FrameFiles, decode
from oftrack_model.training.model_labels import confident

logger = logging.getLogger(__name__)

MOST_DECODED_BYTES = 16e9  # beyond this, image folders are read as their frames are needed
STILL_FPS = 10.0  # the rate of the virtual camera that moves over a still


@dataclass
class Footage:
    """F frames and K identities. Unlabelled footage has none, and a still has one frame."""

    name: str
    fps: float
    images: np.ndarray | FrameFiles  # (F, H, W, 3) BGR
    boxes: np.ndarray  # (F, K, 4) in the pixels of `images`; NaN where the object is absent
    visibility: np.ndarray  # (F, K) from 0 to 1
    class_names: np.ndarray  # (K,)
    labels: Labels | None = None  # for the detector: regions too, in the frame numbers and pixels of `images`


def load_footage(roots: Iterable[Path], input_pixels: int, topic: str | None = None) -> list[Footage]:
    """Every sequence under `roots`, and every still of those that are COCO annotation files.

    Where an input has no ground truth, its labels are the MOT file beside it, with the same name ending in .txt.
    """
    sources, stills = [], []
    for root in roots:
        if root.suffix.lower() == ".json":
            stills += read_coco(root)
        else:
            sources += [open_source(path, topic=topic if is_bag(path) else None) for path in find_sequences(root)]
    too_many = 3 * input_pixels * sum(source.count or 0 for source in sources) > MOST_DECODED_BYTES
    abandoned = Event()

    def load(item: Source | Still) -> Footage:
        if isinstance(item, Still):
            return _from_still(item, input_pixels)
        if too_many and isinstance(item, FolderSource):
            images = FrameFiles(list(item.files.values()), input_pixels)
            return labelled(item.name, item.fps, images, _in_frames(_labels(item), list(item.files), images.scale))
        return footage_of(item, _labels(item), input_pixels, abandoned=abandoned)

    with ThreadPoolExecutor() as pool:
        try:
            loading = pool.map(load, [*sources, *stills])
            footage = list(tqdm(loading, "reading", len(sources) + len(stills), leave=False, disable=None))
        finally:
            abandoned.set()  # or Ctrl-C and errors would wait until every long video is decoded
    unlabelled = sum(each.labels is None for each in footage)
    logger.info(f"sequences: {len(sources) - unlabelled} with labels, {unlabelled} without; stills: {len(stills)}")
    return footage


def footage_of(
    source: Source, labels: Labels, input_pixels: int, most_frames: int | None = None, abandoned: Event | None = None
) -> Footage:
    images, indices, scale = decode(source, input_pixels, most_frames, abandoned)
    return labelled(source.name, source.fps / source.stride, images, _in_frames(labels, indices, scale))


def labelled(name: str, fps: float, images: np.ndarray | FrameFiles, labels: Labels | None) -> Footage:
    """From ordered labels in the frame numbers and pixels of `images`."""
    tracks = Labels.of([], [], []) if labels is None else labels[(labels.ids >= 0) & ~_is_region(labels)]
    identities, first_rows, columns = np.unique(tracks.ids, return_index=True, return_inverse=True)
    boxes = np.full((len(images), len(identities), 4), np.nan, np.float32)
    boxes[tracks.frames, columns] = tracks.boxes
    visibility = np.zeros(boxes.shape[:2], np.float32)
    visibility[tracks.frames, columns] = _visibility(tracks)
    return Footage(name, fps, images, boxes, visibility, tracks.class_names[first_rows], labels)


def _labels(source: Source) -> Labels:
    if source.labels:
        return read_labels(source.labels)
    beside = source.path.absolute().parent / f"{source.name}.txt"
    return confident(read_labels(beside), source.fps) if beside.is_file() else Labels.of([], [], [])


def _in_frames(labels: Labels, indices: list[int], scale: float) -> Labels | None:
    labels = labels[np.isin(labels.frames, indices) & has_area(labels.boxes)]
    labels = replace(labels, frames=np.searchsorted(indices, labels.frames), boxes=labels.boxes * scale)
    return labels.ordered() if len(labels) else None


def _from_still(still: Still, input_pixels: int) -> Footage:
    images, count = FrameFiles([still.path], input_pixels), len(still.boxes)
    ids = np.where(still.ignored, -1, np.arange(count))
    columns = {"class_names": still.class_names, "ignored": still.ignored, "visibility": np.ones(count)}
    labels = Labels.of(np.zeros(count), ids, still.boxes * images.scale, **columns)
    return labelled(still.path.name, STILL_FPS, images, labels)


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
