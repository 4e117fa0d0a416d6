"""The only game loop. Compiled code plays; Python only fetches scores, a batch for each agent."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore._core import checks
from ibcore._core.runner import checkpoint
from ibcore.agents._errors import AgentError
from ibcore.mnk import Game, Positions
from ibcore_ext.mnk import games, policy, search

if TYPE_CHECKING:
    from ibcore.agents._agent import Agent

CACHE_BYTES = 2**27
"""The most that one loop's cache of scores holds; when it is full it starts afresh."""

_OCCUPIED_SCORE = {"exclude": -np.inf, "forfeit": -1.0}


class Records(NamedTuple):
    """Played games. Seat 0 moves on even plies, so first from the empty board."""

    seats: NDArray[np.int32]
    """(games, 2): the agent in each seat."""
    moves: NDArray[np.int16]
    """(games, squares): the square chosen at each ply, or -1 if that ply was not played here."""
    winner: NDArray[np.int8]
    """(games,): the winner's seat, or -1 for nobody."""
    evaluations: int
    """How many positions the agents had to score."""


def play(
    starts: Positions,
    agents: Sequence["Agent"],
    seats: ArrayLike,
    streams: ArrayLike,
    *,
    turns: int | None = None,
    device: str = "cpu",
) -> Records:
    """Play a game from each start, to its end or for some `turns`, between `agents[seats[i]]`.

    A game depends only on its start, its agents and its stream (an integer), not on the others.
    """
    game, count = starts.game, len(starts)
    seats, streams = np.asarray(seats), np.asarray(streams)
    if seats.shape != (count, 2) or streams.shape != (count,):
        raise ValueError(f"seats must be ({count}, 2) and streams ({count},): a row for each start")
    if seats.dtype.kind not in "iu" or ((seats < 0) | (seats >= len(agents))).any():
        raise ValueError(f"seats must hold places in the list of {len(agents)} agents")
    if strangers := [agent for agent in agents if agent.game not in (None, game)]:
        raise ValueError(f"{strangers[0]!r} plays {strangers[0].game}, not {game}")
    starts.require_unfinished()
    device = checks.device(device)
    turns = game.squares if turns is None else checks.integer("turns", turns, 1, game.squares)
    state = games.Games(
        players=seats.astype(np.int32, order="C"),
        streams=streams.astype(np.uint64),
        stones=starts.stones.copy(),
        ply=starts.ply.copy(),
        last_ply=np.minimum(starts.ply + turns, game.squares),
        moves=np.full((count, game.squares), -1, np.int16),
        winner=np.full(count, games.NOBODY, np.int8),
    )
    players = np.array([(agent.kind, agent.playouts) for agent in agents], np.int64)
    kinds, rules = set(players[:, 0].tolist()), np.array(list(map(_rule, agents)), float)
    cache = _empty_cache(starts, count * turns if kinds & {games.PAPER, games.SOFTMAX} else 0)
    room = None
    if kinds & {games.ROLLOUTS, games.TREE}:
        most = players[players[:, 0] == games.TREE, 1].max(initial=0)
        room = search.tree(game.columns, game.rows, game.k, int(most))
    live, ready, evaluations = np.arange(count), 0, 0
    while len(live):
        waiting, used = games.advance(game.geometry, players, state, live, cache, ready, room)
        checkpoint(len(live) - waiting)
        live, evaluations = live[:waiting], evaluations + used - ready
        if used > ready:
            _fill(cache, slice(ready, used), game, agents, rules, device)
            ready = used
        elif waiting and used == len(cache.table):
            cache.slots[:], ready = 0, 0
    return Records(state.players, state.moves, state.winner, evaluations)


def _empty_cache(starts: Positions, decisions: int) -> games.Cache:
    squares, words = starts.game.squares, starts.stones.shape[2]
    rows = max(1, min(decisions, CACHE_BYTES // (4 * squares + 16 * words + 14)))
    return games.Cache(
        slots=np.zeros(2 * rows, np.int32),
        players=np.empty(rows, np.int32),
        stones=np.empty((rows, 2, words), np.uint64),
        ply=np.empty(rows, np.int16),
        table=np.empty((rows, squares), np.float32),
    )


def _fill(
    cache: games.Cache,
    rows: slice,
    game: Game,
    agents: Sequence["Agent"],
    rules: NDArray,
    device: str,
) -> None:
    """Have each agent score its new rows of the cache."""
    askers = cache.players[rows]
    order = rows.start + askers.argsort(kind="stable")
    positions = Positions(game, cache.stones[order], cache.ply[order])
    scores = _scores(positions, np.bincount(askers, minlength=len(agents)), agents, device)
    if not np.isfinite(scores).all():
        place = int(cache.players[order[np.isfinite(scores).all(axis=1).argmin()]])
        raise AgentError(agents[place], "it must give a finite score for each square", place)
    policy.tabulate(scores, rules, cache.players, cache.stones, order, cache.table)


def _scores(
    positions: Positions, counts: NDArray[np.intp], agents: Sequence[Any], device: str
) -> NDArray[np.float32]:
    """Return (positions, squares). Each agent has the next `counts[i]` of the positions."""
    game, stops = positions.game, counts.cumsum().tolist()
    scores, stacked = np.empty((len(positions), game.squares), np.float32), {}
    for place in np.flatnonzero(counts).tolist():
        agent, rows = agents[place], slice(stops[place] - counts[place], stops[place])
        if network := agent._stackable(device):
            stacked[place] = network
            continue
        with AgentError.blaming(agent, place):
            given = np.asarray(agent.scores(positions[rows], device=device, threads=1))
            if given.shape != (counts[place], game.rows, game.columns):
                raise ValueError(f"its scores have the shape {given.shape}")
            scores[rows] = given.reshape(len(given), -1)
    if stacked:
        from ibcore.agents._gpu import evaluate

        is_stacked = np.zeros(len(counts), bool)
        is_stacked[list(stacked)] = True
        chosen = (
            slice(None) if counts[is_stacked].sum() == len(scores) else is_stacked.repeat(counts)
        )
        scores[chosen] = evaluate(
            list(stacked.values()), counts[is_stacked], positions[chosen], as_scores=True
        )
    return scores


def _rule(agent: Any) -> tuple[float, float]:
    """Return an agent's row for `policy.tabulate`."""
    if agent.kind not in (games.PAPER, games.SOFTMAX):
        return 0, 0
    temperature = policy.PAPER_TEMPERATURE if agent.temperature is None else agent.temperature
    return temperature, _OCCUPIED_SCORE[agent.illegal_moves]
