"""Real data and the detector are optional on a user's machine, and required where OFTRACK_TEST_STRICT is set."""

import os
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for tests that import ONNX Runtime themselves


@pytest.fixture(scope="session")
def unavailable():
    """Call with the reason that a test cannot run here."""
    return pytest.fail if os.environ.get("OFTRACK_TEST_STRICT") else pytest.skip


@pytest.fixture(scope="session")
def data(unavailable):
    """The labelled sequences: SPLIT/kitti/{image_02, label_02, calib} and SPLIT/mot/NAME."""
    if not os.environ.get("OFTRACK_TEST_DATA"):
        unavailable("OFTRACK_TEST_DATA does not name a folder of sequences")
    return Path(os.environ["OFTRACK_TEST_DATA"])


@pytest.fixture(scope="session")
def yolox_nano(unavailable):
    """The default detector's file."""
    path = Path(os.environ.get("OFTRACK_MODEL_DIR", "")) / "yolox_nano.onnx"
    if not path.is_file():
        unavailable("OFTRACK_MODEL_DIR does not hold yolox_nano.onnx")
    return path
