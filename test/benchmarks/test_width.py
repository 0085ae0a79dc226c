import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("rosbags")


def test_a_row_is_timed_through_each_interface_that_needs_no_ros():
    script = Path(__file__).parents[2] / "benchmarks/width.py"
    choice = ["--rows", "20", "--modes", "offline", "--sections", "1"]
    done = subprocess.run([sys.executable, script, "unused.mp4", *choice], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    heading, _, row = (line.strip("| ").split(" | ") for line in done.stdout.strip().splitlines())
    cells = dict(zip(heading, row, strict=True))
    assert cells["Tracks"] == "20"
    assert {"Library", "Command, video", "Command, raw bag"} < cells.keys()
