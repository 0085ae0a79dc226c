"""A drawn MOT sequence, and results on it whose mistakes are known."""

import json

import cv2
import numpy as np
import pytest

from oftrack_model.cli.main import main

FRAMES = 40


def rows(identity, frames, top):
    return [f"{frame + 1},{identity},{20 + 4 * frame},{top},30,60,1,1,1\n" for frame in frames]


@pytest.fixture(scope="session")
def walk(tmp_path_factory):
    """Two people who cross 40 frames at 10 Hz."""
    folder = tmp_path_factory.mktemp("root") / "walk é"
    (folder / "img1").mkdir(parents=True)
    (folder / "gt").mkdir()
    (folder / "seqinfo.ini").write_text(f"[Sequence]\nframeRate=10\nseqLength={FRAMES}\n")
    (folder / "gt/gt.txt").write_text("".join(rows(1, range(FRAMES), 20) + rows(2, range(FRAMES), 100)))
    looks = np.random.default_rng(0).integers(0, 256, (2, 6, 3, 3), np.uint8).repeat(10, 1).repeat(10, 2)
    for frame in range(FRAMES):
        image = np.full((192, 256, 3), 90, np.uint8)
        for look, top in zip(looks, (20, 100)):
            image[top : top + 60, 20 + 4 * frame : 50 + 4 * frame] = look
        cv2.imwrite(str(folder / f"img1/{frame + 1:06d}.png"), image)
    return folder


@pytest.fixture
def flawed(tmp_path):
    """Person 1 goes from track 7 to track 8 at frame 31 (from 1); person 2 is missed in frames 11 to 15."""
    lines = rows(7, range(30), 20) + rows(8, range(30, FRAMES), 20) + rows(9, [*range(10), *range(15, FRAMES)], 100)
    (tmp_path / "flawed.txt").write_text("".join(lines))
    return tmp_path / "flawed.txt"


@pytest.fixture
def oftrack(capsys):
    """Runs a command, and gives its exit status and all that it printed."""

    def run(*words):
        status = main([str(word) for word in words])
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def evaluate(oftrack, tmp_path):
    """Runs `oftrack eval`, and gives its JSON, with the first run's totals on top and its messages as "said"."""

    def run(*words):
        status, said = oftrack("eval", *words, "--json", tmp_path / "figures.json")
        assert status == 0, said
        figures = json.loads((tmp_path / "figures.json").read_text())
        return figures | next(iter(figures["runs"].values()), {}) | figures["recordings"][0] | {"said": said}

    return run
