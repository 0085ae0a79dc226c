"""Flags made from the declarations in an `Options` class."""

import argparse
from collections.abc import Collection
from typing import Any

from oftrack_model.settings import Settings
from oftrack_model.settings.options import Option, Options


def add_options(parser: argparse.ArgumentParser, options: type[Options], only: Collection[str] | None = None) -> None:
    """A flag for each option, or for those in `only`. Values stay text until the class checks them."""
    group = next((each for each in parser._action_groups if each.title == "settings"), None)
    group = group or parser.add_argument_group("settings")
    for name, declared in options.options().items():
        if only is None or name in only:
            shape: dict[str, Any] = {"metavar": _placeholder(declared)}
            if isinstance(declared.default, bool):
                shape = {"action": argparse.BooleanOptionalAction}
            group.add_argument(f"--{name.replace('_', '-')}", default=argparse.SUPPRESS, help=_help(declared), **shape)


def given(arguments: argparse.Namespace, options: type[Options]) -> dict[str, Any]:
    """The options that were on the command line, so that the others can come from a preset or a file."""
    return {name: value for name, value in vars(arguments).items() if name in options.options()}


def add_settings(parser: argparse.ArgumentParser, only: Collection[str] | None = None) -> None:
    """The tracker's settings, with --config."""
    parser.add_argument("--config", metavar="YAML", help="a file of settings, which flags override")
    add_options(parser, Settings, only)


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """What `add_settings` collected, for `Settings.resolve(...)` or `Tracker(**...)`."""
    return given(arguments, Settings) | ({"config": arguments.config} if arguments.config else {})


def positive(text: str) -> int:
    """The argument type of a whole number from 1."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1, not '{text}'")
    return int(text)


def _placeholder(declared: Option) -> str:
    if declared.choices:
        return "{" + ",".join(declared.choices) + "}"
    return {tuple: "A,B", int: "N", float: "X"}.get(type(declared.default), "TEXT")


def _help(declared: Option) -> str:
    default = declared.default
    shown = ",".join(map(str, default)) if isinstance(default, tuple) else str(default)
    if isinstance(default, bool):
        shown = "on" if default else "off"
    return (f"{declared.help} (default: {shown})" if shown else declared.help).replace("%", "%%")
