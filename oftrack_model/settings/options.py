"""Declaring options once, as dataclass fields, and checking values against their declarations."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

from oftrack_model.errors import OFTrackError, unknown

ValueT = TypeVar("ValueT")
OptionsT = TypeVar("OptionsT", bound="Options")


@dataclass(frozen=True)
class Option:
    """The type is that of `default`: bool, int, float, str, or a tuple whose items are of type `item`."""

    default: Any
    help: str
    low: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()
    live: bool = False  # may change while a tracker runs
    item: type = str
    search: tuple[float, float] | None = None  # the range that `oftrack tune` tries

    def check(self, name: str, value: Any) -> Any:
        """`value` in this option's type. Text is parsed, since flags and launch arguments arrive as text."""
        if not isinstance(self.default, tuple):
            return self._scalar(name, value, type(self.default))
        if isinstance(value, str):
            value = [part.strip() for part in value.split(",")]
        parts = value if isinstance(value, list | tuple | set | frozenset) else [value]
        return tuple(self._scalar(name, part, self.item) for part in parts if part != "")

    def _scalar(self, name: str, value: Any, kind: type) -> Any:
        text = str(value)
        if kind is str:
            if not isinstance(value, str | Path | int) or isinstance(value, bool):
                raise OFTrackError(f"{name} must be text, not {value!r}")
            if self.choices and text not in self.choices:
                raise unknown(name, text, self.choices)
            return text
        if kind is bool:
            if text.lower() not in ("true", "false"):
                raise OFTrackError(f"{name} must be true or false, not {value!r}")
            return text.lower() == "true"
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number) or (kind is int and not number.is_integer()):
            raise OFTrackError(f"{name} must be a {'whole ' if kind is int else ''}number, not {value!r}")
        if self.low is not None and number < self.low:
            raise OFTrackError(f"{name} must be at least {self.low}, not {value}")
        if self.high is not None and number > self.high:
            raise OFTrackError(f"{name} must be at most {self.high}, not {value}")
        return kind(number)


def option(default: ValueT, help: str, low: float | None = None, high: float | None = None, **more: Any) -> ValueT:
    """Declare a field of an `Options` class."""
    return field(default=default, metadata={"option": Option(default, help, low, high, **more)})


@dataclass(frozen=True)
class Options:
    """A frozen set of options, each checked on construction."""

    def __post_init__(self) -> None:
        for name, declared in self.options().items():
            object.__setattr__(self, name, declared.check(name, getattr(self, name)))

    @classmethod
    def options(cls) -> dict[str, Option]:
        return {each.name: each.metadata["option"] for each in fields(cls)}

    @classmethod
    def of(cls: type[OptionsT], values: Mapping[str, Any]) -> OptionsT:
        """Build from names as flags spell them or as Python does; a misspelt one is refused."""
        values = {str(name).replace("-", "_"): value for name, value in values.items()}
        for name in sorted(values.keys() - cls.options().keys()):
            raise unknown("setting", name, cls.options())
        return cls(**values)


def read_yaml(path: Path) -> dict[str, Any]:
    """The names and values in a YAML file: a plain mapping, or a ROS parameter file for one node."""
    import yaml  # slow to import, and `--help` does not need it

    try:
        with path.expanduser().open("rb") as file:
            values = yaml.safe_load(file) or {}
    except (OSError, yaml.YAMLError) as error:
        raise OFTrackError(f"cannot read settings from {path}: {' '.join(str(error).split())}") from error
    while isinstance(values, dict) and len(values) == 1 and isinstance(inner := next(iter(values.values())), dict):
        values = inner  # namespaces, the node's name and `ros__parameters`
    if not isinstance(values, dict):
        raise OFTrackError(f"{path} must hold 'name: value' lines")
    return {str(name).replace("-", "_"): value for name, value in values.items()}
