"""`oftrack train`: fit flow weights to labelled sequences and unlabelled video."""

import argparse
from pathlib import Path

from oftrack_model.cli.flags import add_options, given
from oftrack_model.settings.options import read_yaml
from oftrack_model.training.recipe import Recipe


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", type=Path, help="MOT, KITTI or DanceTrack sequences or roots, or videos")
    parser.add_argument("--out", type=Path, required=True, help="the weights folder; a run that stopped there resumes")
    parser.add_argument("--recipe", type=Path, metavar="YAML", help="a file of settings, which flags override")
    parser.add_argument("--device", help="cpu or cuda (default: cuda where there is one)")
    add_options(parser, Recipe)


def run(arguments: argparse.Namespace) -> None:
    recipe = Recipe.of((read_yaml(arguments.recipe) if arguments.recipe else {}) | given(arguments, Recipe))

    import torch

    from oftrack_model.training.footage import load_footage
    from oftrack_model.training.loop import train

    device = torch.device(arguments.device or ("cuda:0" if torch.cuda.is_available() else "cpu"))
    train(load_footage(arguments.data, recipe.input_pixels), recipe, arguments.out, device)
    print(f"wrote {arguments.out}; track with --weights {arguments.out}")
