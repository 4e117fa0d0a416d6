"""Knowing an agent again, on a later day or another machine.

A fingerprint says what an agent is. But a user's code can read what no fingerprint shows, such as a
global opening book. So its answers in some games are kept too, and compared within rounding.
"""

import base64
import json
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ibcore._core import seeds
from ibcore._core.runner import uncounted
from ibcore.agents._contract import rounding
from ibcore.agents._contract.agent import Agent
from ibcore.agents._contract.loop import play
from ibcore.agents._contract.scoring import ScoringAgent
from ibcore.agents._contract.stock import StockAgent
from ibcore.agents._players.builtin import RandomAgent
from ibcore.agents._players.search import SearchAgent
from ibcore.mnk import Positions
from ibcore.mnk._turns import turns

_SEATINGS = [[0, 0]] + [[0, 1], [1, 0]] * 8  # against itself, and then against random play
_POSITIONS = 96


@dataclass(frozen=True, eq=False)
class Identity:
    """What a store or a study keeps of an agent, in order to know it again.

    `Identity.of` makes one. Stores and studies of format version 1 kept only a fingerprint, which
    is `Identity(fingerprint)`.

    Example:
        >>> from ibcore import agents
        >>> text = agents.Identity.of(agents.MCTSAgent(100)).dumps()
        >>> kept = agents.Identity.loads(text)
        >>> kept.fits(agents.MCTSAgent(100)), kept.fits(agents.MCTSAgent(200))
        (True, False)
    """

    fingerprint: str
    """The agent's own `fingerprint`."""
    policy: dict[str, Any] = field(default_factory=dict)
    """The arguments of `with_policy` that it played with."""
    boards: bytes = b""
    """For a user's code: int8 (positions, rows, columns)."""
    answers: bytes = b""
    """Its float32 scores of their empty squares or, under search, its policy and value."""
    last_moves: bytes = b""
    """Those of the boards, as int16."""

    @classmethod
    def of(cls, agent: Agent) -> Self:
        """Describe an agent as it is now.

        Args:
            agent: Any agent. If a user's code gives its scores, it plays a few games for this.
        """
        if not isinstance(agent, ScoringAgent | SearchAgent):
            return cls(_fingerprint(agent))
        policy = {"temperature": agent.temperature, "illegal_moves": agent.illegal_moves}
        if not agent._runs_user_code:
            return cls(_fingerprint(agent), policy)
        positions = _positions_met(agent.network if isinstance(agent, SearchAgent) else agent)
        return cls(
            fingerprint=_fingerprint(agent),
            policy=policy,
            boards=positions.boards.tobytes(),
            answers=_answers(agent, positions).tobytes(),
            last_moves=positions.last_move.astype("<i2").tobytes(),
        )

    def fits(self, agent: Agent) -> bool:
        """Say whether this is that agent: the same fingerprint, and answers within rounding.

        Args:
            agent: The agent to compare with.
        """
        if not self.answers:
            is_stock = agent._compiled_kind() is not None
            known_as = agent._format_1_fingerprint() if is_stock else _fingerprint(agent)
            return self.fingerprint == known_as
        if self.fingerprint != _fingerprint(agent):
            return False
        kept = np.frombuffer(self.answers, "<f4")
        now = self._answers_now(agent)
        return bool(rounding.are_close(kept, now, rounding.usual_size(kept)).all())

    def rounds_alike(self, agent: Agent) -> bool:
        """Say whether an agent gives the kept answers to the last bit.

        Args:
            agent: An agent that `fits`.
        """
        return not self.answers or self._answers_now(agent).tobytes() == self.answers

    def dumps(self) -> str:
        """Return it as JSON."""
        arrays = {"boards": self.boards, "answers": self.answers, "last_moves": self.last_moves}
        texts = {name: base64.b64encode(array).decode() for name, array in arrays.items()}
        return json.dumps({"fingerprint": self.fingerprint, "policy": self.policy, **texts})

    @classmethod
    def loads(cls, text: str) -> Self:
        """Read an identity back.

        Args:
            text: What `dumps` returned.
        """
        record = json.loads(text)
        arrays = [base64.b64decode(record[name]) for name in ("boards", "answers", "last_moves")]
        return cls(record["fingerprint"], record["policy"], *arrays)

    def _answers_now(self, agent: Agent) -> NDArray[np.float32]:
        assert isinstance(agent, ScoringAgent | SearchAgent)
        game = agent.game
        boards = np.frombuffer(self.boards, np.int8).reshape(-1, game.rows, game.columns)
        return _answers(
            agent, game.positions(boards, last_moves=np.frombuffer(self.last_moves, "<i2"))
        )


def _fingerprint(agent: Agent) -> str:
    """A subclass with a `choose` of its own may have inherited the fingerprint of one of ours."""
    fingerprint = agent.fingerprint
    if not isinstance(fingerprint, str):
        raise TypeError(f"its fingerprint must be a text, as from a @property, not {fingerprint!r}")
    if isinstance(agent, StockAgent) and agent._has_own_choose:
        return seeds.digest(fingerprint, type(agent).__qualname__)
    return fingerprint


def _positions_met(agent: ScoringAgent) -> Positions:
    """Return the earliest distinct positions of a few of its games, where a book would be."""
    game = agent.game
    starts = game.position()[np.zeros(len(_SEATINGS), int)]
    with uncounted():
        records = play(starts, [agent, RandomAgent()], _SEATINGS, np.arange(len(_SEATINGS)))
    positions = turns(game, records.moves).positions
    _, earliest = np.unique(positions.stones.reshape(len(positions), -1), axis=0, return_index=True)
    kept = positions[np.sort(earliest)[:_POSITIONS]]
    return game.positions(kept.boards, last_moves=kept.last_move)


def _answers(agent: ScoringAgent | SearchAgent, positions: Positions) -> NDArray[np.float32]:
    if isinstance(agent, SearchAgent):
        return np.concatenate(agent.network.evaluate(positions, threads=1), axis=None, dtype="<f4")
    return np.asarray(agent.scores(positions, threads=1), "<f4")[positions.boards == 0]
