"""The tables of a tournament store, and their rows."""

import struct
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore.arena._playing.games import Tournament, require_board
from ibcore.io.sqlite import Format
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

    def is_intact(self, tournament: Tournament, pairing: int) -> bool:
        """Say whether it is as it was written."""
        try:
            if self.checksum is None:
                return self._follows_the_rules(tournament)
            return self.checksum == self.digest(pairing)
        except (TypeError, ValueError, struct.error):  # a part has another type or length
            return False

    def move_table(self, tournament: Tournament) -> NDArray[np.int16]:
        """Return (games, squares): each game's moves, and then -1."""
        game = require_board(tournament.game)
        lengths = np.frombuffer(self.lengths, tournament.move_type)
        table = np.full((len(lengths), game.squares), -1, np.int16)
        table[np.arange(game.squares) < lengths[:, None]] = np.frombuffer(self.moves, lengths.dtype)
        return table

    def _follows_the_rules(self, tournament: Tournament) -> bool:
        """Say whether its moves end as its lengths, winners and keys say."""
        game = require_board(tournament.game)
        winners = np.frombuffer(self.winners, np.int8)
        keys = np.frombuffer(self.keys, "<u8")
        lengths = np.frombuffer(self.lengths, tournament.move_type)
        if {len(winners), len(keys), len(lengths)} != {self.stop - self.start}:
            return False
        if np.frombuffer(self.moves, lengths.dtype).max() >= game.squares:
            return False
        moves = self.move_table(tournament)
        plies = rules.winning_plies(game.geometry, moves)
        is_drawn = plies < 0
        # The vector kernel for two random players makes keys of its own, so none then matches.
        is_keyed = tally.pack(moves)[0] == keys
        return bool(
            (winners == np.where(is_drawn, -1, plies % 2)).all()
            and (lengths == np.where(is_drawn, game.squares, plies + 1)).all()
            and is_keyed.all() == is_keyed.any()
        )
