"""What each part of the method is worth, in HOTA at the native rate and at 2 Hz.

    python benchmarks/ablations.py --train DATA/train --val DATA/val --runs runs/ablations

--train trains the variants that need it into --runs, which wants a GPU; --val scores them and the settings.
"""

import argparse
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

RECIPE = Path(__file__).resolve().parent.parent / "config/train/standalone.yaml"
RATES = ("native", "2")
SEEDS = (1, 2)
SECTION = {"mode": "section", "iterations": 4}
SETTINGS = {
    "Stream mode": {},
    "Stream, no flow": {"flow": False},
    "Stream, no re-identification": {"reid": False},
    "Stream, motion prior alone": {"flow": False, "reid": False},
    "Stream, T = 2": {"section": 2},
    "Stream, shared backbone": {"features": "shared"},
    **{f"Section, T = {length}": SECTION | {"section": length} for length in (2, 4, 8)},
    **{f"Section, iterations = {count}": SECTION | {"iterations": count} for count in (1, 2)},
    "Offline": SECTION | {"mode": "offline"},
}
# Two phases of equal length each. A curvature of 0.04 is to the relative loss about what the paper's 0.5 is to pixels.
FORWARD, MASKED = "--forward-share 1 --anchored-share 0", "--forward-share 0 --anchored-share 0"
TRAININGS = {
    "Forward training alone": ("forward", FORWARD, 0.0),
    "With bidirectional pre-training": ("pretrained", MASKED, 0.0),
    "With pre-training and curvature": ("curvature", MASKED, 0.04),
}


def train(arguments: argparse.Namespace, name: str, first_phase: str, curvature: float, seed: int) -> None:
    start = arguments.init
    for phase, out in ((first_phase, f"{name}-{seed}-first"), (FORWARD, f"{name}-{seed}")):
        flags = f"{phase} --curvature {curvature} --seed {seed} --steps {arguments.steps // 2} --batch 8".split()
        paths = [arguments.train, "--recipe", RECIPE, "--init", start, "--out", arguments.runs / out]
        oftrack("train", *paths, *flags)
        start = arguments.runs / out


def oftrack(*words: object) -> None:
    subprocess.run([sys.executable, "-m", "oftrack_model", *map(str, words)], check=True)


def score(val: Path, variants: dict[str, dict]) -> dict[str, list[float]]:
    """HOTA at each rate, for each sequence's commonest class. The detector runs once, and so does each encoder."""
    from oftrack_model import Settings
    from oftrack_model.evaluation.clips import mean_hota, prepare, score_clip
    from oftrack_model.evaluation.replay import load_perception
    from oftrack_model.evaluation.sequences import find_labelled

    def among(settings: dict, *names: str) -> Settings:
        return Settings.of({name: settings[name] for name in (*names, "classes", "detections") if name in settings})

    clips, scores = {name: [] for name in variants}, {name: [] for name in variants}
    for sequence in find_labelled(val):
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as pool:
            given = {"classes": sequence.truth(sequence.labelled[1]).classes[0] or "person"}
            given["detections"] = f"{folder}/detections.txt"
            oftrack("detect", sequence.images_path, "--classes", given["classes"], "--out", given["detections"])
            cached = {}
            for name, settings in variants.items():
                encoder = among(given | settings, "features", "weights")
                if encoder not in cached:
                    cached[encoder] = prepare(sequence, RATES, 0, encoder, Path(folder) / str(len(cached)), pool)
                models = among(given | settings, "features", "weights", "iterations", "section")
                long_enough = [clip for clip in cached[encoder] if clip.length >= 20]
                clips[name] += long_enough
                scores[name] += [score_clip(models, clip, settings) for clip in long_enough]
                load_perception.cache_clear()
                print(sequence.name, name, np.round(scores[name][-len(long_enough) :], 1), file=sys.stderr)
    return {name: [mean_hota(clips[name], scores[name], RATES)[rate] for rate in RATES] for name in variants}


def report(val: Path, runs: Path) -> None:
    trained = {title: [runs / f"{name}-{seed}" for seed in SEEDS] for title, (name, *_) in TRAININGS.items()}
    trained = {title: folders for title, folders in trained.items() if all(each.exists() for each in folders)}
    weights = {str(each): SECTION | {"weights": str(each)} for folders in trained.values() for each in folders}
    figures = score(val, SETTINGS | weights)
    print("| Variant | Native rate | 2 Hz |\n| --- | --- | --- |")
    for title in SETTINGS:
        print(f"| {title} | {' | '.join(f'{value:.1f}' for value in figures[title])} |")
    for title, folders in trained.items():
        by_rate = zip(*(figures[str(each)] for each in folders))
        print(f"| {title} | {' | '.join(', '.join(f'{value:.1f}' for value in seeds) for seeds in by_rate)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--train", type=Path, help="labelled sequences to train on")
    parser.add_argument("--val", type=Path, help="labelled sequences to score on")
    parser.add_argument("--runs", type=Path, default=Path("runs/ablations"))
    parser.add_argument("--init", default="", help="weights that every training starts from")
    parser.add_argument("--steps", type=int, default=600, help="each training's budget")
    parser.add_argument("--jobs", type=int, default=1, help="trainings at once")
    arguments = parser.parse_args()
    if arguments.train:
        with ThreadPoolExecutor(arguments.jobs) as pool:
            runs = [pool.submit(train, arguments, *each, seed) for each in TRAININGS.values() for seed in SEEDS]
        for run in runs:
            run.result()
    if arguments.val:
        report(arguments.val, arguments.runs)


if __name__ == "__main__":
    main()
