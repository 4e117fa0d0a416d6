"""The page of the positions that tell two agents apart."""

from typing import Any

import numpy as np

from ibcore.arena import Audit, Difference
from ibcore_web import pages
from ibcore_web.viewer import COLOURS, record_of


class Comparison(pages.Page):
    """Positions where one agent is provably right and another wrong, with scores and proofs.

    Args:
        audit: An audit of both agents.
        right: The name of the agent whose moves are best.
        wrong: The name of the agent whose moves are blunders.
        count: The most positions to show.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> from ibcore_web import Comparison
        >>> pool = {"solver": agents.SolverAgent(), "random": agents.RandomAgent()}
        >>> page = Comparison(arena.audit(mnk.Game(3, 3, 3), pool), "solver", "random", count=3)
        >>> len(page.differences)
        3
    """

    def __init__(self, audit: Audit, right: str, wrong: str, count: int = 6) -> None:
        self.differences = audit.differences(right, wrong, count)
        self._source = f"From an audit of {audit.describe()}"
        self._names = right, wrong
        self._counts = audit.disputes(right, wrong), audit.disputes(wrong, right)

    def html(self) -> str:
        """Return the page."""
        data = {
            "names": self._names,
            "counts": self._counts,
            "differences": [_as_data(difference) for difference in self.differences],
        }
        title = " and ".join(self._names)
        return pages.render(title=title, source=self._source, module="comparison", data=data)


def _as_data(difference: Difference) -> dict[str, Any]:
    ply = difference.ply
    sides = []
    for name, line, value in zip(
        difference.names, difference.lines, difference.values, strict=True
    ):
        scores = np.where(line.positions[ply].legal[0], line.scores[ply], np.nan)
        record = record_of(line, COLOURS, explanations=())
        sides.append(
            {
                "name": name,
                "value": value,
                "record": record,
                "scores": pages.rounded(scores.ravel()),
            }
        )
    return {
        "ply": ply,
        "mistake": difference.mistake,
        "direction": difference.direction,
        "sides": sides,
    }
