"""Encoder, flow head and embedding as one model, and its weights file."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from oftrack_model.errors import OFTrackError
from oftrack_model.manifest import Manifest
from oftrack_model.network.encoder import SharedEncoder, StandaloneEncoder
from oftrack_model.network.flow_head import FlowHead
from oftrack_model.network.reid import Embedding

WEIGHTS_FILE = "flow.safetensors"


def read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path)
    except (OSError, SafetensorError) as error:
        raise OFTrackError(f"cannot read weights from {path}: {error}") from error


class FlowModel(nn.Module):
    def __init__(self, manifest: Manifest) -> None:
        super().__init__()
        self.manifest = manifest
        settings, trunk = manifest.network, manifest.trunk_channels
        self.encoder = SharedEncoder(settings, trunk) if trunk else StandaloneEncoder(settings)
        self.head = FlowHead(settings)
        self.embedding = Embedding(settings)

    def save(self, folder: Path) -> None:
        self.manifest.write(folder)
        tensors = {name: value.cpu().contiguous() for name, value in self.state_dict().items()}
        (folder / WEIGHTS_FILE).write_bytes(save(tensors))
