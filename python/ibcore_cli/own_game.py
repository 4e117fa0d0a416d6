"""Turns `--game package.module:name` and the players named beside it into a user's objects."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ibcore_cli import pool

if TYPE_CHECKING:
    from ibcore.arena import CustomGame


def is_named_by(text: str) -> bool:
    """Say whether `--game` names a game of the user's."""
    return ":" in text


def load(text: str, specifications: Sequence[str]) -> tuple["CustomGame", dict[str, Any]]:
    """Return the game, and its players by name."""
    from ibcore.arena import CustomGame

    game = pool.resolve(text)
    if not isinstance(game, CustomGame):
        raise ValueError(f"--game must name an arena.CustomGame, but {text} is {game!r}")
    players = {}
    for name, (maker, path) in pool.named_sources(specifications).items():
        if not pool.is_users(maker):
            raise ValueError(
                f"{name} cannot play {game}: name each player as package.module:name, or as "
                "package.module:factory=GLOB for one from each file"
            )
        players[name] = pool.resolve(maker) if path is None else pool.resolve(maker)(path)
    return game, players
