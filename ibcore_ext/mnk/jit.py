"""The two ways in which this package compiles a function."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile an entry point: serial, free of the GIL, and cached on disk."""
    return numba.njit(function, nogil=True, cache=True, error_model="numpy")


def primitive(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a helper for kernels to call. It cannot allocate.

    It counts no references either: those are atomic, and threads would fight over shared tables.
    """
    return numba.njit(
        function, error_model="numpy", forceinline=True, no_cpython_wrapper=True, _nrt=False
    )
