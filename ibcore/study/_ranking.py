"""The measures of the Ranking Task, from Dodge et al. 2022."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

NONE = "none"
_ROUNDING = 1e-12


def ranking_loss(order: Iterable[Hashable], truth: Iterable[Hashable]) -> int:
    """Return the sum over agents of the distance between their two places. Both are best first."""
    return int(np.abs(misplacements(order, truth)).sum())


def pigeonhole_score(order: Iterable[Hashable], truth: Iterable[Hashable]) -> int:
    """Return how many agents are in exactly their true place."""
    return int((misplacements(order, truth) == 0).sum())


def chance_loss(agents: int) -> float:
    """Return the mean ranking loss of a guessed order of so many agents."""
    return (agents**2 - 1) / 3


def misplacements(order: Iterable[Hashable], truth: Iterable[Hashable]) -> NDArray[np.intp]:
    """Return, in the true order, how many places too low each agent was put."""
    given, true = _places("order", order), _places("truth", truth)
    if odd := given.keys() ^ true.keys():
        raise ValueError(
            f"order and truth must name the same agents, but only one has {min(odd, key=str)!r}"
        )
    return np.array([given[name] - place for name, place in true.items()], np.intp)


def treatments(usage: pd.DataFrame) -> pd.Series:
    """Name, for each row, the columns that were used at least half as much as its favourite.

    This is how the paper's Table 3 makes conditions of participants' own choices.
    """
    counted = usage.ge(usage.max(axis=1) / 2 * (1 - _ROUNDING), axis=0) & (usage > 0)
    names = [" + ".join(map(str, usage.columns[row])) or NONE for row in counted.to_numpy(bool)]
    return pd.Series(names, usage.index, name="treatment")


def _places(argument: str, names: Iterable[Hashable]) -> dict[Hashable, int]:
    if isinstance(names, str | set | frozenset) or not isinstance(names, Iterable):
        raise TypeError(f"{argument} must be a list of names, best first, not {names!r}")
    places: dict[Hashable, int] = {}
    for place, name in enumerate(names):
        if places.setdefault(name, place) != place:
            raise ValueError(f"{argument} names {name!r} twice: give each agent one place")
    return places
