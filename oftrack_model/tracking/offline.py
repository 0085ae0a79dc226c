"""Offline mode: sections, with every frame kept until the end, so that tracklets can be linked and gaps filled."""

from oftrack_model.objects import TrackedFrame
from oftrack_model.tracking.sections import Sections


class Offline(Sections):
    def _answer(self, hold: int) -> list[TrackedFrame]:
        return [] if hold else super()._answer(hold)
