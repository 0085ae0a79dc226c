"""The training loop: schedule, log and checkpoints."""

import json
import math
import time
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from pickle import UnpicklingError

import torch
from torch.utils.data import DataLoader
from tqdm import tqdm

from oftrack_model.errors import OFTrackError
from oftrack_model.files import atomic
from oftrack_model.training.clips import ClipSampler
from oftrack_model.training.footage import Footage
from oftrack_model.training.learner import Learner
from oftrack_model.training.recipe import Recipe
from oftrack_model.training.rendering import Renderer

CHECKPOINT_FORMAT = 1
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


def train(footage: list[Footage], recipe: Recipe, out: Path, device: torch.device) -> None:
    """Train into the weights folder `out`, going on from its checkpoint if it has one."""
    torch.manual_seed(recipe.seed)
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("high" if device.type == "cuda" else "highest")
    learner = Learner(recipe).to(device)
    parameters = [each for each in learner.parameters() if each.requires_grad]
    groups = [
        {"params": [each for each in parameters if each.dim() > 1], "weight_decay": recipe.weight_decay},
        {"params": [each for each in parameters if each.dim() <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    checkpoint = out / "checkpoint.pt"
    first, log = _resume(checkpoint, recipe, learner, optimiser) if checkpoint.exists() else (0, [])

    def save(step: int) -> None:
        state = {"format": CHECKPOINT_FORMAT, "recipe": asdict(recipe), "step": step, "log": log}
        with atomic(checkpoint) as draft:
            torch.save(state | {"learner": learner.state_dict(), "optimiser": optimiser.state_dict()}, draft)

    render, steps = Renderer(footage, recipe, device), range(first, recipe.steps)
    workers = 2 if device.type == "cuda" else 0
    batches: DataLoader = DataLoader(
        ClipSampler(footage, recipe),  # type: ignore[arg-type]
        batch_size=None,
        sampler=steps,
        num_workers=workers,
        pin_memory=bool(workers),
    )
    recent, saved_at = defaultdict(list), time.monotonic()
    progress = tqdm(zip(steps, batches), "training", recipe.steps, initial=first, unit="step", disable=None)
    for step, clips in progress:
        torch.manual_seed(recipe.seed * 1_000_003 + step)
        for group in optimiser.param_groups:
            group["lr"] = learning_rate(recipe, step)
        loss, figures = learner(*render(clips))
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        for name, value in (figures | {"loss": loss}).items():
            recent[name].append(value.detach())
        if (step + 1) % LOG_EVERY_STEPS == 0 or step + 1 == recipe.steps:
            means = {name: round(torch.stack(values).mean().item(), 4) for name, values in recent.items()}
            if not math.isfinite(means["loss"]):
                raise OFTrackError(f"the loss is not finite at step {step + 1}; lower the learning rate")
            log.append({"step": step + 1, **means})
            progress.set_postfix(loss=means["loss"], iou=means["section_iou"])
            recent.clear()
            if time.monotonic() - saved_at > CHECKPOINT_EVERY_S or step + 1 == recipe.steps:
                save(step + 1)
                saved_at = time.monotonic()
    learner.export(out)
    with atomic(out / "log.jsonl") as draft:
        draft.write_text("".join(json.dumps(row) + "\n" for row in log))


def _resume(path: Path, recipe: Recipe, learner: Learner, optimiser: torch.optim.Optimizer) -> tuple[int, list[dict]]:
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, UnpicklingError, EOFError, OSError) as error:
        raise OFTrackError(f"{path} is not a training checkpoint; remove it to start again") from error
    if state.get("format") != CHECKPOINT_FORMAT:
        raise OFTrackError(f"{path} has format {state.get('format')}; this release reads {CHECKPOINT_FORMAT}")
    stored = asdict(Recipe.of(state["recipe"]))
    if changed := [name for name, value in asdict(recipe).items() if stored[name] != value]:
        raise OFTrackError(f"{path} is from a run with another {', '.join(changed)}; choose another folder")
    learner.load_state_dict(state["learner"])
    optimiser.load_state_dict(state["optimiser"])
    return state["step"], state["log"]
