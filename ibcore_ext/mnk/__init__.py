"""Numba kernels for m,n,k games, compiled on first use for the vector unit at hand."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # a type checker cannot see the compiled modules

    def __getattr__(name: str) -> Any: ...
