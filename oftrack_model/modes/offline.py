"""Offline mode: sections, with every frame kept until the end, so that tracklets can be linked and gaps filled."""

import numpy as np

from oftrack_model.modes.frames import Frame
from oftrack_model.modes.hindsight import review
from oftrack_model.modes.mode import Setup
from oftrack_model.modes.screening import Screen
from oftrack_model.modes.sections import Sections
from oftrack_model.objects import TrackedFrame


class Offline(Sections):
    def __init__(self, setup: Setup, screen: Screen) -> None:
        from oftrack_model.modes.linking import link  # SciPy is slow to import, and the other modes do not need it

        super().__init__(setup, screen)
        self._link = link
        self._embeddings: dict[int, np.ndarray] = {}  # summed over each ID's detected frames

    def _record(self, frame: Frame) -> None:
        super()._record(frame)
        tracks, embeddings = self.state.tracks, self.state.appearance.embeddings
        seen = (tracks.ids > 0) & (tracks.detected_s == frame.time_s) & (embeddings.size > 0)
        for identity, embedding in zip(tracks.ids[seen].tolist(), embeddings[seen]):
            self._embeddings[identity] = self._embeddings.get(identity, 0) + embedding

    def _answer(self, hold: int) -> list[TrackedFrame]:
        if hold or not self._records:
            return []
        frames = [record.frame for record in self._records]
        tables = review(self._records, self.settings, self.fitted)
        self._records = []  # a long recording's tables are large, so each goes as soon as the next is made
        self._checkpoints.clear()  # going back would undo the linking
        tables = [tracks[tracks.shown] for tracks in tables]
        tables, renamed = self._link(tables, frames, self._embeddings, self.fitted.motion)
        self._embeddings = {}
        # Should more frames come, each linked track goes on from its last tracklet.
        self.state = self.state.subset(~np.isin(self.state.tracks.ids, list(renamed.continued)))
        self.state.tracks.ids[:] = [renamed.ids.get(each, each) for each in self.state.tracks.ids.tolist()]
        return [self._report(tracks, frame) for tracks, frame in zip(tables, frames)]
