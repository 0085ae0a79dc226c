"""Compiling loops with Numba. On a few dozen rows a NumPy call costs far more than its arithmetic, and a loop does not.

A `kernel` is called from Python. It is compiled for the types in its annotations, or read from Numba's cache, when its
module is imported, so no frame ever waits for the compiler. A `helper` is a plain function that kernels can call.

Both are scalar loops that allocate nothing, which keeps compiling short. Indices are not checked. Constants are frozen
when a kernel is compiled, and may come only from its own file or from `_SHARED`; helpers likewise.
"""

import hashlib
import inspect
import logging
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast, get_args

import numpy as np


@contextmanager
def _hidden(name: str) -> Iterator[None]:
    """Meanwhile, importing the module raises an ImportError."""
    module, sys.modules[name] = sys.modules.get(name), None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[name]
        if module:
            sys.modules[name] = module


# Numba fails to import beside the old coverage.py that Ubuntu's ROS tools bring, and does not need it.
with _hidden("coverage"):
    import numba
    from numba import types
    from numba.extending import register_jitable

# This part of Numba, which the first kernel would import, spends 0.1 s importing SciPy to see whether there is a BLAS.
# Without one, a compiled np.correlate or np.convolve is a plain loop. For any other use, Numba looks again.
if "scipy.linalg" not in sys.modules:
    with _hidden("scipy.linalg.cython_blas"):
        import numba.np.arraymath

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

Bools1D = Annotated[np.ndarray, types.boolean[:]]
Bools2D = Annotated[np.ndarray, types.boolean[:, :]]
Ints1D = Annotated[np.ndarray, types.int64[:]]
Floats1D = Annotated[np.ndarray, types.float64[:]]
Floats2D = Annotated[np.ndarray, types.float64[:, :]]
Floats3D = Annotated[np.ndarray, types.float64[:, :, :]]
Complexes1D = Annotated[np.ndarray, types.complex128[:]]
Singles1D = Annotated[np.ndarray, types.float32[:]]
Singles2D = Annotated[np.ndarray, types.float32[:, ::1]]  # contiguous, so that loops over a row are vectorised
Record = Any  # one row of a table, whose fields are attributes

# A change to any of these files renews the cache.
_SHARED = ("kernels.py", "records.py", "tracking/*.py", "world/learnt/*.py", "world/states.py")
_SCALARS = {float: types.float64, int: types.int64, bool: types.boolean}
# Division by zero gives what it gives in NumPy, and arrays' references are not counted.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

log = logging.getLogger(__name__)
_deferred: list[Callable[[], Any]] = []


def record_type(dtype: np.dtype) -> types.Type:
    """For the annotation of one record."""
    return numba.from_dtype(dtype)


def table_type(dtype: np.dtype) -> types.Type:
    """For the annotation of an array of records."""
    return record_type(dtype)[::1]


def helper(function: FunctionT) -> FunctionT:
    return cast(FunctionT, register_jitable(**_OPTIONS)(function))


def kernel(function: FunctionT) -> FunctionT:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    signature = tuple(_type_of(each.annotation) for each in inspect.signature(function).parameters.values())
    # Numba names its cache's files after the function, and by itself notices changes only in the function's own file.
    function.__qualname__ += f"_{_shared_sources()}"
    compiled: Any = numba.njit(**_OPTIONS)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:
        _warn_of_no_cache()
    with suppress(OSError):  # on a full disk it is compiled, and only not saved
        try:
            compiled.compile(signature)
        except (EOFError, pickle.UnpicklingError):  # a damaged file, as after a power cut
            compiled.recompile()  # empties the cache
            compiled.compile(signature)
    if not compiled.signatures:  # the cache cannot be read
        _warn_of_no_cache()
        compiled = numba.njit(signature, **_OPTIONS)(function)
    compiled.disable_compile()
    return cast(FunctionT, compiled)


def deferred_kernel(function: FunctionT) -> FunctionT:
    """A kernel that many programs import and never call. It is loaded by `load_deferred`, or else by its first call."""
    load = cache(lambda: kernel(function))
    _deferred.append(load)
    return cast(FunctionT, wraps(function)(lambda *arguments: load()(*arguments)))


def load_deferred() -> None:
    for load in _deferred:
        load()


def _type_of(annotation: Any) -> types.Type:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if hasattr(annotation, "_fields"):  # a named tuple of floats
        return types.NamedUniTuple(types.float64, len(annotation._fields), annotation)
    arguments = get_args(annotation)
    return types.UniTuple(types.float64, len(arguments)) if arguments[-1] is float else arguments[-1]


@cache
def _shared_sources() -> str:
    paths = [path for pattern in _SHARED for path in sorted(Path(__file__).parent.glob(pattern))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:8]


@cache
def _warn_of_no_cache() -> None:
    log.warning("cannot cache the tracker's compiled code, so every start compiles it; set NUMBA_CACHE_DIR to a folder")
