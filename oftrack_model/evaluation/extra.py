"""Importing the packages of the `eval` extra."""

import importlib
from types import ModuleType

from oftrack_model.errors import OFTrackError


def require(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise OFTrackError(f"cannot import {module} ({error}); install it with: pip install 'oftrack[eval]'") from error
