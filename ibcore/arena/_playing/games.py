"""The one place that tells an m,n,k game from a user's own."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np

from ibcore.agents import Agent
from ibcore.arena._playing import board_openings, custom
from ibcore.arena._playing.boards import BoardReferee
from ibcore.arena._playing.custom import CustomGame, CustomReferee
from ibcore.arena._playing.openings import Openings, OpeningSeeds, OpeningsLike
from ibcore.arena._playing.referee import Referee
from ibcore.arena._statistics.ratings import MAX_AGENTS
from ibcore.mnk import Game

AnyGame = Game | CustomGame
Pool = Mapping[str, Any]
"""Players by name: agents for an m,n,k game, and anything for a `CustomGame`."""

_CUSTOM = "custom:"  # starts the stored name of a user's game


class Tournament(NamedTuple):
    """The settings that all the games of one tournament share."""

    game: AnyGame
    openings: Openings
    seed: int
    device: str

    def referee(self) -> Referee:
        """Return what runs its games."""
        if isinstance(self.game, CustomGame):
            return CustomReferee(self.game, self.openings, self.seed)
        return BoardReferee(self.game, self.openings, self.seed)

    @property
    def move_type(self) -> np.dtype:
        """How a move, or the length of a game, is stored."""
        if isinstance(self.game, CustomGame):
            return np.dtype("<u4")
        return np.dtype("<u1" if self.game.squares < 256 else "<u2")

    def as_row(self) -> tuple[str, str, str, str]:
        """Return the settings as they are stored. All cards count as one device."""
        if isinstance(self.game, CustomGame):
            game = _CUSTOM + self.game.name
            openings = json.dumps(self.openings.book or bool(self.openings))
        else:
            game = str(self.game)
            openings = json.dumps(self.openings.book or self.openings.plies)
        return game, openings, str(self.seed), self.device.partition(":")[0]

    @classmethod
    def from_row(cls, game: str, openings: str, seed: str, device: str) -> Self:
        """Read what `as_row` made."""
        given = json.loads(openings)
        book = tuple(map(tuple, given)) if isinstance(given, list) else ()
        if game.startswith(_CUSTOM):
            own_game = CustomGame(game.removeprefix(_CUSTOM), _not_stored)
            return cls(
                own_game, OpeningSeeds(book=book, are_fresh=given is True), int(seed), device
            )
        return cls(Game.parse(game), Openings(0 if book else given, book), int(seed), device)


def _not_stored(*arguments: object) -> NoReturn:
    raise ValueError("a store keeps only a game's name: make the CustomGame with its function")


def checked_openings(game: AnyGame, openings: OpeningsLike | Openings) -> Openings:
    """Return what a user's `openings=` means."""
    if isinstance(game, CustomGame):
        return custom.checked_openings(openings)
    return board_openings.checked_openings(game, openings)


def check_pool(game: AnyGame, agents: Pool, fewest: int = 2) -> None:
    """Raise unless `agents` maps names to players of the game."""
    if not isinstance(game, AnyGame):
        raise TypeError(
            f"game must be an mnk.Game(columns, rows, k) or an arena.CustomGame, not {game!r}"
        )
    if not isinstance(agents, Mapping) or not all(isinstance(name, str) for name in agents):
        raise TypeError('agents must map names to agents, as in {"base": base, "mutant": mutant}')
    if not fewest <= len(agents) <= MAX_AGENTS:
        raise ValueError(
            f"agents must hold from {fewest} to {MAX_AGENTS:,} agents, not {len(agents):,}"
        )
    if isinstance(game, CustomGame):
        return
    for name, agent in agents.items():
        if not isinstance(agent, Agent):
            raise TypeError(f"agents[{name!r}] must be an agent, not {agent!r}")
        if agent.game not in (None, game):
            raise ValueError(f"agents[{name!r}] plays {agent.game}, not {game}: leave it out")


def check_two(game: AnyGame, agents: Pool) -> None:
    """Raise unless `agents` is a pool of two."""
    check_pool(game, agents)
    if len(agents) != 2:
        raise ValueError(f"agents must hold two agents, not {len(agents)}")


def require_board(game: AnyGame) -> Game:
    """Return `game`, if ibcore can look inside it."""
    if isinstance(game, CustomGame):
        raise TypeError(f"{game} is a game of your own, and only m,n,k games can be looked into")
    return game
