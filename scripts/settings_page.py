"""Write docs/settings.md from the settings' declarations: `python scripts/settings_page.py`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from oftrack_model.settings import PRESETS, Settings
from oftrack_model.settings.models import ModelSettings
from oftrack_model.settings.options import Option

PAGE = Path(__file__).resolve().parents[1] / "docs" / "settings.md"
TEMPLATE = """\
<!-- Written by scripts/settings_page.py from the declarations in oftrack_model/settings/. -->

# Settings

A setting has one name everywhere: `Tracker(detect_every=4)` in Python, `--detect-every 4` on the command line, and
`detect_every` as a parameter of the node or in a YAML file. The preset overrides the defaults, a `--config` file
overrides the preset, and a setting given directly overrides them all. A *live* setting can change while tracking,
through `Tracker.configure` or `ros2 param set`. Names that end in `_s` are in seconds.

## Presets

{presets}

## Networks

{networks}

## Tracking

{tracking}

## Thresholds

[`oftrack tune`](evaluation.md) searches these on your own labelled footage.

{thresholds}
"""


def page() -> str:
    options = Settings.options()
    tuned = [name for name, declared in options.items() if declared.search]
    networks = [name for name in ModelSettings.options() if name not in tuned]
    tracking = [name for name in options if name not in (*tuned, *networks)]

    def settings(names: list[str]) -> str:
        return _table(
            ("Setting", "Default", "Values", "Live", "Meaning"), (_row(each, options[each]) for each in names)
        )

    presets = (
        (f"`{name}`", ", ".join(f"`{setting}: {_text(value)}`" for setting, value in values.items()))
        for name, values in PRESETS.items()
        if values
    )
    return TEMPLATE.format(
        presets=_table(("`preset`", "Sets"), presets),
        networks=settings(networks),
        tracking=settings(tracking),
        thresholds=settings(tuned),
    )


def _row(name: str, declared: Option) -> tuple[str, ...]:
    default, values = _text(declared.default), ", ".join(f"`{choice}`" for choice in declared.choices)
    if declared.low is not None:
        values = f"{_text(declared.low)} to {_text(declared.high)}"
    return f"`{name}`", default and f"`{default}`", values, "yes" if declared.live else "", declared.help


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_text, value))
    return str(value).lower() if isinstance(value, bool) else f"{value:g}" if isinstance(value, float) else str(value)


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ("---",) * len(header), *rows))


if __name__ == "__main__":
    PAGE.write_text(page())
