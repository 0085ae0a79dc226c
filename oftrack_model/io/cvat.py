"""Tracks as an archive that CVAT imports under the name "MOT 1.1"."""

import zipfile
from pathlib import Path
from statistics import mode

import numpy as np

from oftrack_model.boxes import to_ltwh
from oftrack_model.files import atomic
from oftrack_model.formats import Labels


def write_cvat(tracks: Labels, path: Path) -> list[str]:
    """Returns the labels that the CVAT task must have."""
    tracks = tracks[tracks.class_names != "dontcare"]
    given = np.array([name or "object" for name in tracks.class_names.tolist()])
    for identity in np.unique(tracks.ids[tracks.ids >= 0]):  # CVAT gives a whole track the class of its first box
        given[tracks.ids == identity] = mode(given[tracks.ids == identity].tolist())
    names, classes = np.unique(given, return_inverse=True)
    ids = tracks.ids + (tracks.ids >= 0) * (tracks.ids == 0).any()  # CVAT takes ID 0 for a box without a track
    visibility = np.nan_to_num(tracks.visibility, nan=1.0)
    rows = zip(tracks.frames + 1, ids, to_ltwh(tracks.boxes), 1 - tracks.ignored, classes + 1, visibility)
    text = "".join(
        f"{frame},{identity},{left:.2f},{top:.2f},{width:.2f},{height:.2f},{counted:d},{number},{visible:g}\n"
        for frame, identity, (left, top, width, height), counted, number, visible in rows
    )
    with atomic(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("gt/gt.txt", text)
        archive.writestr("gt/labels.txt", "\n".join(names))
    return names.tolist()
