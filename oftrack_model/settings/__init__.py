"""Every setting of a tracker. Flags, ROS parameters and the reference page derive from these declarations."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oftrack_model.settings.models import ModelSettings
from oftrack_model.settings.options import option, read_yaml
from oftrack_model.settings.tracking import TrackingSettings

ROAD_CLASSES = ("person", "bicycle", "car", "motorcycle", "bus", "truck")
_DRIVING = {"classes": ROAD_CLASSES, "detect_every": 1, "hold_s": 0.5}
PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "driving": _DRIVING,
    "fast": {"input_pixels": 240_000},
    "people": {"classes": ("person",)},
    "paper": {"mode": "section", "section": 8, "features": "shared", "detect_every": 1, "iterations": 0},
    "jetson": {**_DRIVING, "backend": "tensorrt"},
}


@dataclass(frozen=True)
class Settings(TrackingSettings, ModelSettings):
    preset: str = option("default", "a named set of values, which other settings override", choices=tuple(PRESETS))

    @classmethod
    def resolve(cls, given: Mapping[str, Any]) -> "Settings":
        """Defaults, then the preset, then the YAML file that `given["config"]` names, then the rest of `given`."""
        values = dict(given)
        if config := values.pop("config", None):
            values = read_yaml(Path(config)) | values
        if values.get("detect_every") == "auto":
            values["detect_every"] = 0
        preset = cls.options()["preset"].check("preset", values.get("preset", "default"))
        return cls.of(PRESETS[preset] | values)
