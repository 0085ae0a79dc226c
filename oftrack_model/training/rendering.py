"""Turning clips into pixels on the training device: the virtual camera, occluders and colour changes."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from oftrack_model.training.clips import Clip
from oftrack_model.training.footage import Footage
from oftrack_model.training.recipe import Recipe

PADDING = 114.0  # the letterbox's grey
TEXTURE_PX = 128
DEVICE_MEMORY_SHARE = 0.15


class Renderer:
    def __init__(self, footage: list[Footage], recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device = recipe, device
        arrays = [each.images for each in footage if isinstance(each.images, np.ndarray)]
        room = DEVICE_MEMORY_SHARE * torch.cuda.mem_get_info(device)[1] if device.type == "cuda" else 0
        self.resident = len(arrays) == len(footage) and sum(each.nbytes for each in arrays) < room
        self.images: list[Any] = [each.images for each in footage]
        if self.resident:
            self.images = [torch.from_numpy(each).to(device) for each in arrays]
        self.pixels = _pixel_centres(recipe.crop_height, recipe.crop_width, device)
        self.texels = _pixel_centres(TEXTURE_PX, TEXTURE_PX, device) / TEXTURE_PX
        sizes = [each.images.shape[2:0:-1] for each in footage]
        self.sizes = torch.tensor(sizes, dtype=torch.float32, device=device)

    def __call__(self, clips: Clip) -> tuple[Tensor, Clip]:
        """(B, T, 3, H, W) BGR images from 0 to 255, and the clips with their fields as tensors on the device."""
        moved = Clip(*(torch.as_tensor(field).to(self.device, non_blocking=True) for field in clips))  # type: ignore[arg-type]
        choices = clips.footage.tolist()
        frames = moved.frames if self.resident else np.asarray(clips.frames)
        views, sizes = torch.as_tensor(moved.views)[:, :, None, None], self.sizes[moved.footage][:, None, None, None]
        gain = 2 / (views[..., :2] * sizes)
        grids = torch.addcmul(-1 - views[..., 2:] * gain, self.pixels, gain)
        warped = []
        for row, choice in enumerate(choices):
            source = torch.as_tensor(self.images[choice][frames[row]]).to(self.device).permute(0, 3, 1, 2) - PADDING
            warped.append(functional.grid_sample(source, grids[row], align_corners=False))
        images = self._paste(torch.stack(warped), torch.as_tensor(moved.boxes), torch.as_tensor(moved.occluders))
        return self._recolour(images), moved

    def _paste(self, images: Tensor, boxes: Tensor, occluders: Tensor) -> Tensor:
        """An occluder looks like an object of the next clip in the batch, under a rounded mask."""
        crop = self.pixels[-1, -1] + 0.5
        middle = self.recipe.frames // 2
        for layer in range(self.recipe.occluders):
            near, far = boxes[:, middle, layer, None, None].roll(1, dims=0).split(2, dim=-1)
            centre = torch.where((far == near).all(dim=-1, keepdim=True), crop / 2, (near + far) / 2)
            drawn = (occluders[:, middle, layer, 2:] - occluders[:, middle, layer, :2])[:, None, None]
            size = (far - near).clamp(drawn * 0.7, drawn * 2)  # enlarged any more, it would stand out by its blur
            patch = (centre + size * (self.texels - 0.5)) * (2 / crop) - 1
            colours = functional.grid_sample(images[:, middle].roll(1, dims=0), patch, align_corners=False)
            power = 2 + 6 * torch.rand(len(images), 1, 1, 1, 1, device=self.device)
            opacity = ((1 - (2 * self.texels - 1).abs().pow(power).sum(dim=-1)) * 8).clamp(0, 1)
            near, far = occluders[:, :, layer, None, None].split(2, dim=-1)
            gain = 2 / (far - near)
            grid = torch.addcmul(-1 - near * gain, self.pixels, gain).flatten(1, 2)
            pasted = functional.grid_sample(torch.cat([colours, opacity], dim=1), grid, align_corners=False)
            pasted = pasted.unflatten(2, (self.recipe.frames, -1)).transpose(1, 2)
            images = torch.lerp(images, pasted[:, :, :3], pasted[:, :, 3:])
        return images

    def _recolour(self, images: Tensor) -> Tensor:
        """Strong changes for a whole clip, so that no identity is learnt by heart, and slight ones for each frame."""
        clips, frames = images.shape[:2]

        def noise(*shape: int) -> Tensor:
            return torch.randn(clips, *shape, device=self.device)

        identity = torch.eye(3, device=self.device)
        shuffled = identity[noise(3).argsort(dim=1)]
        swapped = (noise(1, 1) > 0.5) & (
            self.recipe.stage == 1
        )  # to a detector, colour may be what tells classes apart
        mixing = torch.where(swapped, shuffled, identity)
        mixing = 1 / 3 + (mixing - 1 / 3) * (1 + 0.4 * noise(1, 1)).clamp(min=0)  # saturation
        gains = (0.2 * noise(1, 1, 1) + 0.06 * noise(1, 3, 1) + 0.035 * noise(frames, 1, 1)).exp()
        offsets = PADDING * (1 + 0.15 * noise(1, 1, 1) + 0.025 * noise(frames, 1, 1) + 0.005 * noise(frames, 3, 1))
        pixels = images.flatten(3)
        weights = mixing[:, None] * gains
        coloured = offsets + 2 * noise(1, 1, 1) * torch.randn_like(pixels[:, :, :1])
        for channel in range(3):
            coloured = torch.addcmul(coloured, weights[..., channel, None], pixels[:, :, channel, None])
        return coloured.clamp_(0, 255).view(images.shape)


def _pixel_centres(height: int, width: int, device: torch.device) -> Tensor:
    """(height, width, 2) x and y."""
    columns, rows = (torch.arange(size, device=device) + 0.5 for size in (width, height))
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1)
