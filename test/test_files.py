import errno
import os
import subprocess
import sys

import pytest

from oftrack_model.errors import OFTrackError
from oftrack_model.files import atomic


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in folder.rglob("*")}


def test_a_file_appears_only_when_it_is_complete(tmp_path):
    target = tmp_path / "new é" / "tracks.txt"
    with atomic(target) as draft:
        draft.write_text("new")
        assert draft.name == target.name and not target.exists()
    assert contents(target.parent) == {"tracks.txt": "new"}


@pytest.mark.parametrize("fault", [KeyboardInterrupt, OSError])
def test_a_fault_leaves_the_old_file_and_nothing_else(tmp_path, fault):
    (tmp_path / "tracks.txt").write_text("old")
    with pytest.raises(fault), atomic(tmp_path / "tracks.txt") as draft:
        draft.write_text("half")
        raise fault
    assert contents(tmp_path) == {"tracks.txt": "old"}


def test_a_folder_keeps_the_users_other_files(tmp_path):
    folder = tmp_path / "report"
    folder.mkdir()
    (folder / "index.html").write_text("old")
    (folder / "notes.txt").write_text("mine")
    with atomic(folder) as draft:
        assert folder in draft.parents  # it may be a mount point
        draft.mkdir()
        (draft / "index.html").write_text("new")
    assert contents(folder) == {"index.html": "new", "notes.txt": "mine"}


def test_a_file_never_replaces_a_folder(tmp_path):
    (tmp_path / "results").mkdir()
    with pytest.raises(OFTrackError, match="a folder has that name"), atomic(tmp_path / "results") as draft:
        draft.write_text("new")
    assert contents(tmp_path) == {"results": False}


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "latest").symlink_to("real")
    with atomic(tmp_path / "latest") as draft:
        draft.write_text("new")
    assert (tmp_path / "latest").is_symlink() and (tmp_path / "real").read_text() == "new"


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with atomic(tmp_path / "pipe") as draft:
        assert draft == tmp_path / "pipe"
    assert (tmp_path / "pipe").is_fifo()


def test_the_next_writer_removes_a_killed_ones_draft_but_not_a_live_ones(tmp_path):
    target = tmp_path / "tracks [1].txt"
    code = (
        "import os, pathlib, sys; from oftrack_model.files import atomic\n"
        "with atomic(pathlib.Path(sys.argv[1])) as draft: draft.write_text('half'); os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", code, target])
    assert "half" in contents(tmp_path).values() and not target.exists()
    with atomic(target) as slow:
        slow.write_text("slow")
        with atomic(target) as quick:
            quick.write_text("quick")
    assert contents(tmp_path) == {target.name: "slow"}


def test_a_full_disk_names_the_file(tmp_path):
    with pytest.raises(OSError, match=r"tracks\.txt"), atomic(tmp_path / "tracks.txt"):
        raise OSError(errno.ENOSPC, "No space left on device")


def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "tracks.txt").touch(0o600)
    with atomic(tmp_path / "tracks.txt") as draft:
        draft.write_text("new")
    assert (tmp_path / "tracks.txt").stat().st_mode & 0o777 == 0o600
