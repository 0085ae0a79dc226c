"""Writing files and folders so that a failure leaves what was there before."""

import errno
import glob
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from oftrack_model.errors import OFTrackError

_PREFIX = ".partial-"
_LOCK = ".lock"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path of the same name to write a file or folder at; it replaces `target` only if the block succeeds.

    A folder that exists keeps the entries that the new one does not have.
    """
    if target.exists() and not (target.is_file() or target.is_dir()):  # a pipe or a device can only be written through
        yield target
        return
    try:
        with _draft_for(place := target.resolve()) as draft:
            yield draft
            _move(draft, place)
    except OSError as error:
        if _PREFIX in str(error.filename) or (error.errno in _NO_ROOM and not error.filename):
            error.filename = str(target)
        raise


@contextmanager
def _draft_for(target: Path) -> Iterator[Path]:
    """In a hidden folder, which is locked while its writer lives. Those that killed writers left are removed first."""
    from filelock import FileLock  # slow to import, and `--help` does not need it

    no_lock = suppress(OSError, NotImplementedError)  # it is held, or the file system has no locks
    home = target if target.is_dir() else target.parent  # a folder may be a disk of its own, and a move cannot cross
    home.mkdir(parents=True, exist_ok=True)
    for other in list(home.glob(f"{_PREFIX}*/{glob.escape(target.name)}")):
        if (lock := other.with_name(_LOCK)).exists():
            with no_lock:
                with FileLock(lock, timeout=0):
                    pass
                shutil.rmtree(other.parent)
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=home) as folder, ExitStack() as held:
        with no_lock:
            held.enter_context(FileLock(Path(folder) / _LOCK))
        yield Path(folder) / target.name


def _move(draft: Path, target: Path) -> None:
    if target.exists() and draft.is_dir() != target.is_dir():
        raise OFTrackError(f"cannot write {target}: a {'folder' if target.is_dir() else 'file'} has that name")
    if target.is_dir():
        for entry in sorted(draft.iterdir()):
            _move(entry, target / entry.name)
        return
    with suppress(OSError):  # a private file stays private
        shutil.copymode(target, draft)
    draft.replace(target)
