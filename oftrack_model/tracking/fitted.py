"""The tracker's fitted numbers, and their file. `oftrack fit` writes it."""

import json
import math
from dataclasses import asdict, dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np

from oftrack_model.errors import OFTrackError
from oftrack_model.kernels import Singles2D, kernel
from oftrack_model.tracking.motion import MotionNoise

FORMAT = 1
SHIPPED = Path(__file__).with_name("fitted.json")
_LINEAR, _RELU, _SIGMOID = range(3)


@dataclass(frozen=True, eq=False)
class Scorer:
    """A small perceptron with ReLUs, from rows of cues to rows of log-odds."""

    layers: tuple[tuple[np.ndarray, np.ndarray], ...]  # weights (inputs, outputs) and biases

    def __post_init__(self) -> None:
        layers = tuple(tuple(np.array(part, np.float32) for part in layer) for layer in self.layers)
        object.__setattr__(self, "layers", layers)

    def __call__(self, cues: np.ndarray) -> np.ndarray:
        return self._run(cues, _LINEAR)

    def chances(self, cues: np.ndarray) -> np.ndarray:
        """The log-odds as probabilities."""
        return self._run(cues, _SIGMOID)

    def _run(self, cues: np.ndarray, last_activation: int) -> np.ndarray:
        values = np.asarray(cues, np.float32)
        for number, (weights, biases) in enumerate(self.layers, 1):
            values = values.dot(weights)
            _activate(values, biases[None], _RELU if number < len(self.layers) else last_activation)
        return values


@kernel
def _activate(values: Singles2D, biases: Singles2D, activation: int) -> None:
    """`biases` has one row."""
    least = np.float32(0.0 if activation == _RELU else -math.inf)
    for row in range(len(values)):
        for column in range(min(values.shape[1], biases.shape[1])):
            value = values[row, column] + biases[0, column]
            values[row, column] = least if value < least else value
        if activation == _SIGMOID:
            for column in range(values.shape[1]):
                values[row, column] = 0.5 + 0.5 * math.tanh(0.5 * values[row, column])


@dataclass(frozen=True, eq=False)
class Fitted:
    motion: MotionNoise
    match: Scorer  # a track and a detection are one object
    status: Scorer  # a track's box is on a real object; its object will be detected again
    hindsight: Scorer  # a track's box is on a real object, given later frames

    def to_json(self) -> str:
        content = {"format": FORMAT, "motion": {name: _rounded(value) for name, value in asdict(self.motion).items()}}
        for name in _SCORERS:
            content[name] = [[_rounded(part) for part in layer] for layer in getattr(self, name).layers]
        return "{\n" + ",\n".join(f"{json.dumps(name)}: {json.dumps(part)}" for name, part in content.items()) + "\n}\n"

    @classmethod
    def read(cls, path: Path) -> "Fitted":
        try:
            content = json.loads(path.read_bytes())
            if content["format"] != FORMAT:
                raise OFTrackError(f"{path} has format {content['format']}, and this release reads {FORMAT}")
            motion = MotionNoise(*(np.array(content["motion"][each.name], float) for each in fields(MotionNoise)))
            layers = (tuple((weights, biases) for weights, biases in content[name]) for name in _SCORERS)
            return cls(motion, *map(Scorer, layers))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise OFTrackError(f"cannot read {path} as a file from `oftrack fit`: {error!r}") from error


_SCORERS = ("match", "status", "hindsight")


def load(path: str) -> Fitted:
    """The shipped numbers if `path` is empty."""
    return Fitted.read(Path(path).expanduser()) if path else _shipped()


@cache
def _shipped() -> Fitted:
    return Fitted.read(SHIPPED)


def _rounded(values: np.ndarray) -> list | float:
    return [_rounded(each) for each in values] if values.ndim else float(f"{values:.4g}")
