"""A folder of flow weights is described by its `model.json`."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from oftrack_model.errors import OFTrackError
from oftrack_model.settings.network import NetworkSettings

FORMAT = 1
SHIPPED = Path(__file__).parent / "weights"


@dataclass(frozen=True)
class Manifest:
    network: NetworkSettings
    trunk_channels: tuple[int, int] | None = None  # of the YOLOX maps that the encoder reads; None if standalone
    backbone: list[float] | None = None  # a fingerprint of that backbone's weights

    @property
    def features(self) -> str:
        return "shared" if self.trunk_channels else "standalone"

    @property
    def query_size(self) -> int:
        return self.network.grid**2 * self.network.channels

    @property
    def feature_channels(self) -> int:
        return self.network.channels + self.network.appearance_channels

    def write(self, folder: Path) -> None:
        (folder / "model.json").write_text(json.dumps({"format": FORMAT, **asdict(self)}, indent=1) + "\n")

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / "model.json"
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] != FORMAT:
                raise OFTrackError(f"{path} has format {stored['format']}; this release reads format {FORMAT}")
            channels = stored["trunk_channels"]
            return cls(NetworkSettings.of(stored["network"]), channels and tuple(channels), stored["backbone"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise OFTrackError(f"{folder} is not a folder of flow weights: model.json: {error}") from error
