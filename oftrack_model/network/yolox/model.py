"""The YOLOX network, split where the flow head reads it. B: images, A: anchors (cells of all levels), K: classes."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from oftrack_model.network.yolox.blocks import CrossStage, Focus, PyramidPooling, Unit, spatial
from oftrack_model.network.yolox.graph import STRIDES

PRIOR_LOGIT = -math.log(99)  # a new score starts at 1%, so that the background does not swamp the first steps


class Size(NamedTuple):
    channels: int  # of the stem; they double at each stage
    repeats: int  # bottlenecks in the shortest stage
    depthwise: bool = False


class Darknet(nn.Module):
    """The backbone's stages; `darkN` has stride 2^N."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        channels, repeats, depthwise = size

        def stage(width: int, depth: int) -> nn.Sequential:
            down = spatial(width // 2, width, depthwise, stride=2)
            return nn.Sequential(down, CrossStage(width, width, depth, depthwise, residual=True))

        self.stem = Focus(channels)
        self.dark2 = stage(2 * channels, repeats)
        self.dark3 = stage(4 * channels, 3 * repeats)
        self.dark4 = stage(8 * channels, 3 * repeats)
        self.dark5 = nn.Sequential(
            spatial(8 * channels, 16 * channels, depthwise, stride=2),
            PyramidPooling(16 * channels),
            CrossStage(16 * channels, 16 * channels, repeats, depthwise),
        )


class Pyramid(nn.Module):
    """The backbone, and the top-down and bottom-up paths that mix its last three stages."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        channels, repeats, depthwise = size
        fine, middle, coarse = 4 * channels, 8 * channels, 16 * channels
        self.backbone = Darknet(size)
        self.lateral_conv0 = Unit(coarse, middle)
        self.C3_p4 = CrossStage(2 * middle, middle, repeats, depthwise)
        self.reduce_conv1 = Unit(middle, fine)
        self.C3_p3 = CrossStage(2 * fine, fine, repeats, depthwise)
        self.bu_conv2 = spatial(fine, fine, depthwise, stride=2)
        self.C3_n3 = CrossStage(2 * fine, middle, repeats, depthwise)
        self.bu_conv1 = spatial(middle, middle, depthwise, stride=2)
        self.C3_n4 = CrossStage(2 * middle, coarse, repeats, depthwise)

    def forward(self, stride8: Tensor, stride16: Tensor) -> list[Tensor]:
        top32 = self.lateral_conv0(self.backbone.dark5(stride16))
        top16 = self.reduce_conv1(self.C3_p4(torch.cat([functional.interpolate(top32, scale_factor=2), stride16], 1)))
        level8 = self.C3_p3(torch.cat([functional.interpolate(top16, scale_factor=2), stride8], 1))
        level16 = self.C3_n3(torch.cat([self.bu_conv2(level8), top16], 1))
        level32 = self.C3_n4(torch.cat([self.bu_conv1(level16), top32], 1))
        return [level8, level16, level32]


class Head(nn.Module):
    """For each level, one branch for boxes and objectness, and one for classes."""

    def __init__(self, size: Size, classes: int) -> None:
        super().__init__()
        width = 4 * size.channels

        def branch() -> nn.Sequential:
            return nn.Sequential(spatial(width, width, size.depthwise), spatial(width, width, size.depthwise))

        self.stems = nn.ModuleList(Unit(size.channels * stride // 2, width) for stride in STRIDES)
        self.reg_convs = nn.ModuleList(branch() for _ in STRIDES)
        self.reg_preds = nn.ModuleList(nn.Conv2d(width, 4, 1) for _ in STRIDES)
        self.obj_preds = nn.ModuleList(_scorer(width, 1) for _ in STRIDES)
        self.cls_convs = nn.ModuleList(branch() for _ in STRIDES)
        self.cls_preds = nn.ModuleList(_scorer(width, classes) for _ in STRIDES)

    def forward(self, level: int, maps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        maps = self.stems[level](maps)
        located = self.reg_convs[level](maps)
        classes = self.cls_preds[level](self.cls_convs[level](maps))
        return self.reg_preds[level](located), self.obj_preds[level](located), classes


class Yolox(nn.Module):
    """Takes BGR images [B,3,H,W] from 0 to 255, with H and W multiples of 32."""

    def __init__(self, size: Size, classes: int) -> None:
        super().__init__()
        self.size = size
        self.classes = classes
        self.trunk_channels = (4 * size.channels, 8 * size.channels)
        self.backbone = Pyramid(size)
        self.head = Head(size, classes)

    def trunk(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """The maps at strides 8 and 16, which the flow head shares with the detector."""
        stages = self.backbone.backbone
        stride8 = stages.dark3(stages.dark2(stages.stem(image)))
        return stride8, stages.dark4(stride8)

    def logits(self, stride8: Tensor, stride16: Tensor) -> Tensor:
        """The rest of the network: [B,A,5+K] box offsets, objectness logit and class logits."""
        return _rows([torch.cat(parts, 1) for parts in self._levels(stride8, stride16)])

    def forward(self, image: Tensor) -> Tensor:
        """The official ONNX output: as `logits`, with the scores after their sigmoid."""
        levels = self._levels(*self.trunk(image))
        return _rows([torch.cat([box, found.sigmoid(), kind.sigmoid()], 1) for box, found, kind in levels])

    @torch.no_grad()
    def choose_classes(self, sources: list[int | None]) -> None:
        """Score a new list of classes, each starting as the present class of that number, or afresh for None."""
        for level, old in enumerate(self.head.cls_preds):
            new = _scorer(self.trunk_channels[0], len(sources))
            for name, values in new.named_parameters():
                for row, source in enumerate(sources):
                    if source is not None:
                        values[row] = old.get_parameter(name)[source]
            self.head.cls_preds[level] = new
        self.classes = len(sources)

    def _levels(self, stride8: Tensor, stride16: Tensor) -> list[tuple[Tensor, Tensor, Tensor]]:
        return [self.head(level, maps) for level, maps in enumerate(self.backbone(stride8, stride16))]


def _scorer(inputs: int, outputs: int) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, 1)
    nn.init.constant_(layer.get_parameter("bias"), PRIOR_LOGIT)
    return layer


def _rows(levels: list[Tensor]) -> Tensor:
    return torch.cat([level.flatten(2) for level in levels], 2).transpose(1, 2)
