import shutil

import pytest

from oftrack_model.cli.main import main


@pytest.fixture
def oftrack(capfd):
    """Call with the command's words: its exit status, and the lines on its standard error."""

    def run(*words):
        capfd.readouterr()
        try:
            status = main([str(word) for word in words])
        except SystemExit as exit:
            status = exit.code
        return status, capfd.readouterr().err.splitlines()

    return run


@pytest.fixture(scope="session")
def quick(yolox_nano):
    """Flags that make a run short."""
    return ["--input-pixels", "100000", "--backend", "onnxruntime", "--threads", "1"]


@pytest.fixture(scope="session")
def street(data, tmp_path_factory):
    """The first 10 frames of a KITTI sequence, with its labels and calibration. Tests must not change it."""
    root, whole = tmp_path_factory.mktemp("kitti é"), data / "train" / "kitti"
    for folder in ("image_02/0000", "label_02", "calib"):
        (root / folder).mkdir(parents=True)
    for image in sorted((whole / "image_02/0000").iterdir())[:10]:
        shutil.copy(image, root / "image_02/0000")
    rows = (whole / "label_02/0000.txt").read_text().splitlines(keepends=True)
    (root / "label_02/0000.txt").write_text("".join(row for row in rows if int(row.split()[0]) < 10))
    shutil.copy(whole / "calib/0000.txt", root / "calib")
    return root / "image_02" / "0000"
