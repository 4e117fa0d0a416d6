"""The tables of a tournament store, and their rows."""

import json
import struct
import zlib
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ibcore.arena._openings import Openings
from ibcore.io.sqlite import Format
from ibcore.mnk import Game
from ibcore_ext.common import tally
from ibcore_ext.mnk import rules

FORMAT = Format(
    "tournament store",
    application_id=int.from_bytes(b"ibTS"),
    version=2,
    schema="""
    CREATE TABLE tournaments (
        id INTEGER PRIMARY KEY, game TEXT, openings TEXT, seed TEXT, device TEXT, used INTEGER,
        UNIQUE (game, openings, seed, device)
    );
    CREATE TABLE entrants (
        id INTEGER PRIMARY KEY, tournament INTEGER REFERENCES tournaments, name TEXT,
        fingerprint TEXT, used INTEGER, identity TEXT,
        UNIQUE (tournament, name, fingerprint)
    );
    CREATE TABLE blocks (
        first INTEGER REFERENCES entrants, second INTEGER REFERENCES entrants,
        start INTEGER, stop INTEGER, winners BLOB, keys BLOB, lengths BLOB, moves BLOB,
        checksum INTEGER,
        PRIMARY KEY (first, second, stop)
    )
    """,
    migrations={
        1: """
        ALTER TABLE entrants ADD COLUMN identity TEXT;
        ALTER TABLE blocks ADD COLUMN checksum INTEGER
        """
    },
)


class Tournament(NamedTuple):
    """The settings that all the games of one tournament share."""

    game: Game
    openings: Openings
    seed: int
    device: str

    def as_row(self) -> tuple[str, str, str, str]:
        """Return the settings as they are stored. All cards count as one device."""
        openings = json.dumps(self.openings.book or self.openings.plies)
        return str(self.game), openings, str(self.seed), self.device.partition(":")[0]

    @classmethod
    def from_row(cls, game: str, openings: str, seed: str, device: str) -> Self:
        """Read what `as_row` made."""
        given = json.loads(openings)
        if isinstance(given, int):
            starts = Openings(plies=given)
        else:
            starts = Openings(book=tuple(map(tuple, given)))
        return cls(Game.parse(game), starts, int(seed), device)


class Entrant(NamedTuple):
    """An agent in one tournament. Its fingerprint is unique among those of its name."""

    id: int
    name: str
    fingerprint: str


class Block(NamedTuple):
    """Games `start` to `stop` of a pairing, as they are stored. Version 1 has no checksum."""

    start: int
    stop: int
    winners: bytes
    keys: bytes
    lengths: bytes
    moves: bytes
    checksum: int | None = None

    def digest(self, pairing: int) -> int:
        """Return the CRC-32 of its content, going on from that of its settings and names."""
        checksum = zlib.crc32(struct.pack("<qq", self.start, self.stop), pairing)
        for part in (self.winners, self.keys, self.lengths, self.moves):
            checksum = zlib.crc32(part, checksum)
        return checksum

    def is_intact(self, game: Game, pairing: int) -> bool:
        """Say whether it is as it was written."""
        try:
            if self.checksum is None:
                return self._follows_the_rules(game)
            return self.checksum == self.digest(pairing)
        except (TypeError, ValueError, struct.error):  # a part has another type or length
            return False

    def move_table(self, game: Game) -> NDArray[np.int16]:
        """Return (games, squares): each game's moves, and then -1."""
        lengths = np.frombuffer(self.lengths, square_type(game))
        table = np.full((len(lengths), game.squares), -1, np.int16)
        table[np.arange(game.squares) < lengths[:, None]] = np.frombuffer(self.moves, lengths.dtype)
        return table

    def _follows_the_rules(self, game: Game) -> bool:
        """Say whether its moves end as its lengths, winners and keys say."""
        winners = np.frombuffer(self.winners, np.int8)
        keys = np.frombuffer(self.keys, "<u8")
        lengths = np.frombuffer(self.lengths, square_type(game))
        if {len(winners), len(keys), len(lengths)} != {self.stop - self.start}:
            return False
        if np.frombuffer(self.moves, lengths.dtype).max() >= game.squares:
            return False
        moves = self.move_table(game)
        plies = rules.winning_plies(game.geometry, moves)
        is_drawn = plies < 0
        # The vector kernel for two random players makes keys of its own, so none then matches.
        is_keyed = tally.pack(moves)[0] == keys
        return bool(
            (winners == np.where(is_drawn, -1, plies % 2)).all()
            and (lengths == np.where(is_drawn, game.squares, plies + 1)).all()
            and is_keyed.all() == is_keyed.any()
        )


def square_type(game: Game) -> np.dtype:
    """Return how a stored move, or the length of a game, is written."""
    return np.dtype("<u1" if game.squares < 256 else "<u2")
