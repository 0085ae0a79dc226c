"""A run's log, and the checkpoint that lets it go on after it was stopped."""

import json
import math
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from torch import Tensor

from oftrack_model.errors import OFTrackError
from oftrack_model.files import atomic
from oftrack_model.training.footage import Footage
from oftrack_model.training.recipe import Recipe

FORMAT = 1


class Log:
    """Rows of means over several steps. Figures stay on their device until then, so that a step waits for nothing."""

    def __init__(self) -> None:
        self.rows: list[dict[str, float]] = []
        self.recent: dict[str, list[Any]] = defaultdict(list)

    def add(self, figures: dict[str, Tensor]) -> None:
        for name, value in figures.items():
            self.recent[name].append(value.detach())

    def close_row(self, step: int) -> dict[str, float]:
        means = {name: round(sum(values) / len(values), 4) for name, values in self._checked().items()}
        self.rows.append({"step": step, **means})
        self.recent.clear()
        return means

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows, "recent": self._checked()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rows, self.recent = state["rows"], defaultdict(list, state["recent"])

    def write(self, path: Path) -> None:
        with atomic(path) as draft:
            draft.write_text("".join(json.dumps(row) + "\n" for row in self.rows))

    def _checked(self) -> dict[str, list[float]]:
        recent = {name: [float(value) for value in values] for name, values in self.recent.items()}
        if not all(map(math.isfinite, recent.get("loss", ()))):
            raise OFTrackError("the loss is no longer finite; start again with a lower learning rate")
        return recent


class Checkpoint:
    """The states of `parts`. It holds no random state, since each step seeds itself."""

    def __init__(self, path: Path, recipe: Recipe, footage: list[Footage], parts: dict[str, Any]) -> None:
        self.path, self.recipe, self.parts = path, recipe, parts
        self.data = [[each.name, *each.boxes.shape[:2]] for each in footage]

    def save(self, step: int) -> None:
        state = {"format": FORMAT, "recipe": asdict(self.recipe), "data": self.data, "step": step}
        state |= {name: part.state_dict() for name, part in self.parts.items()}
        with atomic(self.path) as draft, draft.open("wb") as file:
            try:
                torch.save(state, file)
            except RuntimeError as error:  # how torch reports a full disk
                raise OFTrackError(f"cannot write {self.path}: {error.__context__ or error}") from error

    def read(self) -> dict[str, Any] | None:
        """The saved state, if there is one. It must come from the same recipe and data."""
        if not self.path.exists():
            return None
        try:
            state = torch.load(self.path, map_location="cpu", weights_only=True)
            if state["format"] != FORMAT:
                raise OFTrackError(f"{self.path} has format {state['format']}; this release reads {FORMAT}")
            stored = asdict(Recipe.of(state["recipe"])) | {"data": state["data"]}
        except (RuntimeError, UnpicklingError, EOFError, OSError, LookupError, TypeError, ValueError) as error:
            raise OFTrackError(f"{self.path} is not a training checkpoint; remove it to start again") from error
        wanted = asdict(self.recipe) | {"data": self.data}
        del wanted["clips_per_pass"]  # so that a run can move to a smaller GPU
        if changed := [name for name, value in wanted.items() if stored[name] != value]:
            raise OFTrackError(f"{self.path} is from a run that differs in {', '.join(changed)}; choose another folder")
        return state

    def restore(self, state: dict[str, Any]) -> int:
        """Returns the number of steps done."""
        try:
            for name, part in self.parts.items():
                if state[name]:  # a loss scaler that was not in use has no state
                    part.load_state_dict(state[name])
        except (RuntimeError, ValueError) as error:  # the recipe names files, whose contents may have changed
            raise OFTrackError(f"{self.path} is from a run with another network; choose another folder") from error
        return state["step"]
