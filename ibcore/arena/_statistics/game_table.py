"""Counts a table that has a row for each game."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ibcore.arena._statistics import evidence
from ibcore.arena._statistics.evidence import Book, Dependence, Integers
from ibcore.arena._statistics.ratings import MAX_AGENTS

if TYPE_CHECKING:
    import pandas as pd

_NEEDED = "first", "second", "winner"
_DRAW = 2  # the outcomes before it: the first seat won, the second seat won


class Counted(NamedTuple):
    """As in a `Result`."""

    names: list
    by_seat: Integers
    dependence: Dependence


def is_game_table(table: Any) -> bool:
    """Say whether a table lists games, as opposed to counts."""
    columns = {str(name).strip().casefold() for name in getattr(table, "columns", ())}
    return "winner" in columns and not columns.isdisjoint(["first", "second", "loser"])


def count(table: "pd.DataFrame") -> Counted:
    """Return the players in the order of their first games, and their counts by seat."""
    import pandas as pd

    table = table.rename(columns=lambda name: str(name).strip().casefold())
    if any(list(table.columns).count(name) != 1 for name in _NEEDED):
        raise ValueError(
            "a table of games needs one each of the columns first, second and winner, not "
            f"{', '.join(table.columns)}. If seats are unknown, give pd.crosstab(winner, loser)"
        )
    players = table[["first", "second"]].to_numpy(object)
    _refuse(table, (pd.isna(players) | _is_blank(players)).any(axis=1), "lacks a player")
    codes, names = pd.factorize(players.ravel())
    if not 2 <= len(names) <= MAX_AGENTS:
        raise ValueError(
            f"the games must have from 2 to {MAX_AGENTS:,} players, not {len(names):,}"
        )
    seats = codes.reshape(-1, 2)
    _refuse(table, seats[:, 0] == seats[:, 1], "has one player in both seats")

    winners = table["winner"].to_numpy(object)
    is_draw = pd.isna(winners) | _is_blank(winners)
    has_won = seats == pd.Index(names, object).get_indexer(winners)[:, None]
    _refuse(
        table,
        ~is_draw & ~has_won.any(axis=1),
        "has a winner who did not play in it: give a player's name, or nothing for a draw",
    )
    outcomes = np.where(is_draw, _DRAW, has_won[:, 1])
    by_seat = np.zeros((len(names), len(names), 3), np.int64)
    np.add.at(by_seat, (*seats.T, outcomes), 1)
    return Counted(list(names), by_seat, _dependence(table, seats, outcomes, len(names)))


def _dependence(
    table: "pd.DataFrame", seats: Integers, outcomes: Integers, size: int
) -> Dependence:
    """Take openings as units if there are several, or else look for repeated `moves`."""
    keys, pair = np.unique(np.sort(seats, axis=1) @ [size, 1], return_inverse=True)
    pairs = np.column_stack(np.divmod(keys, size))
    seat = (seats[:, 0] > seats[:, 1]).astype(np.int64)  # that of the pair's first agent
    if "opening" in table:
        opening, distinct = table["opening"].factorize(use_na_sentinel=False)
        if len(distinct) > 1:
            cells, cell = np.unique(pair * len(distinct) + opening, return_inverse=True)
            counts = np.zeros((len(cells), 2, 3), np.int64)
            np.add.at(counts, (cell, seat, np.where(outcomes == _DRAW, _DRAW, outcomes ^ seat)), 1)
            pair, opening = np.divmod(cells, len(distinct))
            return Dependence(book=Book(pairs, pair, opening, counts, len(distinct)))
    if "moves" in table and table["moves"].notna().all():
        game = 2 * table["moves"].astype(str).factorize()[0] + seat
        is_repetitive = np.zeros((size, size), bool)
        is_repetitive[*pairs.T] = evidence.repeats_a_few(_commonest(pair, game), np.bincount(pair))
        if is_repetitive.any():
            return Dependence(is_repetitive=is_repetitive | is_repetitive.T)
    return Dependence()


def _commonest(pair: Integers, game: Integers) -> Integers:
    """Return (pairs, FEW_GAMES): how often the commonest games of each pairing came."""
    kinds, frequencies = np.unique(pair * (game.max() + 1) + game, return_counts=True)
    owners = kinds // (game.max() + 1)
    frequencies = frequencies[np.lexsort([-frequencies, owners])]
    ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
    is_common = ranks < evidence.FEW_GAMES
    commonest = np.zeros((pair.max() + 1, evidence.FEW_GAMES), np.int64)
    commonest[owners[is_common], ranks[is_common]] = frequencies[is_common]
    return commonest


def _is_blank(names: np.ndarray) -> np.ndarray:
    import pandas as pd

    return pd.Index(names.ravel(), object).isin([""]).reshape(names.shape)


def _refuse(table: "pd.DataFrame", is_faulty: np.ndarray, fault: str) -> None:
    if is_faulty.any():
        raise ValueError(f"the game in row {table.index[is_faulty.argmax()]} {fault}")
