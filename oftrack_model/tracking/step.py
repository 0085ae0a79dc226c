"""One frame's step, from prediction to the life cycle. Every mode calls it."""

from typing import NamedTuple

import numpy as np

from oftrack_model.settings import Settings
from oftrack_model.tracking import association, cues, filtering, life_cycle, likeness
from oftrack_model.tracking.appearance import Appearance
from oftrack_model.tracking.association import Matching
from oftrack_model.tracking.fitted import Fitted
from oftrack_model.tracking.observation import Observation
from oftrack_model.tracking.tracks import Counter, State, Tracks
from oftrack_model.tracking.view import view_of


class Outcome(NamedTuple):
    """The next state, and what it was decided from, which is what `oftrack fit` learns from."""

    state: State
    matching: Matching | None
    judged: Tracks  # all tracks, before any ended
    status_cues: np.ndarray  # theirs


def first_state() -> State:
    return State(Tracks.zeros(0), Appearance.unknown(0), 0.0, 0.0)


def step(before: State, seen: Observation, settings: Settings, fitted: Fitted, counter: Counter) -> Outcome:
    """`before` is left as it is."""
    known, time_s, image, noise = before.appearance, seen.time_s, seen.image, fitted.motion.table
    doubt = 1.0 if seen.detections is None else filtering.repetition(time_s - before.keyframe_s)

    # 1. Predict.
    tracks = predict(before, seen, settings, fitted)
    old, new = before.tracks.records, tracks.records
    if seen.camera and seen.camera.cut:
        tracks.before_cut = True

    # 2. Correct with flow.
    if (flow := seen.flow) is not None:
        boxes, confidence = flow.boxes.astype(float), flow.confidence.astype(float)
        filtering.take_flow(new, old, flow.rows, boxes, confidence, image, noise, doubt * settings.flow_noise)

    # 3. On a keyframe, match the tracks with the detections, and correct with those.
    found, matching = seen.detections, None
    if found is not None:
        if seen.appearance is not None and known.is_blank:
            known = Appearance.unknown(len(tracks), seen.appearance)
        view = view_of(tracks.states, image)
        pairs = cues.pair_cues(tracks, view, known, found, seen)
        log_odds = fitted.match(pairs.cues)[:, 0]
        matching = association.match(pairs, log_odds, settings.match_margin, (len(tracks), len(found)))
        partners = matching.partners
        if seen.appearance is not None:
            known = likeness.blend(known, seen.appearance, tracks, found, partners, time_s, settings.query_s)
        if flow is not None:
            filtering.take_back_flow(new, pairs.rows, pairs.columns, pairs.ious, partners, matching.is_free)
        filtering.take_detections(new, old, found.records, partners, image, noise, doubt * settings.detection_noise)
        life_cycle.record_keyframe(tracks, view, found, partners, seen, time_s - before.keyframe_s)

    # 4. What the corrected tracks have in common is the camera's motion, and it moves the others too.
    filtering.follow_camera(new, time_s, np.empty(len(tracks)))

    # 5. Detections that are left over start tracks.
    if found is not None and matching is not None:
        columns = life_cycle.to_start(found, matching.is_free, settings)
        if count := len(columns):
            tracks += life_cycle.newborn(found[columns], counter.take_keys(count), seen, settings, fitted.motion)
            known += Appearance.unknown(count, known) if seen.appearance is None else seen.appearance[columns]

    # 6. Judge each track: is its box on a real object, and will that object be detected again?
    view = view_of(tracks.states, image)
    status_cues, tracks.covered = cues.status_cues(tracks, view, time_s, image)
    tracks.scores, returns = fitted.status.chances(status_cues).T

    # 7. Show the likely ones, each under a lost track's ID or a new one, and end the hopeless ones.
    kept = life_cycle.show_and_keep(tracks, view, returns, time_s, settings)
    state = State(tracks, known, time_s, before.keyframe_s if found is None else time_s)
    if matching:
        lost, heirs = association.predecessors(tracks, matching, time_s)
        if len(lost):
            state, kept[lost], kept[heirs] = _revive(state, lost, heirs), True, False
    counter.next_id = life_cycle.give_ids(state.tracks.records, kept, counter.next_id)
    rows = kept.nonzero()[0]
    return Outcome(state if len(rows) == len(kept) else state.subset(rows), matching, tracks, status_cues)


def predict(before: State, seen: Observation, settings: Settings, fitted: Fitted) -> Tracks:
    """A copy of the tracks, at the time of `seen`."""
    tracks, step_s = before.tracks.copy(), seen.time_s - before.time_s
    camera = seen.camera.shift_px + seen.camera.jolt_px if seen.camera else (0.0, 0.0, 0.0, 0.0)
    filtering.predict(tracks.records, step_s, camera, seen.image, fitted.motion.table, settings.acceleration)
    return tracks


def _revive(state: State, lost: np.ndarray, heirs: np.ndarray) -> State:
    """Each heir moves into the row of the lost track that it continues."""
    old, rows = state.tracks, np.arange(len(state.tracks))
    rows[lost] = heirs
    moved = state.subset(rows)._replace(revived=tuple(zip(old.keys[lost].tolist(), old.keys[heirs].tolist())))
    new = moved.tracks
    new.keys, new.ids, new.born_s, new.priors = old.keys, old.ids, old.born_s, old.priors
    return moved
