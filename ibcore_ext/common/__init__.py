"""Kernels that no game owns: random streams, tallies, vectors and networks."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # a type checker cannot see the compiled modules

    def __getattr__(name: str) -> Any: ...
