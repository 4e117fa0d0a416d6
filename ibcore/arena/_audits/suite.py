"""The positions of an audit, drawn from played games."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core import seeds
from ibcore._core.runner import uncounted
from ibcore.agents import Agent
from ibcore.arena._playing.boards import BoardReferee, play_named, with_openings
from ibcore.arena._store.reader import Store
from ibcore.mnk import Game
from ibcore.mnk._turns import Turns, distinct, turns
from ibcore_ext.common.streams import split

_MOST_ROUNDS = 6


class Games(NamedTuple):
    """Played games."""

    moves: NDArray[np.int16]
    """(games, squares): their squares from the empty board, and then -1."""
    openings: NDArray[np.integer]
    """How many of each one's moves were given."""
    seats: NDArray[np.integer]
    """(games, 2): the place of each seat's agent among the names."""

    def decisions(self, game: Game) -> Turns:
        """Return the turns at which a player chose."""
        every = turns(game, self.moves)
        return every.take(every.positions.ply >= self.openings[every.games])


def played(referee: BoardReferee, pool: Mapping[str, Agent], positions: int, device: str) -> Games:
    """Play random pairings until they hold so many distinct positions, or seem to have no more."""
    count = _games_for(referee.game, positions)
    rounds = []
    found = 0
    for number in range(_MOST_ROUNDS):
        rounds.append(_round(referee, pool, count, number, device))
        games = Games(*map(np.concatenate, zip(*rounds, strict=True)))
        before = found
        found = len(distinct(games.decisions(referee.game).positions)[0])
        if found >= positions or found == before:
            break
    return games


def _games_for(game: Game, positions: int) -> int:
    """Count on fewer positions than most games have, so that a suite comes from many."""
    return positions // max(game.squares // 9, 2) + 1


def _round(
    referee: BoardReferee, pool: Mapping[str, Agent], count: int, number: int, device: str
) -> Games:
    names = sorted(pool)
    generator = seeds.generator(referee.seed, "audit", number)
    first = generator.integers(len(names), size=count)
    second = (first + generator.integers(1, max(len(names), 2), size=count)) % len(names)
    seats = np.column_stack([first, second])
    pairings = np.full(count, seeds.stream(referee.seed, "audit", number))
    numbers = np.arange(count, dtype=np.uint64)
    by_name = {name: pool[name] for name in names}
    with uncounted():
        starts, opening = referee.deal(pairings, numbers)
        records = play_named(starts, by_name, seats, split(pairings, numbers), device)
    return Games(with_openings(records.moves, opening), starts.ply, seats)


def stored(store: Store, game: Game, positions: int) -> tuple[list[str], Games]:
    """Return a store's entrants, and the first distinct games of each of their pairings."""
    pairings = store.pairings()
    met = set(itertools.chain(*pairings))
    names = [name for name in store.names if name in met]
    if not pairings:
        raise ValueError(f"{store.describe()} has no games to audit")
    each = 2 * _games_for(game, positions // len(pairings))
    chosen = {
        (one.names, tuple(one.moves)): one
        for pairing in pairings
        for one in itertools.islice(store.games(pairing), each)
    }
    games = list(chosen.values())
    moves = np.full((len(games), game.squares), -1, np.int16)
    for row, one in zip(moves, games, strict=True):
        row[: len(one.moves)] = one.moves
    places = {name: place for place, name in enumerate(names)}
    seats = np.array([[places[name] for name in one.names] for one in games])
    return names, Games(moves, store._opening_lengths(games), seats)
