"""The published YOLOX files: from the user's folder, from the cache, or downloaded once."""

import hashlib
import logging
import os
from pathlib import Path

from filelock import FileLock

from oftrack_model.errors import OFTrackError
from oftrack_model.files import atomic
from oftrack_model.runtime.cache import cache_folder, model_folder

RELEASE_URL = "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0"
SHA256 = {
    "yolox_nano.onnx": "c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d",
    "yolox_tiny.onnx": "427cc366d34e27ff7a03e2899b5e3671425c262ea2291f88bb942bc1cc70b0f7",
    "yolox_s.onnx": "c5c2d13e59ae883e6af3b45daea64af4833a4951c92d116ec270d9ddbe998063",
}
TIMEOUT_S = 20  # of silence, not for the whole file

log = logging.getLogger(__name__)


def find_model(name: str) -> Path | None:
    """The file called `name` in the user's folder, which is trusted, or else an intact copy in the cache."""
    if (folder := model_folder()) and (path := folder / name).is_file():
        return path
    path = cache_folder() / "models" / name
    return path if path.is_file() and _digest(path) == SHA256.get(name) else None


def fetch_model(name: str) -> Path:
    """The published file called `name`, downloaded if this machine does not have it."""
    if found := find_model(name):
        return found
    import http.client  # slow to import, and needed once in an install's life

    path = cache_folder() / "models" / name
    url = f"{(os.environ.get('OFTRACK_MODEL_URL') or RELEASE_URL).rstrip('/')}/{name}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not find_model(name):  # another process may have fetched it meanwhile
                log.warning("downloading %s to %s", url, path.parent)
                with atomic(path) as draft:
                    _download(url, draft)
                    if _digest(draft) != SHA256[name]:
                        raise ValueError("the file does not have the published SHA-256")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise OFTrackError(
            f"cannot download {url} ({error}); put {name} in the folder that OFTRACK_MODEL_DIR names "
            f"(now {model_folder() or 'not set'})"
        ) from error
    return path


def _download(url: str, path: Path) -> None:
    import shutil
    import urllib.request

    from tqdm import tqdm

    with urllib.request.urlopen(url, timeout=TIMEOUT_S) as response, path.open("wb") as file:
        size = int(response.headers.get("Content-Length", 0)) or None
        with tqdm.wrapattr(response, "read", size, desc=path.name, disable=None, leave=False) as source:
            shutil.copyfileobj(source, file)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
