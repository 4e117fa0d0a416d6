"""What ibcore's own agents share: they are immutable, and have a fast path in the loop."""

from abc import abstractmethod
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore.agents._contract import loop
from ibcore.agents._contract.agent import Agent
from ibcore.mnk import Positions, PositionsLike, as_positions

_SETTINGS = "game", "illegal_moves", "playouts", "temperature"


class StockAgent(Agent):
    """An agent whose `choose` is one turn of the game loop, unless a subclass has its own."""

    def __setattr__(self, name: str, value: object) -> None:
        is_ours = name in _SETTINGS or type(self).__module__.startswith("ibcore.")
        if is_ours and name in vars(self):
            raise AttributeError(f"an agent's {name} cannot be changed: make another agent")
        super().__setattr__(name, value)

    @property
    @abstractmethod
    def _kind(self) -> int:
        """How the game loop chooses its moves."""

    def choose(
        self, positions: PositionsLike, streams: ArrayLike, *, device: str = "cpu"
    ) -> NDArray[np.int16]:
        """Return the number of a square for each position.

        Args:
            positions: Unfinished positions, or an array of boards.
            streams: A seed, which may be any integer, for each position.
            device: Where a network runs: "cpu", "cuda", "cuda:N" or "auto".
        """
        batch = as_positions(positions, self.game)
        streams = np.asarray(streams)
        if streams.shape != (len(batch),) or streams.dtype.kind not in "iu":
            raise ValueError(f"streams must be {len(batch)} integers, one for each position")
        seats = np.zeros((len(batch), 2), np.int32)
        records = loop.play(
            batch, [cast(Agent, _AsShipped(self))], seats, streams, turns=1, device=device
        )
        return records.moves[np.arange(len(batch)), batch.ply]

    @property
    def _has_own_choose(self) -> bool:
        return getattr(self.choose, "__func__", None) is not StockAgent.choose

    def _compiled_kind(self) -> int | None:
        return None if self._has_own_choose else self._kind

    def _squares(self, positions: Positions, streams: NDArray, device: str) -> ArrayLike:
        if self._has_own_choose:
            return self.choose(positions, streams, device=device)
        return self._search(positions, streams, device)

    def _search(self, positions: Positions, streams: NDArray[np.uint64], device: str) -> ArrayLike:
        """Choose by compiled search. Only an agent that the loop has to ask has this."""
        raise NotImplementedError


class _AsShipped:
    """An agent without any `choose` of a subclass's, so that this can call ours."""

    def __init__(self, agent: StockAgent) -> None:
        self._agent = agent

    def __getattr__(self, name: str) -> Any:
        return getattr(self._agent, name)

    def __repr__(self) -> str:
        return repr(self._agent)

    def _compiled_kind(self) -> int:
        return self._agent._kind

    def _squares(self, positions: Positions, streams: NDArray, device: str) -> ArrayLike:
        return self._agent._search(positions, streams, device)
