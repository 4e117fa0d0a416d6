"""The ways in which this package compiles a function."""

import contextlib
from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile an entry point: serial, free of the GIL, and cached on disk."""
    compiled = numba.njit(function, nogil=True, error_model="numpy")
    with contextlib.suppress(RuntimeError):  # no folder can be written: each process then compiles
        compiled.enable_caching()
    return compiled


def callback(function: Callable[..., Any], signature: Any) -> Any:
    """Compile a C function now, for Cython to call by its `address`. It is cached on disk."""
    try:
        return numba.cfunc(signature, cache=True, error_model="numpy")(function)
    except RuntimeError:  # no folder can be written
        return numba.cfunc(signature, error_model="numpy")(function)


def primitive(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a helper for kernels to call. It cannot allocate.

    It counts no references either: those are atomic, and threads would fight over shared tables.
    """
    return numba.njit(
        function, error_model="numpy", forceinline=True, no_cpython_wrapper=True, _nrt=False
    )
