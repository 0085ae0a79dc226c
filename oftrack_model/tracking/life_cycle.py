"""One frame in the life of the tracks: predict, fuse flow, correct with detections, start, confirm and end."""

import copy
from dataclasses import dataclass

import numpy as np

from oftrack_model import boxes as box
from oftrack_model.objects import Detections
from oftrack_model.settings import Settings
from oftrack_model.tracking import motion
from oftrack_model.tracking.association import affinities, assign
from oftrack_model.tracking.tracks import Looks, Tracks

MAX_TRACKS = 4000
MAX_CLASS_LEAD = 5.0
MIN_CONFIDENCE = 0.2  # flow below this is ignored
CONFIDENT = 0.6
SAME_OBJECT_IOU = 0.6
PART_SHARE = 0.75  # a detection this far inside a better one is taken for a part of it
CROWDED_SHARE = 0.3  # a box this far covered shows another object too, so its look is not learnt
EMBEDDING_S = 1.0
MISS_COST = 0.1
MAX_EVIDENCE = 2.0
CAMERA = 2.0
CONF_POWER = 2.0
SCORE_POWER = 1.0
CROWDED_RATE = 0.2
COAST_CONF = 0.6
SHOW_EVIDENCE = 0.0
NEUTRAL = 0.3


@dataclass
class Counter:
    next_id: int = 1
    next_key: int = 0


class LifeCycle:
    """The live tracks of one unbroken stream. Call `predict`, `fuse`, on keyframes `correct`, and then `settle`."""

    def __init__(self, settings: Settings, groups: np.ndarray, size: tuple[int, int], counter: Counter, none: Looks):
        self.settings, self.groups, self.size, self.counter = settings, groups, size, counter
        self.time_s = 0.0
        self.tracks, self.looks = self._newborn(Detections.empty()), none

    def copy(self) -> "LifeCycle":
        other = copy.copy(self)
        rows = np.arange(len(self.tracks))
        other.tracks, other.looks = self.tracks[rows], self.looks[rows]
        return other

    def predict(self, time_s: float) -> None:
        tracks = self.tracks
        tracks.priors = motion.predict(tracks.states, time_s - self.time_s, self.settings.acceleration)
        tracks.states, self.time_s = tracks.priors.copy(), time_s

    def fuse(self, boxes: np.ndarray, confidence: np.ndarray) -> None:
        """Take in each track's flow estimate, by its confidence."""
        tracks = self.tracks
        confidence = np.where(self._slid(boxes, confidence) | (confidence < MIN_CONFIDENCE), 0, confidence)
        tracks.confidence = confidence
        positions, used = motion.measure(boxes), confidence > 0
        variance = motion.error_variance(
            positions, self.settings.flow_noise / np.maximum(confidence, 0.01) ** CONF_POWER
        )
        variance[~used] = np.inf
        tracks.states = motion.update(tracks.priors, positions, variance)
        # What surprises most of the visible objects alike is the camera's motion, and it moves the hidden ones too.
        witnesses = (confidence > CONFIDENT) & (tracks.hits > 1)
        if witnesses.any() and not used.all():
            surprise = np.median((tracks.states - tracks.priors)[witnesses, : motion.PP, :2], axis=0)
            tracks.states[~used, : motion.PP, :2] += surprise * witnesses.sum() / (witnesses.sum() + CAMERA)

    def _slid(self, boxes: np.ndarray, confidence: np.ndarray) -> np.ndarray:
        """Undetected tracks whose flow has landed on a better track's object, usually the one that hides them."""
        tracks, slid = self.tracks, np.zeros(len(boxes), bool)
        suspects = np.flatnonzero((tracks.misses > 0) & (confidence > 0))
        if len(suspects):
            groups, rank = self.groups[tracks.class_ids], np.where(confidence > MIN_CONFIDENCE, -tracks.misses, -np.inf)
            rivals = (groups[suspects, None] == groups) & (rank[suspects, None] < rank) & (tracks.ids > 0)
            slid[suspects] = (rivals & (box.iou(boxes[suspects, None], boxes) > SAME_OBJECT_IOU)).any(axis=1)
        return slid

    def correct(self, detections: Detections, looks: Looks) -> None:
        """Take in a keyframe's detections, which are in order of falling score."""
        tracks, settings = self.tracks, self.settings
        groups, boxes, scores = self.groups[detections.class_ids], detections.boxes, detections.scores
        variance = self._variance(detections)
        similarity = self.looks.embeddings @ looks.embeddings.T if settings.reid else None
        allowed = self.groups[tracks.class_ids][:, None] == groups
        odds = affinities(tracks, detections, variance, similarity, allowed, self.time_s)
        rows, found = assign(odds - settings.match_margin)

        taken = np.zeros(len(detections), bool)
        taken[found] = True
        fresh = ~taken & (scores >= settings.birth_score)
        covered = box.intersection(boxes[:, None], boxes) / box.areas(boxes)[:, None] * (groups[:, None] == groups)
        np.fill_diagonal(covered, 0)
        crowded = (covered[found] * (taken | fresh) * (boxes[found, 3, None] < boxes[:, 3])).max(axis=1, initial=0)
        self._learn(rows, looks[found], scores[found] * np.where(crowded > CROWDED_SHARE, CROWDED_RATE, 1))
        self._continue(rows, detections[found], variance[found])

        better = np.tri(len(detections), k=-1, dtype=bool) | taken
        fresh &= ~((covered > PART_SHARE) & better).any(axis=1)
        if fresh.any():
            self.tracks, self.looks = tracks + self._newborn(detections[fresh]), self.looks + looks[fresh]
        tracks = self.tracks
        enough = tracks.evidence >= settings.confirm_score - NEUTRAL
        confirmed = np.flatnonzero((tracks.ids == 0) & (tracks.misses == 0) & enough)
        tracks.ids[confirmed] = self.counter.next_id + np.arange(len(confirmed))
        self.counter.next_id += len(confirmed)

    def _variance(self, detections: Detections) -> np.ndarray:
        noise = self.settings.detection_noise * (0.8 / np.clip(detections.scores, 0.1, 0.8)) ** (SCORE_POWER / 2)
        return motion.error_variance(motion.measure(detections.boxes), noise)

    def _learn(self, rows: np.ndarray, seen: Looks, trust: np.ndarray) -> None:
        """Move the matched tracks' looks towards their detections', at a rate in seconds; a young track averages."""
        elapsed_s = np.minimum(self.time_s - self.tracks.detected_s[rows], 0.5) * trust / 0.7
        young = trust / (self.tracks.hits[rows] * self.tracks.scores[rows] + trust + 1e-6)
        rates = (np.maximum(1 - np.exp(-elapsed_s / max(s, 1e-3)), young) for s in (self.settings.query_s, EMBEDDING_S))
        queries, embeddings = self.looks.queries[rows], self.looks.embeddings[rows]
        self.looks.queries[rows] = queries + next(rates)[:, None] * (seen.queries - queries)
        embeddings = embeddings + next(rates)[:, None] * (seen.embeddings - embeddings)
        self.looks.embeddings[rows] = embeddings / np.maximum(np.linalg.norm(embeddings, axis=1, keepdims=True), 1e-6)

    def _continue(self, rows: np.ndarray, found: Detections, variance: np.ndarray) -> None:
        tracks = self.tracks
        tracks.states[rows] = motion.update(tracks.states[rows], motion.measure(found.boxes), variance)
        tracks.misses += 1
        tracks.misses[rows], tracks.detected_s[rows] = 0, self.time_s
        tracks.hits[rows] += 1
        tracks.scores[rows] += (found.scores - tracks.scores[rows]) / np.minimum(tracks.hits[rows], 4)
        gain = np.full(len(tracks), -MISS_COST)
        gain[rows] = found.scores - NEUTRAL
        tracks.evidence = np.clip(tracks.evidence + gain, -0.5, MAX_EVIDENCE)
        leads = tracks.class_leads[rows] + np.where(found.class_ids == tracks.class_ids[rows], 1, -1) * found.scores
        tracks.class_ids[rows] = np.where(leads < 0, found.class_ids, tracks.class_ids[rows])
        tracks.class_leads[rows] = np.minimum(np.abs(leads), MAX_CLASS_LEAD)

    def _newborn(self, found: Detections) -> Tracks:
        count, scores = len(found), found.scores.astype(float)
        states = motion.start(motion.measure(found.boxes.astype(float)), self._variance(found))
        self.counter.next_key += count
        return Tracks(
            keys=np.arange(self.counter.next_key - count, self.counter.next_key),
            ids=np.zeros(count, np.int64),
            states=states,
            priors=states.copy(),
            class_ids=found.class_ids.copy(),
            class_leads=scores.copy(),
            scores=scores,
            evidence=scores - NEUTRAL,
            hits=np.ones(count, np.int64),
            misses=np.zeros(count, np.int64),
            born_s=np.full(count, self.time_s),
            detected_s=np.full(count, self.time_s),
            confidence=np.zeros(count),
            shown=np.zeros(count, bool),
        )

    def settle(self) -> None:
        """Decide which tracks this frame shows, and end those that cannot come back."""
        tracks, settings = self.tracks, self.settings
        undetected_s, boxes = self.time_s - tracks.detected_s, motion.boxes_of(tracks.states)
        inside = box.areas(box.clip(boxes, *self.size)) / box.areas(boxes)
        coasting = (undetected_s <= settings.coast_s) & (tracks.confidence > COAST_CONF)
        seen = ((tracks.misses == 0) | coasting) & (tracks.evidence > SHOW_EVIDENCE) & (inside > 0.3)
        tracks.shown = (tracks.ids > 0) & (
            seen | (tracks.shown & (undetected_s <= settings.hold_s) & (settings.hold_s > 0))
        )
        followed = (tracks.misses == 0) & ((tracks.confidence > CONFIDENT) | (not settings.flow))
        waiting = undetected_s <= np.where(tracks.ids > 0, max(settings.max_lost_s, settings.hold_s), 0.3)
        alive = (followed | waiting | ((tracks.misses == 0) & (undetected_s <= settings.max_lost_s))) & (inside > 0.05)
        if len(tracks) > MAX_TRACKS:
            alive[np.lexsort((-tracks.scores, undetected_s))[MAX_TRACKS:]] = False
        if not alive.all():
            self.keep(alive)

    def keep(self, rows: np.ndarray) -> None:
        self.tracks, self.looks = self.tracks[rows], self.looks[rows]
