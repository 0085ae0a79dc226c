"""Everything that is trained, as one module: from a batch of images to the loss."""

from pathlib import Path

import torch
from torch import Tensor, nn

from oftrack_model.errors import OFTrackError
from oftrack_model.manifest import Manifest
from oftrack_model.network.export import export
from oftrack_model.network.model import WEIGHTS_FILE, FlowModel, read_tensors
from oftrack_model.training.clips import Clip
from oftrack_model.training.objective import Figures, FlowObjective
from oftrack_model.training.recipe import Recipe
from oftrack_model.training.tasks import Truth


class Learner(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.detector, manifest = None, Manifest(recipe.network)
        if recipe.features == "shared":
            import onnx

            from oftrack_model.detection.shared_backbone import fingerprint
            from oftrack_model.network.yolox.loading import load_yolox

            path = Path(recipe.detector)
            self.detector = load_yolox(path).requires_grad_(False)
            manifest = Manifest(recipe.network, self.detector.trunk_channels, fingerprint(onnx.load(path)))
        self.objective = FlowObjective(FlowModel(manifest), recipe)
        if recipe.init:
            _start_from(Path(recipe.init), self.objective.model)

    def forward(self, images: Tensor, clips: Clip) -> tuple[Tensor, Figures]:
        """`images` is (B, T, 3, H, W), and `clips` holds tensors."""
        frames = images.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        # The head stays in single precision: it is small, and its coordinates need the digits.
        with torch.autocast(images.device.type, torch.bfloat16, enabled=images.is_cuda):
            features = self.objective.model.encoder(*(self.detector.trunk(frames) if self.detector else [frames]))
        boxes, present, visibility, times = map(
            torch.as_tensor, (clips.boxes, clips.present, clips.visibility, clips.times)
        )
        truth = Truth(boxes, present > 0, visibility, times.unsqueeze(-1).expand_as(present))
        return self.objective(features.float().contiguous().unflatten(0, images.shape[:2]), truth)

    def export(self, folder: Path) -> None:
        export(self.objective.model, folder)


def _start_from(path: Path, model: FlowModel) -> None:
    """Take the tensors that fit, so that an encoder alone, or a head for other features, is a start too."""
    stored, taken = read_tensors(path / WEIGHTS_FILE if path.is_dir() else path), 0
    for name, own in model.state_dict().items():
        found = stored.get(name, stored.get(name.removeprefix("encoder.")))
        if found is not None and found.shape[1:] == own.shape[1:] and found.shape[:1] <= own.shape[:1]:
            (own[: len(found)] if own.dim() else own).copy_(found)
            taken += 1
    if not taken:
        raise OFTrackError(f"no tensor of {path} fits this recipe's network")
