"""The feature map that the flow head reads: from a small encoder of our own, or from the detector's backbone."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from oftrack_model.settings.network import NetworkSettings

INPUT_GAIN, INPUT_OFFSET = 1 / 64, -1.8


class ConvBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1, padding: int = 0) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, maps: Tensor) -> Tensor:
        return functional.relu(self.norm(self.conv(maps)))


class Encoder(nn.Module):
    """Merges maps at strides 8 and 16 into (B, C, h, w): unit-length channels to correlate, then appearance."""

    def __init__(self, settings: NetworkSettings, channels8: int, channels16: int) -> None:
        super().__init__()
        self.split = [settings.channels, settings.appearance_channels]
        self.project8 = nn.Conv2d(channels8, sum(self.split), 1)
        self.project16 = nn.Conv2d(channels16, sum(self.split), 1)

    def merge(self, stride8: Tensor, stride16: Tensor) -> Tensor:
        coarse = functional.interpolate(self.project16(stride16), scale_factor=2.0, mode="bilinear")
        matching, appearance = (self.project8(stride8) + coarse).split(self.split, dim=1)
        return torch.cat([functional.normalize(matching, dim=1, eps=1e-4), appearance], dim=1)


class StandaloneEncoder(Encoder):
    """Reads the image, so it serves any detector."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__(settings, 32, 64)
        self._normalises = True
        self.stem = ConvBlock(3, 16, 4, 4)
        self.down8 = ConvBlock(16, 32, 4, 2, 1)
        self.refine8 = ConvBlock(32, 32, 3, 1, 1)
        self.down16 = ConvBlock(32, 64, 4, 2, 1)
        self.context1 = ConvBlock(64, 64, 3, 1, 1)
        self.context2 = ConvBlock(64, 64, 3, 1, 1)

    def forward(self, image: Tensor) -> Tensor:
        """`image` is (B, 3, H, W), BGR from 0 to 255."""
        fine = self.down8(self.stem(image * INPUT_GAIN + INPUT_OFFSET if self._normalises else image))
        fine = fine + self.refine8(fine)
        coarse = self.down16(fine)
        return self.merge(fine, coarse + self.context2(self.context1(coarse)))

    @torch.no_grad()
    def fold_normalisation(self) -> None:
        """For export: the stem has no padding, so it can take in the normalisation and save passes over the image."""
        weight, mean = self.stem.conv.weight, self.stem.norm.get_buffer("running_mean")
        mean -= INPUT_OFFSET * weight.sum(dim=(1, 2, 3))
        weight *= INPUT_GAIN
        self._normalises = False


class SharedEncoder(Encoder):
    """Reads the YOLOX backbone's maps, as the paper does."""

    def __init__(self, settings: NetworkSettings, trunk_channels: tuple[int, int]) -> None:
        super().__init__(settings, 64, 96)
        self.adapt8 = ConvBlock(trunk_channels[0], 64, 1)
        self.adapt16 = ConvBlock(trunk_channels[1], 96, 1)

    def forward(self, stride8: Tensor, stride16: Tensor) -> Tensor:
        return self.merge(self.adapt8(stride8), self.adapt16(stride16))
