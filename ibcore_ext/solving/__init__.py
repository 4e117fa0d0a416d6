"""Exact solvers of m,n,k games."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # a type checker cannot see the compiled modules

    def __getattr__(name: str) -> Any: ...
