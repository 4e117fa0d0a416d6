"""The measures of the Ranking Task, from Dodge et al. 2022."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

NONE = "none"
_ROUNDING = 1e-12


def ranking_loss(order: Iterable[Hashable], truth: Iterable[Hashable]) -> int:
    """Measure how far a ranking is from the true one (Dodge et al. 2022).

    Args:
        order: The agents as a participant ranked them, best first.
        truth: The same agents in their true order, best first.

    Returns:
        The sum over agents of the distance between their two places. A perfect ranking has 0.

    Example:
        >>> from ibcore import study
        >>> study.ranking_loss(["b", "a", "c"], truth=["a", "b", "c"])  # two are one place off
        2
    """
    return int(np.abs(misplacements(order, truth)).sum())


def pigeonhole_score(order: Iterable[Hashable], truth: Iterable[Hashable]) -> int:
    """Count the agents that a ranking has in exactly their true place (Dodge et al. 2022).

    Args:
        order: The agents as a participant ranked them, best first.
        truth: The same agents in their true order, best first.

    Returns:
        A count from 0 to the number of agents.

    Example:
        >>> from ibcore import study
        >>> study.pigeonhole_score(["b", "a", "c"], truth=["a", "b", "c"])
        1
    """
    return int((misplacements(order, truth) == 0).sum())


def chance_loss(agents: int) -> float:
    """Give the ranking loss to expect from guessing.

    Args:
        agents: The number of agents to rank.

    Returns:
        The mean of `ranking_loss` over all their orders.

    Example:
        >>> from ibcore import study
        >>> study.chance_loss(4)
        5.0
    """
    return (agents**2 - 1) / 3


def misplacements(order: Iterable[Hashable], truth: Iterable[Hashable]) -> NDArray[np.intp]:
    """Return, in the true order, how many places too low each agent was put."""
    given = _places("order", order)
    true = _places("truth", truth)
    if odd := given.keys() ^ true.keys():
        raise ValueError(
            f"order and truth must name the same agents, but only one has {min(odd, key=str)!r}"
        )
    return np.array([given[name] - place for name, place in true.items()], np.intp)


def treatments(usage: pd.DataFrame) -> pd.Series:
    """Name the explanations that each participant used at least half as much as their favourite.

    This is how Dodge et al. (2022, Table 3) make conditions of participants' own choices.

    Args:
        usage: A row for each participant, and a column for the use of each explanation, such as
            its seconds on screen.

    Returns:
        For each row, those columns' names joined by " + ", or "none" if it used none.

    Example:
        >>> import pandas as pd
        >>> from ibcore import study
        >>> seconds = pd.DataFrame({"board": [90, 60, 0], "time": [10, 40, 0]})
        >>> study.treatments(seconds).tolist()
        ['board', 'board + time', 'none']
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
