"""The cache of compiled engines. Processes can share it.

An entry is the file `engines/LABEL-KEY-DIGEST.engine`, so its name shows whether its content is intact.
"""

import hashlib
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

import platformdirs
from filelock import FileLock

from oftrack_model.files import atomic

BuiltT = TypeVar("BuiltT")
LIMIT_BYTES = 2 << 30  # beyond this, the entries unused for longest go

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return platformdirs.user_cache_path("oftrack")


def model_folder() -> Path | None:
    """The user's own folder of models and exported engines, which is only ever read."""
    named = os.environ.get("OFTRACK_MODEL_DIR")
    return Path(named).expanduser() if named else None


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def cached(stem: str, build: Callable[[], tuple[BuiltT, bytes]], restore: Callable[[bytes], BuiltT]) -> BuiltT:
    """What `restore` makes of the entry `stem`, or else what `build` makes, whose bytes become that entry.

    An entry that is damaged, or that `restore` refuses with a RuntimeError, is built again. A cache that cannot be
    written only costs time.
    """
    folder = cache_folder() / "engines"
    with ExitStack() as held:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(folder / f"{stem}.lock"))
        for path, content in entries(stem):
            try:
                built = restore(content)
            except RuntimeError as error:
                log.info("passing over %s: %s", path, error)
                continue
            if path.parent == folder:
                with suppress(OSError):
                    path.touch()
            return built
        built, content = build()
        try:
            for stale in folder.glob(f"{stem}-*.engine"):
                stale.unlink()
            with atomic(folder / f"{stem}-{digest(content)}.engine") as draft:
                draft.write_bytes(content)
            _trim(folder)
        except OSError as error:
            log.warning("cannot cache an engine, so the next start will build it again: %s", error)
        return built


def entries(stem: str) -> Iterator[tuple[Path, bytes]]:
    """The intact entries called `stem`: in the cache, then in the user's folder."""
    for folder in filter(None, (cache_folder(), model_folder())):
        with suppress(OSError):
            for path in sorted((folder / "engines").glob(f"{stem}-*.engine")):
                if path.stem.endswith(digest(content := path.read_bytes())):
                    yield path, content


def _trim(folder: Path) -> None:
    total = 0
    with suppress(FileNotFoundError):  # another process is trimming too
        for path in sorted(folder.glob("*.engine"), key=lambda path: -path.stat().st_mtime):
            if total > LIMIT_BYTES:
                path.unlink()
            else:
                total += path.stat().st_size
