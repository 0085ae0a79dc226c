"""Ground truth, prepared once, and the benchmarks' rules for what counts. TrackEval applies the rules."""

from collections import Counter
from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any

import numpy as np

from oftrack_model.boxes import iou
from oftrack_model.errors import OFTrackError
from oftrack_model.formats import Labels, mot
from oftrack_model.formats.classes import canonical

# Every target is put to TrackEval as class 1 (KITTI's car, MOT's pedestrian), so the rules serve any class.
_TARGET, _KITTI_LOOKALIKE, _OTHER = 1, 2, 9
_KITTI_LOOKALIKES = {"car": "van", "person": "person_sitting"}
_MOT_NUMBERS = {name: number for number, name in enumerate(mot.CLASSES, 1) if number != _TARGET}


@cache
def _benchmark(rules: str) -> Any:
    """TrackEval's data set class, without its constructor, which wants the benchmark's folders on disk."""
    from trackeval import datasets

    if rules == "kitti":
        dataset = object.__new__(datasets.Kitti2DBox)
        dataset.class_name_to_class_id = {"car": _TARGET, "van": _KITTI_LOOKALIKE}
        dataset.max_occlusion, dataset.max_truncation, dataset.min_height = 2, 0, 25
    else:
        dataset = object.__new__(datasets.MotChallenge2DBox)
        dataset.class_name_to_class_id = {"pedestrian": _TARGET} | _MOT_NUMBERS
        dataset.valid_class_numbers = list(dataset.class_name_to_class_id.values())
        dataset.benchmark, dataset.do_preproc = "MOT20" if rules == "mot20" else "MOT17", True
    return dataset


def canonical_names(labels: Labels) -> np.ndarray:
    names, places = np.unique(labels.class_names, return_inverse=True)
    return np.array([canonical(name) for name in names.tolist()], str)[places]


def check_tracks(labels: Labels, name: str) -> None:
    """Refuse ordered rows that no metric is defined for."""
    first = 1 if labels.format == "mot" else 0
    for row in np.flatnonzero(~np.isfinite(labels.boxes).all(axis=1)):
        raise OFTrackError(f"{name}: ID {labels.ids[row]} in frame {labels.frames[row] + first} has no finite box")
    if len(labels) and (labels.ids < 0).all():
        raise OFTrackError(f"{name} holds detections, not tracks: no row has an ID")
    for row in np.flatnonzero((np.diff(labels.frames) == 0) & (np.diff(labels.ids) == 0) & (labels.ids[1:] >= 0)):
        raise OFTrackError(f"{name}: ID {labels.ids[row]} appears twice in frame {labels.frames[row] + first}")


class Truth:
    """A sequence's labels on the frames that are scored."""

    def __init__(self, labels: Labels, frames: Iterable[int], rules: str = "", name: str = "the truth") -> None:
        """`rules` is kitti, mot or mot20; when empty, the labels' own."""
        self.name = name
        self.frames = np.unique(np.fromiter(frames, np.int64))
        self.rules = rules or ("kitti" if labels.format == "kitti" or "dontcare" in labels.class_names else "mot")
        labels = labels[np.isin(labels.frames, self.frames)].ordered()
        is_region = labels.class_names == "dontcare"
        regions = labels[is_region]
        self._regions = [regions.boxes[span] for span in regions.spans(self.frames)]
        labels = labels[~is_region]
        self._labels, self._names = labels, canonical_names(labels)
        self._counted = ~(labels.ignored | labels.unscored) & (labels.ids >= 0)
        self._prepared: dict[str, tuple[Labels, dict[str, list]]] = {}

    @cached_property
    def labelled_classes(self) -> list[str]:
        """The classes of the rows that count, the commonest first."""
        return [name for name, _ in Counter(self._names[self._counted].tolist()).most_common()]

    @property
    def official_classes(self) -> list[str]:
        """The classes that the benchmark labels in every sequence, so that a track where there is none is false."""
        return list(_KITTI_LOOKALIKES) if self.rules == "kitti" else []

    @property
    def classes(self) -> list[str]:
        """The classes that the benchmark scores, the commonest first; [""] if the labels name none."""
        names = self.labelled_classes
        return [name for name in names if name in self.official_classes] or names

    @staticmethod
    def target_for(results: Labels, name: str) -> str:
        """Labels that name no class are of people, as in MOT15, unless the results have none."""
        return name or ("person" if "person" in canonical_names(results) else "")

    def pair(self, results: Labels, target: str) -> dict[str, Any]:
        """TrackEval's view of one class: per frame, the IDs, boxes and overlaps that count.

        Rows with no class, on either side, are taken to be of `target`; a `target` of "" takes every result.
        IDs are renumbered from 0; "gt_names" and "tracker_names" give each number's own ID.
        """
        target = canonical(target)
        if target not in self._prepared:
            self._prepared[target] = self._prepare(target)
        truth, raw = self._prepared[target]
        wanted = np.isin(canonical_names(results), ("", target)) | (target == "")
        results = results[wanted & np.isin(results.frames, self.frames)].ordered()
        check_tracks(results, "the results")
        results = results[results.ids >= 0]
        spans = results.spans(self.frames)
        ids = np.unique(results.ids, return_inverse=True)[1]  # TrackEval allocates an array as long as the top ID
        boxes = [results.boxes[span] for span in spans]
        found = {
            "tracker_ids": [ids[span] for span in spans],
            "tracker_dets": boxes,
            "tracker_classes": [np.full(len(each), _TARGET) for each in boxes],
            "tracker_confidences": [results.ids[span] for span in spans],  # unused by the metrics; carries the real IDs
            "similarity_scores": [iou(true[:, None], each) for true, each in zip(raw["gt_dets"], boxes)],
            "num_timesteps": len(self.frames),
            "seq": self.name,
        }
        name = "car" if self.rules == "kitti" else "pedestrian"
        paired = _benchmark(self.rules).get_preprocessed_seq_data(raw | found, name)
        paired["tracker_names"] = np.unique(np.concatenate([results.ids[:0], *paired["tracker_confidences"]]))
        paired["gt_names"] = np.unique(truth.ids)
        return paired

    def _prepare(self, target: str) -> tuple[Labels, dict[str, list]]:
        """The rows that count for `target`, and TrackEval's raw data of all the rows that bear on it."""
        is_target = np.isin(self._names, ("", target))
        if self.rules == "kitti":
            classes = np.where(self._names == _KITTI_LOOKALIKES.get(target, ""), _KITTI_LOOKALIKE, _OTHER)
        else:
            numbers = _MOT_NUMBERS if target == "person" else {}
            classes = np.array([numbers.get(name, _OTHER) for name in self._names.tolist()], int)
        classes[is_target] = _TARGET
        counted = self._labels[is_target & self._counted]
        check_tracks(self._labels[is_target], self.name)
        ids = len(counted) + np.arange(len(classes))  # rows that do not count need only differ
        ids[is_target & self._counted] = np.unique(counted.ids, return_inverse=True)[1]
        flags, spans = self._counted.astype(int), self._labels.spans(self.frames)
        extras = {"zero_marked": flags, "truncation": 1 - flags, "occlusion": 0 * flags}
        return counted, {
            "gt_ids": [ids[span] for span in spans],
            "gt_dets": [self._labels.boxes[span] for span in spans],
            "gt_classes": [classes[span] for span in spans],
            "gt_extras": [{key: column[span] for key, column in extras.items()} for span in spans],
            "gt_crowd_ignore_regions": self._regions,
        }
