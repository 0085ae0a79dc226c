"""What every detector does, whichever family it is of and whatever runs it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

from oftrack_model.detectors.layout import Aim, Layout
from oftrack_model.detectors.view import View
from oftrack_model.objects import Detections

if TYPE_CHECKING:
    from oftrack_model.runtime.buckets import Plan

# A frame that the detector has begun on. Takes the lowest score, waits for the network, and gives the candidates
# in source pixels, not yet suppressed.
Scan = Callable[[float], Detections]


class Detector(Protocol):
    """It keeps nothing about a stream, so cameras and threads can share it. Class ids are given in ascending order."""

    name: str
    class_names: tuple[str, ...]
    reads_image: bool  # it needs `View.image`

    def layout(self, height: int, width: int, fovea: bool, doubled: bool = False) -> Layout:
        """Its canvas for frames of this size, with a window if `fovea` asks for one and it can take one.

        A canvas that is `doubled` is for a camera whose keyframes are few among its frames: see `Layout.fit`.
        """

    def start(
        self, views: Sequence[View], layout: Layout, aims: Sequence[Aim], class_ids: tuple[int, ...]
    ) -> list[Scan]:
        """Begin on views of one size, each with its window. The work may go on until a scan is called."""

    def plans(self, layout: Layout, class_ids: tuple[int, ...], batched: bool) -> list["Plan"]:
        """The graphs that such frames need, the smallest first."""
