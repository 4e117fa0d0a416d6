"""Tells users of something that they should know, but that stops nothing."""

import inspect
import warnings


def warn(message: str) -> None:
    """Warn at the user's own line, however deep in ibcore this is called."""
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("ibcore"):
        frame = frame.f_back
        level += 1
    warnings.warn(message, stacklevel=level)
