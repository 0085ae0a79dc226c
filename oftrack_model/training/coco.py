"""Labelled stills in COCO's JSON format."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from oftrack_model.boxes import from_ltwh, sizes
from oftrack_model.errors import OFTrackError


class Still(NamedTuple):
    path: Path
    boxes: np.ndarray  # (N, 4) x1, y1, x2, y2
    class_names: np.ndarray  # (N,) lower case
    ignored: np.ndarray  # (N,) crowds


def read_coco(path: Path) -> list[Still]:
    """Every image that the annotation file lists, with or without objects. Boxes without area are left out."""
    try:
        stored = json.loads(path.read_bytes())
        names = {category["id"]: str(category["name"]).strip().lower() for category in stored["categories"]}
        by_image = defaultdict(list)
        for annotation in stored["annotations"]:
            by_image[annotation["image_id"]].append(annotation)
        files = {image["id"]: image["file_name"].replace("\\", "/") for image in stored["images"]}
        if not files:
            raise OFTrackError(f"{path} lists no images")
        if strays := by_image.keys() - files.keys():
            raise OFTrackError(f"{path} has annotations for image {strays.pop()!r}, which it does not list")
        folder = _image_folder(path, next(iter(files.values())))
        return [_still(folder / name, by_image[number], names) for number, name in files.items()]
    except OSError as error:
        raise OFTrackError(f"cannot read {path}: {error.strerror}") from error
    except KeyError as error:
        raise OFTrackError(f"{path} is not a COCO annotation file: {error} is missing") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise OFTrackError(f"{path} is not a COCO annotation file: {error}") from error


def has_area(boxes: np.ndarray) -> np.ndarray:
    return np.isfinite(boxes).all(axis=1) & (sizes(boxes) > 0).all(axis=1)


def _image_folder(path: Path, first_file: str) -> Path:
    """Beside the annotations, or where COCO itself and CVAT's export keep them."""
    here, split = path.resolve().parent, path.stem.removeprefix("instances_")
    folders = [root / below for root in (here, here.parent) for below in (split, f"images/{split}", "images", "")]
    for folder in folders:
        if (folder / first_file).is_file():
            return folder
    raise OFTrackError(f"{path} lists {first_file}, which is not beside it, nor in an 'images' or '{split}' folder")


def _still(path: Path, annotations: list[dict[str, Any]], names: dict[Any, str]) -> Still:
    if not path.is_file():
        raise OFTrackError(f"{path} is listed in the annotations, but does not exist")
    boxes = from_ltwh(np.array([each["bbox"] for each in annotations], np.float32).reshape(len(annotations), 4))
    class_names = np.array([names[each["category_id"]] for each in annotations], str)
    ignored = np.array([int(each.get("iscrowd", 0)) for each in annotations], bool)
    usable = has_area(boxes)
    return Still(path, boxes[usable], class_names[usable], ignored[usable])
