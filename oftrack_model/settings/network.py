"""The size and shape of a flow model; stored with its weights."""

from dataclasses import dataclass

from oftrack_model.errors import OFTrackError
from oftrack_model.settings.options import Options, option

STRIDE = 8  # pixels in a cell of the feature map


@dataclass(frozen=True)
class NetworkSettings(Options):
    channels: int = option(32, "feature channels that are correlated", 4, 512)
    appearance_channels: int = option(16, "further channels, for re-identification alone", 1, 512)
    embedding_size: int = option(64, "length of the re-identification embedding", 4, 1024)
    grid: int = option(3, "query points along each side of a box; the paper has 1, at the centre", 1, 7)
    radius: int = option(3, "radius of surrounding sampling, in steps", 1, 8)
    steps_px: tuple[int, ...] = option((4, 8, 16, 40), "step of surrounding sampling at each scale", 1, 256, item=int)
    resample_queries: bool = option(False, "sample the queries again in each iteration, as the paper does")
    width: int = option(96, "token size", 8, 1024)
    heads: int = option(4, "attention heads", 1, 32)
    temporal_layers: int = option(1, "temporal attention layers", 1, 16)
    spatial_layers: int = option(1, "spatial attention layers", 1, 16)
    iterations: int = option(4, "refinement steps", 1, 12)

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.steps_px) != 4:
            raise OFTrackError(f"steps_px needs four values, one for each scale, not {len(self.steps_px)}")
        if self.width % self.heads:
            raise OFTrackError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
