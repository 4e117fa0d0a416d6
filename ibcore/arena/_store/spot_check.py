"""Replays a sample of an entrant's stored games, to see that a user's code still plays them so.

Another processor rounds differently. That can swap two squares that all but tie, and now and then
tips a random draw the other way. Any other difference means that the agent has changed.
"""

import functools
import math
from collections import defaultdict
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core.runner import uncounted
from ibcore.agents import Agent, AgentError, Identity, ScoringAgent, SearchAgent, play
from ibcore.agents._contract import rounding
from ibcore.arena._playing.blocks import pairing_streams
from ibcore.arena._playing.boards import BoardReferee
from ibcore.arena._store.ledger import Ledger, Pairing
from ibcore.arena._store.schema import Entrant
from ibcore.mnk import Positions
from ibcore.mnk._turns import turns
from ibcore_ext.common.streams import split
from ibcore_ext.mnk.games import PAPER_TEMPERATURE

_GAMES = 256
_SEARCHED_GAMES = 2  # which take long, and depend on hundreds of answers each
_BLOCKS = 16
# A share of the moves. Errors of 1e-5 tip a third as many at the temperature of Dodge et al.
_TIPPED_DRAWS = 0.003
_LEAST_LOG_ODDS = -25  # against the best square: a draw never takes a square below this


class _Decisions(NamedTuple):
    """In `positions[i]`, in a game with the stream `streams[i]`, the entrant chose `squares[i]`."""

    positions: Positions
    streams: NDArray[np.uint64]
    squares: NDArray[np.int64]


def blaming(name: str) -> AbstractContextManager:
    """Blame the agent of this name for what a block raises."""
    return AgentError.blaming(f"the agent {name!r}")


class SpotCheck:
    """Checks the entrants of one stored tournament."""

    def __init__(self, ledger: Ledger, referee: BoardReferee, tournament: int) -> None:
        self._ledger = ledger
        self._referee = referee
        self._tournament = tournament

    def passes(self, entrant: Entrant, agent: Agent, identity: Identity) -> bool:
        """Say whether an agent that fits an entrant's identity also makes its stored moves."""
        if not agent._runs_user_code:
            return True
        games = _SEARCHED_GAMES if isinstance(agent, SearchAgent) else _GAMES
        with uncounted():
            if (stored := self._sample(entrant, games)) is None:
                return True
        with uncounted(), blaming(entrant.name):
            device = self._ledger.tournament.device
            seats = np.zeros((len(stored.streams), 2), np.int32)
            records = play(stored.positions, [agent], seats, stored.streams, turns=1, device=device)
            chosen = records.moves[np.arange(len(seats)), stored.positions.ply]
            if (chosen == stored.squares).all():
                return True
            is_by_scores = isinstance(agent, ScoringAgent) and not agent._has_own_choose
            return is_by_scores and _is_rounding(agent, identity, stored, chosen)

    @functools.cached_property
    def _blocks(self) -> dict[int, list[tuple[Pairing, int]]]:
        """For each entrant, its blocks: a pairing and the number of a game in the block."""
        database = self._ledger.database
        listing = "SELECT id, name, fingerprint FROM entrants WHERE tournament = ?"
        entrants = {row[0]: Entrant(*row) for row in database.execute(listing, (self._tournament,))}
        blocks = defaultdict(list)
        for first, second, stop in database.execute(
            "SELECT first, second, stop FROM blocks "
            "WHERE first IN (SELECT id FROM entrants WHERE tournament = ?)",
            (self._tournament,),
        ):
            if second in entrants and isinstance(stop, int):
                block = (entrants[first], entrants[second]), stop - 1
                blocks[first].append(block)
                blocks[second].append(block)
        return blocks

    def _sample(self, entrant: Entrant, games: int) -> _Decisions | None:
        """Return its decisions in distinct games, from blocks that are spread over all it has."""
        game = self._referee.game
        blocks = _spread(self._blocks.get(entrant.id, []), min(_BLOCKS, games))
        samples = []
        for pairing, number in blocks:
            if (block := self._ledger.block_with(pairing, number)) is None:
                continue
            distinct = np.unique(np.frombuffer(block.keys, "<u8"), return_index=True)[1]
            rows = np.array(_spread(distinct.tolist(), games // len(blocks)))
            numbers = (block.start + rows).astype(np.uint64)
            names = [one.name for one in pairing]
            streams = pairing_streams(names, np.array([[0, 1]]), self._referee.seed)
            seats = (block.start + rows + pairing.index(entrant)) % 2
            moves = block.move_table(self._ledger.tournament)[rows]
            samples.append((moves, streams.repeat(len(rows)), numbers, seats))
        if not samples:
            return None
        moves, streams, numbers, seats = map(np.concatenate, zip(*samples, strict=True))
        given = self._referee.deal(streams, numbers // 2)[0].ply
        played = turns(game, moves)
        plies = played.positions.ply
        own = played.take((plies >= given[played.games]) & (plies % 2 == seats[played.games]))
        if not len(own.games):
            return None
        return _Decisions(own.positions, split(streams, numbers)[own.games], own.squares)


def _is_rounding(agent: Any, identity: Identity, stored: _Decisions, chosen: NDArray) -> bool:
    """Say whether rounding explains every choice that differs from the stored one."""
    scores = agent.scores(stored.positions, threads=1).reshape(len(chosen), -1)
    size = rounding.usual_size(scores)
    if agent.illegal_moves == "forfeit":
        scores = np.where(stored.positions.legal.reshape(scores.shape), scores, -1)
    differing = np.flatnonzero(chosen != stored.squares)
    then = scores[differing, stored.squares[differing]]
    now = scores[differing, chosen[differing]]
    is_near_tie = rounding.are_close(then, now, size)
    if identity.rounds_alike(agent):
        is_near_tie &= then != now  # an exact tie is then broken as it was before
    temperature = PAPER_TEMPERATURE if agent.temperature is None else agent.temperature
    is_possible = then - now > _LEAST_LOG_ODDS * temperature
    if temperature == 0 or not is_possible[~is_near_tie].all():
        return bool(is_near_tie.all())
    return int(np.count_nonzero(~is_near_tie)) <= math.ceil(_TIPPED_DRAWS * len(chosen))


def _spread(items: list, count: int) -> list:
    """Return at most `count` items, evenly spaced."""
    return items[:: max(1, math.ceil(len(items) / count))]
