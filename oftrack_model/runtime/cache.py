"""The cache of things that are slow to build, such as compiled engines. Processes can share it."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

import platformdirs
from filelock import FileLock

from oftrack_model.files import atomic

BuiltT = TypeVar("BuiltT")
LIMIT_BYTES = 2 << 30  # beyond this, the entries unused for longest go
_DIGEST_BYTES = hashlib.sha256().digest_size

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return platformdirs.user_cache_path("oftrack")


def cached(
    label: str, key: bytes, build: Callable[[], tuple[BuiltT, bytes]], restore: Callable[[bytes], BuiltT]
) -> BuiltT:
    """What `restore` makes of the bytes stored for `key`, or else what `build` makes, whose bytes are then stored.

    An entry that is damaged, or that `restore` refuses with a RuntimeError, is built again. A cache that cannot be
    written only costs time.
    """
    path = cache_folder() / "engines" / f"{label}-{hashlib.sha256(key).hexdigest()[:24]}.bin"
    with ExitStack() as held:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(path.with_suffix(".lock")))
        if (content := _read(path)) is not None:
            try:
                return restore(content)
            except RuntimeError as error:
                log.info("rebuilding %s: %s", path, error)
        built, content = build()
        try:
            with atomic(path) as draft:
                draft.write_bytes(hashlib.sha256(content).digest() + content)
            _trim(path.parent)
        except OSError as error:
            log.warning("cannot cache %s, so the next start will build it again: %s", label, error)
        return built


def _read(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    with suppress(OSError):
        path.touch()
    digest, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return content if hashlib.sha256(content).digest() == digest else None


def _trim(folder: Path) -> None:
    total = 0
    with suppress(FileNotFoundError):  # another process is trimming too
        for path in sorted(folder.glob("*.bin"), key=lambda path: -path.stat().st_mtime):
            if total > LIMIT_BYTES:
                path.unlink()
            else:
                total += path.stat().st_size
