"""`oftrack track`."""

import argparse

from oftrack_model.cli import recordings
from oftrack_model.settings import Settings


def configure(parser: argparse.ArgumentParser) -> None:
    recordings.add_arguments(parser, ("mot", "kitti", "jsonl", "bag"), Settings.options())


def run(arguments: argparse.Namespace) -> int:
    return recordings.run("track", arguments)
