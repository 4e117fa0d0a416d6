"""The only game loop. Compiled code plays; Python fetches scores and choices, in batches."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore._core import checks
from ibcore._core.runner import checkpoint, uncounted
from ibcore.agents._contract.agent import Agent
from ibcore.agents._contract.cache import Cache
from ibcore.agents._contract.errors import AgentError
from ibcore.mnk import Game, Positions
from ibcore_ext.common.streams import split
from ibcore_ext.mnk import games, rules
from ibcore_ext.mnk.games import Kind

_ILLEGAL_SCORE = {"exclude": -np.inf, "forfeit": -1.0}
_SCORING = Kind.PAPER, Kind.SOFTMAX


class _Games(NamedTuple):
    """Games in progress. Seat 0 moves on even plies."""

    players: NDArray[np.int32]  # (games, 2): who sits in each seat
    streams: NDArray[np.uint64]
    stones: NDArray[np.uint64]  # (games, 2, words)
    ply: NDArray[np.int16]
    last_move: NDArray[np.int16]
    last_ply: NDArray[np.int16]  # play stops here, if nobody has won
    moves: NDArray[np.int16]  # (games, squares): the square chosen at each ply
    winner: NDArray[np.int8]


class _Policy(NamedTuple):
    """An agent's row for `games.tabulate`."""

    temperature: float
    illegal_score: float


class Records(NamedTuple):
    """The games that `play` returns.

    Seat 0 moves on even plies, so it moves first from the empty board.

    Example:
        >>> from ibcore import agents, mnk
        >>> game = mnk.Game(3, 3, 3)
        >>> start = game.position("A1 A2 B1 B2")
        >>> records = agents.play(start, [agents.SolverAgent()], seats=[[0, 0]], streams=[0])
        >>> records.moves[0].tolist()  # at ply 4, square 2 completes the top row
        [-1, -1, -1, -1, 2, -1, -1, -1, -1]
        >>> records.winner.tolist()
        [0]
    """

    seats: NDArray[np.int32]
    """(games, 2): the agent in each seat."""
    moves: NDArray[np.int16]
    """(games, squares): the square chosen at each ply, or -1 if that ply was not played here."""
    winner: NDArray[np.int8]
    """(games,): the winner's seat, or -1 for nobody. In `Positions.winner`, -1 means a loss."""
    evaluations: int
    """How many positions the agents had to score."""


def play(
    starts: Positions,
    agents: Sequence[Agent],
    seats: ArrayLike,
    streams: ArrayLike,
    *,
    turns: int | None = None,
    device: str = "cpu",
) -> Records:
    """Play one game from each of some positions.

    A game depends only on its start, its agents and its stream, not on the other games. For a
    tournament with statistics, use `arena.round_robin`.

    Args:
        starts: A batch of unfinished positions.
        agents: The players.
        seats: For each game, two indices into `agents`. The first moves on even plies.
        streams: For each game, an integer that seeds its random choices.
        turns: The most turns to play. By default each game goes on to its end.
        device: Where a network runs: "cpu", "cuda", "cuda:N" or "auto".

    Returns:
        Each game's `moves` and `winner`.

    Example:
        >>> from ibcore import agents, mnk
        >>> starts = mnk.Game(3, 3, 3).position("B2 B1")[[0, 0, 0]]  # won for seat 0
        >>> players = [agents.SolverAgent(), agents.RandomAgent()]
        >>> records = agents.play(starts, players, seats=[[0, 1]] * 3, streams=[1, 2, 3])
        >>> records.winner.tolist()
        [0, 0, 0]
    """
    game = starts.game
    count = len(starts)
    seats = np.asarray(seats)
    streams = np.asarray(streams)
    if seats.shape != (count, 2) or streams.shape != (count,):
        raise ValueError(f"seats must be ({count}, 2) and streams ({count},): a row for each start")
    if seats.dtype.kind not in "iu" or ((seats < 0) | (seats >= len(agents))).any():
        raise ValueError(f"seats must hold places in the list of {len(agents)} agents")
    if strangers := [agent for agent in agents if agent.game not in (None, game)]:
        raise ValueError(f"{strangers[0]!r} plays {strangers[0].game}, not {game}")
    starts.require_unfinished()
    device = checks.device(device)
    turns = game.squares if turns is None else checks.integer("turns", turns, 1, game.squares)
    state = _Games(
        players=seats.astype(np.int32, order="C"),
        streams=streams.astype(np.uint64),
        stones=starts.stones.copy(),
        ply=starts.ply.copy(),
        last_move=starts.last_move.copy(),
        last_ply=np.minimum(starts.ply + turns, game.squares),
        moves=np.full((count, game.squares), -1, np.int16),
        winner=np.full(count, games.NOBODY, np.int8),
    )
    evaluations = _play_out(state, game, agents, count * turns, device)
    return Records(state.players, state.moves, state.winner, evaluations)


def _play_out(
    state: _Games, game: Game, agents: Sequence[Agent], most_moves: int, device: str
) -> int:
    """Finish the games in place, and return how many positions the agents had to score.

    The kernel plays each game until it ends, or waits for scores or for an agent's own choice. Each
    round then fetches what the games wait for.
    """
    compiled = [agent._compiled_kind() for agent in agents]
    kinds = np.array([Kind.ASKED if kind is None else kind for kind in compiled], np.int64)
    is_asked = kinds == Kind.ASKED
    policies = np.array([_policy(agent) for agent in agents], float)
    needs_scores = any(kind in _SCORING for kind in compiled)
    cache = Cache(game, agents, most_rows=most_moves if needs_scores else 0, width=game.squares)
    live = np.arange(len(state.ply))
    evaluations = 0
    rounds = 0
    while len(live):
        # The kernel moves the games that wait to the front of `live`.
        waiting, rows_used = games.advance(game.geometry, kinds, state, live, cache)
        checkpoint(len(live) - waiting)
        live = live[:waiting]
        if rows_used > cache.ready:
            evaluations += rows_used - cache.ready
            _fill(cache, slice(cache.ready, rows_used), game, agents, policies, device)
            cache.ready = rows_used
        elif waiting:
            cache.empty_if_full()
        if is_asked.any():
            rounds += 1
            for place, rows in _due(state, live, is_asked, rounds):
                with AgentError.blaming(agents[place], place):
                    _ask(agents[place], game, state, rows, device)
    return evaluations


def _due(
    state: _Games, live: NDArray[np.intp], is_asked: NDArray[np.bool_], rounds: int
) -> list[tuple[int, NDArray[np.intp]]]:
    """Return the agents to ask in this round, each with its games.

    Two agents that are both asked take the rounds in turn. Each then gets all their games in one
    batch, whichever seat it has.
    """
    seats = state.ply[live] % 2
    movers = state.players[live, seats]
    opponents = state.players[live, 1 - seats]
    # Odd rounds belong to the agent that is earlier in the list, and even rounds to the other.
    has_round = (movers <= opponents) if rounds % 2 else (movers >= opponents)
    is_due = is_asked[movers] & (has_round | ~is_asked[opponents])
    places = np.unique(movers[is_due]).tolist()
    return [(place, live[is_due & (movers == place)]) for place in places]


def _ask(agent: Agent, game: Game, state: _Games, rows: NDArray[np.intp], device: str) -> None:
    """Put an agent's choices among the moves of these games, where the kernel will find them."""
    positions = Positions(game, state.stones[rows], state.ply[rows], state.last_move[rows])
    streams = split(state.streams[rows], positions.ply.astype(np.uint64))
    if agent._runs_user_code:
        with uncounted():  # it may play games of its own
            squares = _checked(agent, positions, agent._squares(positions, streams, device))
    else:
        squares = np.asarray(agent._squares(positions, streams, device))
    state.moves[rows, positions.ply] = squares


def _checked(agent: Agent, positions: Positions, choices: ArrayLike) -> NDArray:
    """Return the choices of a user's agent, if the kernel can safely play them."""
    game = positions.game
    squares = np.asarray(choices)
    if squares.shape != (len(positions),) or squares.dtype.kind not in "iu":
        raise ValueError(
            f"choose must return {len(positions)} whole numbers, a square for each position, "
            f"not {squares.dtype} of shape {squares.shape}"
        )
    if (is_outside := (squares < 0) | (squares >= game.squares)).any():
        raise ValueError(f"it chose {squares[is_outside][0]}, which is not a square of {game}")
    is_legal = rules.legal(game.geometry, positions.stones)[np.arange(len(squares)), squares]
    if agent.illegal_moves != "forfeit" and not is_legal.all():
        row = int(is_legal.argmin())
        cause = positions[row].why_illegal(int(squares[row]))
        raise ValueError(f"its choice is illegal: {cause}. Choose among positions.legal")
    return squares


def _fill(
    cache: Cache,
    rows: slice,
    game: Game,
    agents: Sequence[Agent],
    policies: NDArray,
    device: str,
) -> None:
    """Have each agent score its new rows of the cache."""
    askers = cache.players[rows]
    order = rows.start + askers.argsort(kind="stable")
    positions = cache.positions(order)
    scores = _scores(positions, np.bincount(askers, minlength=len(agents)), agents, device)
    if not np.isfinite(scores).all():
        is_finite = np.isfinite(scores).all(axis=1)
        first_faulty_row = order[is_finite.argmin()]
        place = int(cache.players[first_faulty_row])
        raise AgentError(agents[place], "it must give a finite score for each square", place)
    games.tabulate(game.geometry, scores, policies, order, cache)


def _scores(
    positions: Positions, counts: NDArray[np.intp], agents: Sequence[Any], device: str
) -> NDArray[np.float32]:
    """Return (positions, squares). Each agent has the next `counts[i]` of the positions."""
    game = positions.game
    stops = counts.cumsum().tolist()
    scores = np.empty((len(positions), game.squares), np.float32)
    stacked = {}  # by place, the networks that share one call on a GPU
    begun = []  # the other agents, all started before any is waited for
    for place in np.flatnonzero(counts).tolist():
        agent = agents[place]
        rows = slice(stops[place] - counts[place], stops[place])
        if network := agent._stackable(device):
            stacked[place] = network
            continue
        with AgentError.blaming(agent, place):
            begun.append((place, rows, agent._begin_scores(positions[rows], device)))
    if stacked:
        is_stacked = np.zeros(len(counts), bool)
        is_stacked[list(stacked)] = True
        are_all_stacked = counts[is_stacked].sum() == len(scores)
        chosen = slice(None) if are_all_stacked else is_stacked.repeat(counts)  # to spare a copy
        networks = list(stacked.values())
        scores[chosen] = networks[0].scores_of(networks, counts[is_stacked], positions[chosen])
    for place, rows, finish in begun:
        with AgentError.blaming(agents[place], place):
            given = np.asarray(finish())
            if given.shape != (counts[place], game.rows, game.columns):
                raise ValueError(f"its scores have the shape {given.shape}")
            scores[rows] = given.reshape(len(given), -1)
    return scores


def _policy(agent: Any) -> _Policy:
    if agent._compiled_kind() not in _SCORING:
        return _Policy(0, 0)  # it is never read
    temperature = games.PAPER_TEMPERATURE if agent.temperature is None else agent.temperature
    return _Policy(temperature, _ILLEGAL_SCORE[agent.illegal_moves])
