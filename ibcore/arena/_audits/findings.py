"""What an audit found."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore.agents import Agent
from ibcore.arena._audits.differences import Difference, Disputed, explained
from ibcore.arena._audits.judging import LINES, NOT_ASKED, Verdicts
from ibcore.arena._statistics.shares import clustered_share
from ibcore.mnk import Game, Positions

if TYPE_CHECKING:
    import pandas as pd

MISTAKES = "missed_wins", "missed_blocks", "blunders"
PHASES = "early", "middle", "late"
_MOST_DIFFERENCES = 100


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """Some agents' mistakes on a suite of positions, as `audit` returns them.

    A blunder is a move that the solver proves to give up a win or a draw. A missed win fails to
    complete a line, and a missed block fails to stop the opponent's.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> pool = {"solver": agents.SolverAgent(), "random": agents.RandomAgent()}
        >>> found = arena.audit(mnk.Game(3, 3, 3), pool, positions=200)
        >>> found.to_frame()[["missed_wins", "missed_blocks", "blunders"]].round(2).reset_index()
             name  missed_wins  missed_blocks  blunders
        0  solver         0.00           0.00      0.00
        1  random         0.78           0.79      0.66
        >>> found.disputes(right="random", wrong="solver")
        0
    """

    names: list[str]
    """The agents that were audited."""
    positions: Positions
    """The suite: the positions in which they were asked to move."""
    choices: NDArray[np.int16]
    """(positions, agents): the square that each chose, or -1 where it was not asked."""
    nodes: int | None
    """The solver's budget for each position and move."""
    _agents: Mapping[str, Agent]
    _moves: NDArray[np.int16]  # (games, squares)
    _games: NDArray[np.intp]  # the game that each position comes from
    _verdicts: Verdicts
    _agreement: NDArray[np.float64]  # (positions, agents)

    @property
    def game(self) -> Game:
        """The game."""
        return self.positions.game

    @property
    def phases(self) -> dict[str, range]:
        """The plies of each phase. They cut the suite into thirds, as nearly as they can."""
        plies = self.positions.ply
        thirds = np.quantile(plies, [1 / 3, 2 / 3], method="lower") + 1
        edges = [int(edge) for edge in (plies.min(), *thirds, plies.max() + 1)]
        spans = zip(PHASES, map(range, edges, edges[1:]), strict=True)
        return {phase: span for phase, span in spans if span}

    def to_frame(self, by: str | None = None) -> "pd.DataFrame":
        """Return each agent's rates of mistakes.

        Args:
            by: "phase" or "direction", to split each agent's row. The direction is that of the
                line which the mover could complete or, failing that, had to block.

        Returns:
            By name, `missed_wins`, `missed_blocks` and `blunders`: each a share of the positions
            where that mistake was possible. `agreement` is how often a best move scores above a
            blunder. Each has a 95% interval, as `blunders_low` and `blunders_high`, and its number
            of positions, as `blunders_chances`. `unproved` is the share that could not be judged.
        """
        import pandas as pd

        parts = self._parts(by)
        rows = [
            self._row(place, part) for place in range(len(self.names)) for part in parts.values()
        ]
        index = pd.MultiIndex.from_product([self.names, list(parts)], names=["name", by])
        return pd.DataFrame(rows, index if by else index.get_level_values(0))

    def decisions(self) -> "pd.DataFrame":
        """Return a row for each choice, with the `moves` before it and its mistakes (1, 0, NaN)."""
        import pandas as pd

        rows, places = np.nonzero(self.choices != NOT_ASKED)
        name_of = self.game.square_name
        histories = [
            " ".join(map(name_of, self._before(row))) for row in range(len(self.positions))
        ]
        columns = {
            "name": np.array(self.names, object)[places],
            "moves": np.array(histories, object)[rows],
            "choice": [name_of(square) for square in self.choices[rows, places].tolist()],
            "value": self._verdicts.value[rows],
            "direction": np.array(LINES)[self._verdicts.direction[rows]],
        }
        made = {kind: getattr(self._verdicts, kind)[rows, places] for kind in MISTAKES}
        return pd.DataFrame(columns | made)

    def disputes(self, right: str, wrong: str) -> int:
        """Return in how many positions one agent plays a best move and the other a blunder.

        Args:
            right: The name of the agent whose moves are proved best.
            wrong: The name of the agent whose moves are proved blunders.
        """
        return len(self._disputed(right, wrong))

    def differences(self, right: str, wrong: str, count: int = 6) -> list[Difference]:
        """Return short and varied positions where one agent keeps the value and the other does not.

        Args:
            right: The name of the agent whose moves are proved best.
            wrong: The name of the agent whose moves are proved blunders.
            count: The most to return.
        """
        rows = self._disputed(right, wrong).tolist()
        good = self.names.index(right)
        bad = self.names.index(wrong)
        disputes = [
            Disputed(
                moves=self._before(row),
                choices=(int(self.choices[row, good]), int(self.choices[row, bad])),
                value=int(self._verdicts.value[row]),
                mistake=next(
                    kind for kind in MISTAKES if getattr(self._verdicts, kind)[row, bad] == 1
                ),
                direction=LINES[self._verdicts.direction[row]],
                game_number=int(self._games[row]),
            )
            for row in rows
        ]
        pair = {name: self._agents[name] for name in (right, wrong)}
        count = checks.integer("count", count, 1, _MOST_DIFFERENCES)
        return explained(self.game, pair, disputes, count, self.nodes)

    def describe(self) -> str:
        """Say what was audited."""
        kind = "common positions" if self._agents else "of their own moves"
        games = len(np.unique(self._games))
        return f"{len(self.positions):,} {kind} from {games:,} games of {self.game}"

    def __repr__(self) -> str:
        table = self.to_frame()[[*MISTAKES, "agreement", "unproved"]]
        return f"<Audit of {self.describe()}>\n{table.to_string(float_format='{:.1%}'.format)}"

    def _disputed(self, right: str, wrong: str) -> NDArray[np.intp]:
        if not self._agents:
            raise ValueError("agents differ on common positions: give them to audit(store, agents)")
        good = self.names.index(checks.one_of("right", right, self.names))
        bad = self.names.index(checks.one_of("wrong", wrong, self.names))
        blunders = self._verdicts.blunders
        return np.flatnonzero((blunders[:, good] == 0) & (blunders[:, bad] == 1))

    def _before(self, row: int) -> tuple[int, ...]:
        return tuple(self._moves[self._games[row], : self.positions.ply[row]].tolist())

    def _parts(self, by: str | None) -> dict[str, NDArray[np.bool_]]:
        if by is None:
            return {"all": np.ones(len(self.positions), bool)}
        if checks.one_of("by", by, ["phase", "direction"]) == "phase":
            return {phase: np.isin(self.positions.ply, span) for phase, span in self.phases.items()}
        directions = self._verdicts.direction
        return {LINES[place]: directions == place for place in np.unique(directions)}

    def _row(self, place: int, part: NDArray[np.bool_]) -> dict[str, Any]:
        measures = {kind: getattr(self._verdicts, kind) for kind in MISTAKES}
        measures |= {"agreement": self._agreement, "unproved": self._verdicts.unproved}
        shares = {
            kind: clustered_share(values[part, place], self._games[part])
            for kind, values in measures.items()
        }
        row: dict[str, Any] = {kind: share.mean for kind, share in shares.items()}
        row["positions"] = shares.pop("unproved").chances
        for kind, share in shares.items():
            row[f"{kind}_low"] = share.low
            row[f"{kind}_high"] = share.high
            row[f"{kind}_chances"] = share.chances
        return row
