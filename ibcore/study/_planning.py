"""How many participants a Ranking Task needs."""

import bisect
import functools
from collections.abc import Iterable

import numpy as np
import pandas as pd
import scipy.stats
from numpy.typing import ArrayLike, NDArray

from ibcore._core import checks, seeds

MAX_PARTICIPANTS = 100_000


def participants_needed(
    differences: Iterable[float], sd: float, *, power: float = 0.8, alpha: float = 0.05
) -> pd.DataFrame:
    """Return the `participants` a condition needs, to find each difference in mean ranking loss.

    Args:
        differences: The true differences between two conditions.
        sd: The standard deviation of the loss within a condition, as `RankingStudy.sd` gives it.
        power: The chance of finding a difference that is there, by a two-sided t-test.
        alpha: The chance of finding one that is not.

    Returns:
        A row for each difference, with its `effect_size` in standard deviations and the number of
        `participants` in each of the two conditions.

    Example:
        >>> from ibcore import study
        >>> study.participants_needed([1, 2], sd=2)["participants"].to_dict()
        {1: 64, 2: 17}
    """
    sd = checks.real("sd", sd, 1e-9)
    power = checks.real("power", power, 0.5, 0.999)
    alpha = checks.real("alpha", alpha, 1e-6, 0.2)
    rows = []
    for difference in differences:
        effect_size = checks.real("difference", difference, 1e-9) / sd
        count = 2 + bisect.bisect(
            range(2, MAX_PARTICIPANTS + 1), power, key=functools.partial(_power, effect_size, alpha)
        )
        if count > MAX_PARTICIPANTS:
            raise ValueError(
                f"a difference of {difference:g} needs over {MAX_PARTICIPANTS:,} people"
            )
        rows.append((difference, effect_size, count))
    table = pd.DataFrame(rows, columns=["difference", "effect_size", "participants"])
    return table.set_index("difference")


def simulated_losses(
    chances: ArrayLike, games: int, *, readers: int = 10_000, seed: int = 0
) -> NDArray[np.intp]:
    """Return the ranking losses of simulated readers, who see only who won.

    Each watches `games` random pairings, and ranks the agents by their share of the points, with
    one virtual draw each. People see more than that, and choose their games.

    Args:
        chances: `chances[i, j]` is i's expected score against j, with the agents in true order.
        games: How many games a reader watches.
        readers: How many readers to simulate.
        seed: One seed gives one result.

    Returns:
        Each reader's `ranking_loss`.

    Example:
        >>> from ibcore import study
        >>> chances = [[0.5, 0.7, 0.9], [0.3, 0.5, 0.7], [0.1, 0.3, 0.5]]
        >>> [round(study.simulated_losses(chances, games).mean()) for games in (0, 200)]
        [3, 0]
    """
    table = checks.numbers("chances", chances)
    if table.ndim != 2 or table.shape[0] != table.shape[1] or len(table) < 2:
        raise ValueError(f"chances must be square, for 2 or more agents, not {table.shape}")
    readers = checks.integer("readers", readers, 1, 10**6)
    games = checks.integer("games", games, 0, 10**6)
    generator = seeds.generator(seed, "readers")
    first, second = np.triu_indices(len(table), 1)
    seen = generator.multinomial(games, np.full(len(first), 1 / len(first)), readers)
    won = generator.binomial(seen, table[first, second].clip(0, 1))
    as_first = np.eye(len(table))[first]  # (pairings, agents), with a 1 for each one's first agent
    as_second = np.eye(len(table))[second]
    points = won @ as_first + (seen - won) @ as_second
    played = seen @ (as_first + as_second)
    shares = (points + 0.5) / (played + 1)  # with the virtual draw
    tie_breaks = generator.random(shares.shape)
    orders = np.lexsort([tie_breaks, -shares])
    return np.abs(orders - np.arange(len(table))).sum(axis=1)


def _power(effect_size: float, alpha: float, count: int) -> float:
    freedom = 2 * count - 2
    critical = scipy.stats.t.isf(alpha / 2, freedom)
    power = scipy.stats.nct.sf(critical, freedom, effect_size * (count / 2) ** 0.5)
    return 1.0 if np.isnan(power) else float(power)  # SciPy gives up only far into the tail
