"""One game with its agents' scores: the record behind every explanation of a move."""

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore.agents import Agent, AgentError, ScoringAgent, SearchAgent
from ibcore.arena._playing.blocks import MAX_GAMES, Blocks, pairing_streams
from ibcore.arena._playing.boards import BoardReferee
from ibcore.arena._playing.games import check_two, checked_openings, require_board
from ibcore.arena._playing.openings import OpeningsLike
from ibcore.mnk import Game, Positions, as_positions, solve
from ibcore.mnk._prover import nodes_worth
from ibcore.mnk._turns import turns

if TYPE_CHECKING:
    from ibcore.explain import Ladder

EMPTY = -1
_MASKED = -1e30  # a score below this stands for minus infinity
_MILLISECONDS_A_GAME = 600  # the solver's default budget, which few of the positions use up


class Blunder(NamedTuple):
    """A move that is proved to make its position worse, as `Replay.blunders` returns it.

    Values are for the mover: +1 is a win, 0 a draw and -1 a loss.

    Example:
        >>> from ibcore import arena, mnk
        >>> moves = ["B2", "B1", "A1", "C3", "A3", "A2", "C1"]
        >>> played = arena.Replay.of(mnk.Game(3, 3, 3), {"X": None, "O": None}, moves)
        >>> played.blunders()  # answering the centre with an edge turns a draw into a loss
        [Blunder(ply=1, before=0, after=-1)]
    """

    ply: int
    """How many moves came before it."""
    before: int
    """The least that the mover could have forced."""
    after: int
    """The most that the mover can force now."""


@dataclass(frozen=True, eq=False, repr=False)
class Replay:
    """A game's moves, with the scores that the mover gave to every square before each.

    `replay` plays a new game, `Store.replay` fetches a stored one, and `Replay.of` takes any list
    of moves. `ibcore_web.Viewer` shows one in a browser. A ply is one move by one player, counted
    from 0.

    Example:
        >>> from ibcore import arena, mnk
        >>> moves = ["B2", "B1", "A1", "C3", "A3", "A2", "C1"]
        >>> played = arena.Replay.of(mnk.Game(3, 3, 3), {"X": None, "O": None}, moves)
        >>> played
        <X v O at 3,3,3: X won after 7 moves>
        >>> print(played.boards[-1])  # the seat that holds each square, or -1
        [[ 0  1  0]
         [ 1  0 -1]
         [ 0 -1  1]]
    """

    game: Game
    """The board and the rules."""
    names: tuple[str, str]
    """By seat: the first moves on the even plies."""
    moves: tuple[int, ...]
    """The squares that were played, by number."""
    opening: int
    """How many of the moves were given, not chosen."""
    scores: NDArray[np.float32]
    """(plies, rows, columns). NaN is where the mover gave none, or illegal under gravity.

    A searching agent's scores are the mean values of the squares that it visited.
    """
    agents: tuple[Agent | None, Agent | None] = (None, None)
    """By seat, for explanations that need more than the scores. None is a person, or unscored."""
    source: str = ""
    """Which game of which tournament it is, in words."""
    visits: NDArray[np.int32] | None = None
    """(plies, rows, columns), if either player is a `SearchAgent`; 0 at the other plies."""

    @classmethod
    def of(
        cls,
        game: Game,
        players: Mapping[str, Agent | None],
        moves: Sequence[int | str],
        *,
        opening: int = 0,
        scored: Collection[int] | None = None,
    ) -> Self:
        """Score any game, finished or not.

        Args:
            game: The game.
            players: Two agents by name, in the order of their seats. None is a person, or unscored.
            moves: The squares, by number or name.
            opening: How many of the moves were given, not chosen.
            scored: The plies to score. By default all after the opening.

        Returns:
            The game as a `Replay`, with the scores of the agents that give any.
        """
        if len(players) != 2:
            raise ValueError(f"players must name two players, not {len(players)}")
        squares = game.squares_of(moves)
        game.position(squares, illegal_moves="forfeit")
        opening = checks.integer("opening", opening, 0, len(squares))
        before = turns(game, squares[None].astype(np.int16)).positions
        scores = np.full((len(squares), game.rows, game.columns), np.nan, np.float32)
        visits = np.zeros(scores.shape, np.int32)
        for seat, (name, agent) in enumerate(players.items()):
            plies = [ply for ply in range(opening, len(squares)) if ply % 2 == seat]
            plies = [ply for ply in plies if scored is None or ply in scored]
            with AgentError.blaming(f"the agent {name!r}"):
                if plies and isinstance(agent, ScoringAgent):
                    scores[plies] = agent.scores(before[plies], threads=1)
                elif plies and isinstance(agent, SearchAgent):
                    visits[plies], scores[plies], _ = agent.search(before[plies], threads=1)
        scores[scores < _MASKED] = np.nan
        if game.gravity:
            scores[~before.legal] = np.nan
        first, second = players
        return cls(
            game=game,
            names=(first, second),
            moves=tuple(squares.tolist()),
            opening=opening,
            scores=checks.frozen(scores),
            agents=(players[first], players[second]),
            visits=checks.frozen(visits) if visits.any() else None,
        )

    @functools.cached_property
    def positions(self) -> Positions:
        """The position before each ply, and then the last."""
        before = turns(self.game, np.array([self.moves], np.int16)).positions
        return as_positions([before, self.game.position(self.moves, illegal_moves="forfeit")])

    @functools.cached_property
    def boards(self) -> NDArray[np.int8]:
        """(plies + 1, rows, columns): the seat that holds each square before each ply, or -1."""
        stones = self.positions.boards
        movers = self.positions.ply[:, None, None] % 2
        seats = np.where(stones == 1, movers, 1 - movers)
        return checks.frozen(np.where(stones == 0, EMPTY, seats).astype(np.int8))

    @property
    def lost_turns(self) -> list[int]:
        """The plies whose move was illegal, and so put no stone down."""
        stones = np.count_nonzero(self.boards != EMPTY, axis=(1, 2))
        return np.flatnonzero(np.diff(stones) == 0).tolist()

    @property
    def line(self) -> list[int]:
        """The squares of the winning lines, if there are any."""
        return np.flatnonzero(self.positions[-1].winning_line).tolist()

    @property
    def winner(self) -> str | None:
        """The winner's name, or None."""
        return self.names[(len(self.moves) - 1) % 2] if self.line else None

    @property
    def finished(self) -> bool:
        """Whether the game is won or drawn."""
        return bool(self.positions[-1].finished[0])

    def score_range_of(self, name: str) -> tuple[float, float]:
        """Return the lowest and highest of a player's scores for legal moves, to scale a chart.

        Args:
            name: One of `names`.
        """
        plies = self.decisions(name)
        legal = self.scores[plies][self.boards[plies] == EMPTY]
        legal = legal[np.isfinite(legal)]
        if not len(legal):
            return -1.0, 1.0
        low, high = float(legal.min()), float(legal.max())
        if low < high:
            return low, high
        padding = max(abs(low), 1)  # all scores are equal, and an axis needs some length
        return low - padding, high + padding

    def decisions(self, name: str) -> list[int]:
        """Return the plies at which this player scored the squares.

        Args:
            name: One of `names`.
        """
        seat = self.names.index(checks.one_of("agent", name, self.names))
        is_scored = np.count_nonzero(np.isfinite(self.scores), axis=(1, 2))
        return [ply for ply in range(seat, len(self.moves), 2) if is_scored[ply]]

    def groups(self, ply: int, max_groups: int = 8) -> tuple[NDArray[np.intp], "Ladder"]:
        """Return the squares that were open at a decision, and the abstractions of their scores.

        Args:
            ply: One of a player's `decisions`.
            max_groups: The most groups that an abstraction may have.
        """
        from ibcore import explain

        scores = self.scores[checks.integer("ply", ply, 0, len(self.moves) - 1)].ravel()
        squares = np.flatnonzero(self.positions[ply].legal.ravel() & np.isfinite(scores))
        if not len(squares):
            raise ValueError(f"ply {ply} has no scores: choose one of decisions(name)")
        return squares, explain.abstractions(scores[squares], max_groups=max_groups, threads=1)

    def blunders(self, nodes: int | None = None) -> list[Blunder]:
        """Return the chosen moves that are proved to give up a win or a draw.

        Args:
            nodes: The solver's budget for each position. The default takes under a second a game.
        """
        positions = self.positions[self.opening :]
        if nodes is None:
            nodes = nodes_worth(self.game, _MILLISECONDS_A_GAME / len(positions))
        is_open = ~positions.finished
        found = solve(positions[is_open], nodes=nodes)
        low = positions.winner.copy()
        high = low.copy()
        low[is_open] = found.low
        high[is_open] = found.high
        blunders = []
        for at in reversed(range(len(positions) - 1)):
            # A position is worth at least what the move that was played in it achieved.
            if self.opening + at not in self.lost_turns:
                low[at] = max(low[at], -high[at + 1])
            if low[at] > -low[at + 1]:
                blunders.append(Blunder(self.opening + at, int(low[at]), -int(low[at + 1])))
        return blunders[::-1]

    def __repr__(self) -> str:
        if self.line:
            ending = f"{self.winner} won"
        elif self.finished:
            ending = "drawn"
        else:
            ending = "unfinished"
        return f"<{' v '.join(self.names)} at {self.game}: {ending} after {len(self.moves)} moves>"


def replay(
    game: Game,
    agents: Mapping[str, Agent],
    *,
    number: int | None = None,
    openings: OpeningsLike = "random",
    seed: int = 0,
) -> Replay:
    """Play one game between two agents, and keep the scores that they gave to every move.

    It is the very game that the two would play in any tournament with these `openings` and this
    `seed`, so a tournament's games can be looked at without having been stored.

    Args:
        game: An `mnk.Game`.
        agents: Two agents, by name.
        number: Which of their games it is, from 0. By default it is the first in which the first
            of `agents` moves first.
        openings: Where games start, as in `Options`.
        seed: The tournament's seed.

    Returns:
        A `Replay`, which `ibcore_web.Viewer` can show.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> pool = {"solver": agents.SolverAgent(), "random": agents.RandomAgent()}
        >>> played = arena.replay(mnk.Game(3, 3, 3), pool, openings=None)
        >>> played.names, played.winner
        (('solver', 'random'), 'solver')
        >>> played.scores.shape == (len(played.moves), 3, 3)
        True
    """
    check_two(require_board(game), agents)
    referee = BoardReferee(game, checked_openings(game, openings), seed)
    names = list(agents)
    number = checked_number(names, number)
    moves = referee.table(agents, "cpu", keeps_moves=True)(_one_game(names, seed, number)).moves
    assert moves is not None
    seated = {name: agents[name] for name in sorted(names, reverse=number % 2 == 1)}
    scored = Replay.of(game, seated, moves.tolist(), opening=opening_length(referee, names, number))
    settings = f"{game} from {referee.openings}, seed {seed}"
    return replace(scored, source=f"Game {number:,} of any tournament of {settings}")


def checked_number(names: Sequence[str], number: int | None) -> int:
    """Return a game's number: by default the first in which the first agent has the first seat."""
    first, second = names
    if number is None:
        return 1 if first > second else 0  # the name that sorts first starts the even games
    return checks.integer("number", number, 0, MAX_GAMES)


def opening_length(referee: BoardReferee, names: list[str], number: int) -> int:
    """Return how many moves of a pairing's game belong to its opening."""
    stream = _one_game(names, referee.seed, number).stream
    starts, _ = referee.deal(stream, np.array([number // 2], np.uint64))
    return int(starts.ply[0])


def _one_game(names: list[str], seed: int, number: int) -> Blocks:
    agents = np.array([[0, 1] if names[0] <= names[1] else [1, 0]])
    start = np.array([number])
    return Blocks(np.array([0]), start, start + 1, agents, pairing_streams(names, agents, seed))
