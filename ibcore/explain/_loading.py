"""Reads any saved explanation."""

from typing import Any

from ibcore._core.files import FilePath
from ibcore.explain import _saving
from ibcore.explain._intervals import Intervals
from ibcore.explain._rules.policy import Policy
from ibcore.explain._rules.values import Rules


def load(path: FilePath) -> Intervals | Rules | Policy:
    """Read an explanation that its `save` wrote.

    Args:
        path: The JSON file.

    Returns:
        `Rules`, a `Policy`, or an abstraction's `Intervals`. Each can `predict` new states.

    Example:
        >>> from ibcore import explain
        >>> explain.abstractions([0, 1, 9, 10])[1].save("two.json")
        >>> explain.load("two.json").predict([2, 8])
        array([0.5, 9.5])
    """
    kind, fields = _saving.read(path)
    readers: dict[str, Any] = {
        "intervals": Intervals._read,
        "rules": Rules._read,
        "policy": Policy._read,
    }
    try:
        return readers[kind](fields)
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        raise ValueError(f"{path} is not a whole explanation: {error}") from error
