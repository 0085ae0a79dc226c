"""Writing files and folders so that a failure leaves what was there before."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oftrack_model.errors import OFTrackError


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path of the same name to write a file or folder at; it replaces `target` only if the block succeeds.

    A folder that exists keeps the entries that the new one does not have.
    """
    if target.exists() and not (target.is_file() or target.is_dir()):  # a pipe or a device can only be written through
        yield target
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as folder:
        draft = Path(folder) / target.name
        yield draft
        if target.exists() and draft.is_dir() != target.is_dir():
            raise OFTrackError(f"cannot write {target}: a {'folder' if target.is_dir() else 'file'} has that name")
        _move(draft, target)


def _move(draft: Path, target: Path) -> None:
    if target.is_dir():
        for entry in sorted(draft.iterdir()):
            _move(entry, target / entry.name)
    else:
        draft.replace(target)
