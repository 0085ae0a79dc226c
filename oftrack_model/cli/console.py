"""What the commands say on the terminal."""

import logging
import sys

from oftrack_model.errors import OFTrackError

EXTRAS = {
    "cv2": "opencv",
    "distributed": "dask",
    "jinja2": "eval",
    "matplotlib": "eval",
    "openvino": "openvino",
    "optuna": "eval",
    "rosbags": "bags",
    "timm": "huggingface",
    "torch": "train",
    "trackeval": "eval",
    "transformers": "huggingface",
}


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)  # above a progress bar, not through it


def start_logging() -> None:
    """Show the package's notices and warnings on standard error."""
    logger = logging.getLogger("oftrack_model")
    if not logger.handlers:
        logger.addHandler(_Handler())
        logger.setLevel(logging.INFO)


def explain(error: BaseException) -> str:
    """One line that names the cause of `error`."""
    text = str(error)
    if isinstance(error, ModuleNotFoundError) and (extra := EXTRAS.get((error.name or "").partition(".")[0])):
        text = f"this needs {error.name}: run `pip install '.[{extra}]'` in the OFTrack folder"
    elif isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    elif not isinstance(error, OFTrackError | OSError):
        text = f"{type(error).__name__}: {text}"
    return " ".join(text.splitlines())
