"""The layers that YOLOX is made of. Each registers its children in the order that `graph.convolutions` meets them."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class FixedBatchNorm(nn.BatchNorm2d):
    """Batch norm whose scale and shift learn, while its statistics stay as loaded.

    An ONNX file has its statistics folded away, and the frames of a section are too alike to estimate new ones.
    """

    def __init__(self, channels: int) -> None:
        super().__init__(channels, eps=1e-3)

    def forward(self, maps: Tensor) -> Tensor:
        return functional.batch_norm(maps, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps)


class Unit(nn.Module):
    """Convolution, batch norm and SiLU."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
        self.bn = FixedBatchNorm(outputs)

    def forward(self, maps: Tensor) -> Tensor:
        return functional.silu(self.bn(self.conv(maps)))


def spatial(inputs: int, outputs: int, depthwise: bool, stride: int = 1) -> nn.Module:
    """A 3x3 unit, which Nano splits into a depthwise and a pointwise one."""
    if not depthwise:
        return Unit(inputs, outputs, 3, stride)
    pair = nn.Sequential()
    pair.add_module("dconv", Unit(inputs, inputs, 3, stride, groups=inputs))
    pair.add_module("pconv", Unit(inputs, outputs))
    return pair


class Focus(nn.Module):
    """Halves the resolution by moving each 2x2 block of pixels into the channels."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.conv = Unit(12, outputs, 3)

    def forward(self, image: Tensor) -> Tensor:
        return self.conv(torch.cat([image[:, :, row::2, column::2] for column in (0, 1) for row in (0, 1)], 1))


class Bottleneck(nn.Module):
    def __init__(self, channels: int, depthwise: bool, residual: bool) -> None:
        super().__init__()
        self.residual = residual
        self.conv1 = Unit(channels, channels)
        self.conv2 = spatial(channels, channels, depthwise)

    def forward(self, maps: Tensor) -> Tensor:
        change = self.conv2(self.conv1(maps))
        return change + maps if self.residual else change


class CrossStage(nn.Module):
    """Half of the channels pass through the bottlenecks, and half go around them."""

    def __init__(self, inputs: int, outputs: int, repeats: int, depthwise: bool, residual: bool = False) -> None:
        super().__init__()
        half = outputs // 2
        self.conv1 = Unit(inputs, half)
        self.m = nn.Sequential(*(Bottleneck(half, depthwise, residual) for _ in range(repeats)))
        self.conv2 = Unit(inputs, half)
        self.conv3 = Unit(2 * half, outputs)

    def forward(self, maps: Tensor) -> Tensor:
        return self.conv3(torch.cat([self.m(self.conv1(maps)), self.conv2(maps)], 1))


class PyramidPooling(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv1 = Unit(channels, channels // 2)
        self.conv2 = Unit(2 * channels, channels)

    def forward(self, maps: Tensor) -> Tensor:
        maps = self.conv1(maps)
        pooled = [functional.max_pool2d(maps, kernel, 1, kernel // 2) for kernel in (5, 9, 13)]
        return self.conv2(torch.cat([maps, *pooled], 1))
