"""The positions that tell two agents apart, each with the play that shows who is right."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ibcore.agents import Agent
from ibcore.arena._replays.replay import Replay
from ibcore.mnk import Game
from ibcore.mnk._prover import DRAW, LOSS, WIN
from ibcore.mnk._solve import best_play

_CANDIDATES_A_PLACE = 3  # played out for each position shown, to find those that end soon
_MORE_NODES = 100  # times the audit's budget, so that a line seldom fails to be proved again


class Disputed(NamedTuple):
    """A position in which the first of two choices is proved best, and the second a blunder."""

    moves: tuple[int, ...]
    choices: tuple[int, int]
    value: int
    mistake: str
    direction: str
    game_number: int

    @property
    def kind(self) -> tuple[str, str, int]:
        """What a varied choice of positions should not repeat."""
        return self.mistake, self.direction, self.value


@dataclass(frozen=True)
class Difference:
    """A position where one agent is provably right and another wrong.

    `Audit.differences` returns them, and `ibcore_web.Comparison` shows them in a browser.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> pool = {"solver": agents.SolverAgent(), "random": agents.RandomAgent()}
        >>> found = arena.audit(mnk.Game(3, 3, 3), pool, positions=200)
        >>> (difference,) = found.differences("solver", "random", count=1)
        >>> difference.mistake, difference.values
        ('missed_blocks', (1, -1))
    """

    names: tuple[str, str]
    """The agent that is right, and the one that is wrong."""
    ply: int
    """How many moves lead to the position."""
    lines: tuple[Replay, Replay]
    """For each agent, the game with its choice at that ply and then best play to the end. Only
    that ply has scores."""
    values: tuple[int, int]
    """What each choice leads to for the mover: +1 a win, 0 a draw or -1 a loss."""
    mistake: str
    """"missed_wins", "missed_blocks" or, for any other, "blunders"."""
    direction: str
    """The direction of the line to complete or block, or "several" or "none"."""

    @property
    def length(self) -> int:
        """The number of moves in its two lines."""
        return sum(len(line.moves) for line in self.lines)


def explained(
    game: Game, pair: Mapping[str, Agent], disputes: list[Disputed], count: int, nodes: int | None
) -> list[Difference]:
    """Choose some of the disputes, and play them out."""
    earliest = sorted(disputes, key=lambda one: len(one.moves))
    found = {}
    for one in _varied(earliest)[: _CANDIDATES_A_PLACE * count]:
        if difference := _played_out(game, pair, one, nodes and _MORE_NODES * nodes):
            found[one] = difference
    shortest = sorted(found, key=lambda one: found[one].length)
    return [found[one] for one in _varied(shortest)[:count]]


def _varied(disputes: list[Disputed]) -> list[Disputed]:
    """Keep one from each game. Put the first of every kind before the second of any."""
    ranks = {}
    games = set()
    kinds = Counter[tuple]()
    mistakes = Counter[tuple]()
    for one in disputes:
        if one.game_number not in games:
            games.add(one.game_number)
            repeat = kinds[one.kind]
            ranks[one] = repeat, mistakes[one.mistake, repeat]
            kinds[one.kind] += 1
            mistakes[one.mistake, repeat] += 1
    return sorted(ranks, key=ranks.__getitem__)


def _played_out(
    game: Game, pair: Mapping[str, Agent], dispute: Disputed, nodes: int | None
) -> Difference | None:
    ply = len(dispute.moves)
    lines = []
    for (name, agent), choice in zip(pair.items(), dispute.choices, strict=True):
        moves = best_play(game, [*dispute.moves, choice], nodes)
        if moves is None:
            return None
        seats: list[tuple[str, Agent | None]] = [(name, agent), (f"{name}'s opponent", None)]
        players = dict(seats[::-1] if ply % 2 else seats)
        lines.append(Replay.of(game, players, moves, opening=ply, scored=[ply]))
    right, wrong = pair
    return Difference(
        names=(right, wrong),
        ply=ply,
        lines=(lines[0], lines[1]),
        values=(_result(lines[0], right), _result(lines[1], wrong)),
        mistake=dispute.mistake,
        direction=dispute.direction,
    )


def _result(line: Replay, name: str) -> int:
    return {name: WIN, None: DRAW}.get(line.winner, LOSS)
