"""Telling a bag by its file names, which needs no bag library."""

from pathlib import Path

from oftrack_model.io.folders import visible_entries

_ROS1_ENDINGS = (".bag", ".bag.active")
_ROS2_ENDINGS = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")


def is_bag(path: Path) -> bool:
    """A bag's file, or a ROS 2 bag's folder."""
    if not path.is_dir():
        return path.name.lower().endswith(_ROS1_ENDINGS + _ROS2_ENDINGS)
    files = storage_files(path)
    if (path / "metadata.yaml").exists():
        return bool(files)
    # A recorder that lost power leaves only its files, RECORDING_0 and on.
    recordings = {file.name.rpartition("_")[0] for file in files}
    return len(recordings) == 1 and files[0].name.startswith(f"{recordings.pop()}_0.")


def storage_files(folder: Path) -> list[Path]:
    """The files of a ROS 2 bag, in order; the plain one where a file is there both plain and compressed."""
    if not any(each.name.endswith(_ROS2_ENDINGS) for each in folder.iterdir()):
        return []  # without sorting a large image folder
    files = [each for each in visible_entries(folder) if each.name.endswith(_ROS2_ENDINGS) and each.is_file()]
    return [file for file in files if not (file.suffix == ".zstd" and file.with_suffix("") in files)]
