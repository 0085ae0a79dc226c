"""The training loop, in one process or several."""

import math
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader
from tqdm import tqdm

from oftrack_model.errors import OFTrackError
from oftrack_model.training.checkpoint import Checkpoint, Log
from oftrack_model.training.clips import Clip, ClipSampler
from oftrack_model.training.footage import Footage
from oftrack_model.training.learner import Learner, check_folder, half_type
from oftrack_model.training.processes import from_first, rank_and_count
from oftrack_model.training.recipe import Recipe
from oftrack_model.training.rendering import Renderer
from oftrack_model.training.scenes import Scenes, detected_classes

CHECKPOINT_FILE = "checkpoint.pt"
CHECKPOINT_EVERY_S = 60.0
LOG_EVERY_STEPS = 50


def learning_rate(recipe: Recipe, step: int) -> float:
    """A linear warm-up, then a cosine."""
    progress = step / recipe.steps
    if progress < recipe.warmup_share:
        low, share = recipe.warmup_factor, progress / recipe.warmup_share
    else:
        angle = math.pi * (progress - recipe.warmup_share) / (1 - recipe.warmup_share)
        low, share = recipe.final_factor, (1 + math.cos(angle)) / 2
    return recipe.learning_rate * (low + (1 - low) * share)


def batches(footage: list[Footage], recipe: Recipe, steps: range, device: torch.device) -> Iterator[tuple[int, Clip]]:
    """This process's share of each step's clips. Torch is seeded for the step, so no step depends on those before."""
    rank, processes = rank_and_count()
    workers: dict[str, Any] = {"num_workers": 2, "pin_memory": True, "multiprocessing_context": "fork"}
    loader: DataLoader = DataLoader(
        ClipSampler(footage, replace(recipe, batch=recipe.batch // processes), rank),  # type: ignore[arg-type]
        batch_size=None,
        sampler=steps,
        **(workers if device.type == "cuda" else {}),
    )
    for step, clips in zip(steps, loader):
        torch.manual_seed(int(np.random.SeedSequence([recipe.seed, rank, step]).generate_state(1)[0]))
        yield step, clips


class Trainer:
    """The learner with its optimiser, and one step of both."""

    def __init__(self, footage: list[Footage], recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device, self.log = recipe, device, Log()
        torch.manual_seed(recipe.seed)
        self.learner, self.scenes = Learner(recipe), None
        if recipe.stage == 2:
            self.learner.choose_classes(detected_classes(footage, recipe.classes))
            self.scenes = Scenes(footage, self.learner.class_names, (recipe.crop_width, recipe.crop_height))
        self.learner.to(device)
        self.render = Renderer(footage, recipe, device)
        self.parameters = [each for each in self.learner.parameters() if each.requires_grad]
        groups = [
            {"params": [each for each in self.parameters if each.dim() > 1], "weight_decay": recipe.weight_decay},
            {"params": [each for each in self.parameters if each.dim() <= 1], "weight_decay": 0.0},
        ]
        self.optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
        self.scaler = torch.GradScaler(device.type, 256.0, enabled=half_type(recipe, device) == torch.float16)
        self.parts = {"learner": self.learner, "optimiser": self.optimiser, "scaler": self.scaler, "log": self.log}
        self.shared = None
        if rank_and_count()[1] > 1:  # a loss that is switched off leaves its parameters unused
            self.shared = DistributedDataParallel(self.learner, find_unused_parameters=True)

    def step(self, step: int, clips: Clip) -> None:
        for group in self.optimiser.param_groups:
            group["lr"] = learning_rate(self.recipe, step)
        self.optimiser.zero_grad()
        images, moved = self.render(clips)
        count, size = len(images), self.recipe.clips_per_pass or len(images)
        for start in range(0, count, size):
            rows = slice(start, start + size)
            targets = [self.scenes(_part(clips, rows), self.device)] if self.scenes else []
            with self.shared.no_sync() if self.shared and rows.stop < count else nullcontext():
                loss: Tensor
                loss, figures = (self.shared or self.learner)(images[rows], _part(moved, rows), *targets)
                self.scaler.scale(loss * (len(images[rows]) / count)).backward()
            self.log.add(figures | {"loss": loss})
        self.scaler.unscale_(self.optimiser)
        torch.nn.utils.clip_grad_norm_(self.parameters, 1.0)
        self.scaler.step(self.optimiser)
        self.scaler.update()


def train(footage: list[Footage], recipe: Recipe, out: Path, device: torch.device) -> None:
    """Train into the weights folder `out`, going on from its checkpoint if it has one. The first process writes."""
    rank, processes = rank_and_count()
    if recipe.batch % processes:
        raise OFTrackError(f"batch ({recipe.batch}) must be a multiple of the number of processes ({processes})")
    check_folder(out, recipe)
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("high" if device.type == "cuda" else "highest")
    trainer = Trainer(footage, recipe, device)
    checkpoint = Checkpoint(out / CHECKPOINT_FILE, recipe, footage, trainer.parts)
    if rank == 0:
        out.mkdir(parents=True, exist_ok=True)  # a place that cannot be written should fail before the work
    state = from_first(checkpoint.read() if rank == 0 else None)
    first, saved_at = checkpoint.restore(state) if state else 0, time.monotonic()

    with tqdm(None, "training", recipe.steps, initial=first, unit="step", disable=bool(rank) or None) as progress:
        for step, clips in batches(footage, recipe, range(first, recipe.steps), device):
            try:
                trainer.step(step, clips)
            except torch.OutOfMemoryError as error:
                raise OFTrackError("the GPU's memory is full; lower --clips-per-pass or the crop's size") from error
            progress.update()
            done = step + 1
            if done % LOG_EVERY_STEPS == 0 or done == recipe.steps:
                means = trainer.log.close_row(done)
                progress.set_postfix(loss=means["loss"], iou=means["section_iou"])
            if rank == 0 and (time.monotonic() - saved_at > CHECKPOINT_EVERY_S or done == recipe.steps):
                checkpoint.save(done)
                trainer.log.write(out / "log.jsonl")
                saved_at = time.monotonic()
    if rank == 0:
        trainer.learner.export(out)


def _part(clips: Clip, rows: slice) -> Clip:
    return Clip(*(field[rows] for field in clips))
