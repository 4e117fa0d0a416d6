"""Knows the players of a `CustomGame` again: by what they hold, and by replaying some games."""

import io
import itertools
import pickle
import types
from collections.abc import Mapping
from typing import Any

import numpy as np

from ibcore._core import seeds
from ibcore._core.runner import uncounted
from ibcore.arena._playing.blocks import Blocks, pairing_streams
from ibcore.arena._playing.custom import CustomGame
from ibcore.arena._playing.games import Pool
from ibcore.arena._playing.referee import Referee
from ibcore.arena._store.ledger import Ledger
from ibcore.arena._store.schema import Entrant

_GAMES = 16  # that are replayed for each player


class _Describer(pickle.Pickler):
    """Pickles an object to hash it. Functions give their code, and nothing gives its address."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self._functions: set[types.FunctionType] = set()

    def persistent_id(self, thing: Any) -> object:
        if isinstance(thing, type | types.ModuleType):
            return thing.__name__
        if isinstance(thing, types.CodeType):
            return thing.co_code, thing.co_names, thing.co_consts
        if isinstance(thing, types.FunctionType):
            if thing in self._functions:
                return thing.__name__
            self._functions.add(thing)
            captured = [cell.cell_contents for cell in thing.__closure__ or ()]
            return thing.__code__, thing.__defaults__, thing.__kwdefaults__, captured
        if isinstance(thing, set | frozenset):
            return sorted(map(repr, thing))
        if hasattr(thing, "detach") and hasattr(thing, "numpy"):  # a torch tensor
            return seeds.digest(thing.detach().cpu().double().numpy())
        return None


def fingerprints(game: CustomGame, pool: Pool) -> dict[str, str]:
    """Return a hash of each player together with the game's function, by name."""
    rules = _described(game.play, f"the function of the game {game.name!r}")
    return {
        name: seeds.digest(rules, _described(player, f"the player {name!r}"))
        for name, player in pool.items()
    }


def _described(thing: Any, title: str) -> str:
    if isinstance(own := getattr(thing, "fingerprint", None), str):
        return own
    file = io.BytesIO()
    try:
        _Describer(file).dump(thing)
    except (TypeError, ValueError, RuntimeError, pickle.PicklingError) as error:
        raise ValueError(
            f"a store cannot tell what {title} is ({error}): give it a text as its attribute "
            "`fingerprint`, or use no store"
        ) from None
    return seeds.digest(np.frombuffer(file.getbuffer(), np.uint8))


def changed(
    ledger: Ledger, referee: Referee, pool: Pool, entrants: Mapping[str, Entrant]
) -> list[str]:
    """Replay stored games of each entrant. Return both players of those that now go otherwise."""
    checked: set[str] = set()
    failed: set[str] = set()
    for names in itertools.combinations(sorted(entrants), 2):
        if checked.issuperset(names):
            continue
        seats = np.array([[0, 1]])
        streams = pairing_streams(names, seats, referee.seed)
        wanted = Blocks(np.array([0]), np.array([0]), np.array([_GAMES]), seats, streams)
        table = referee.table({name: pool[name] for name in names}, "cpu", keeps_moves=False)
        for stored in ledger.read([entrants[name] for name in names], wanted):
            with uncounted():
                now = table(stored.blocks)
            if now.fault:
                raise now.fault
            checked.update(names)
            if (now.winners != stored.winners).any() or (now.keys != stored.keys).any():
                failed.update(names)
    return sorted(failed)
