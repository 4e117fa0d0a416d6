"""A study's database. A write is committed before it returns, and repeating it changes nothing."""

import hmac
import json
import secrets
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ibcore.io import sqlite

_OWNER = "participant INTEGER REFERENCES participants ON DELETE CASCADE"
FORMAT = sqlite.Format(
    "study database",
    application_id=int.from_bytes(b"ibST"),
    version=1,
    schema=f"""
    CREATE TABLE study (key TEXT PRIMARY KEY, value TEXT);
    CREATE TABLE participants (
        id INTEGER PRIMARY KEY AUTOINCREMENT, token TEXT UNIQUE, recruiter TEXT UNIQUE,
        assignment TEXT, joined REAL, seen REAL, finished INTEGER, excluded INTEGER, events INTEGER
    );
    CREATE TABLE answers (
        {_OWNER}, page TEXT, value TEXT, time REAL, PRIMARY KEY (participant, page)
    );
    CREATE TABLE games (
        {_OWNER}, number INTEGER, agent TEXT, opponent TEXT, first TEXT, winner TEXT,
        length INTEGER, at INTEGER, watched INTEGER, record TEXT,
        PRIMARY KEY (participant, number)
    );
    CREATE TABLE events (
        {_OWNER}, id TEXT, time REAL, kind TEXT, game INTEGER, moves INTEGER, shown TEXT,
        groups INTEGER, PRIMARY KEY (participant, id)
    )
    """,
)
PRACTICE = 0
"""The number of the tutorial's game."""

MAX_EVENTS = 100_000
_ABANDONED = 3600  # seconds of silence, after which a participant's place is offered again


class RefusedError(Exception):
    """A request that cannot be met. Its message is for the participant."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Participant(NamedTuple):
    """`assignment` has their level of each factor, and whatever else was drawn for them."""

    id: int
    assignment: dict[str, Any]


class GameRow(NamedTuple):
    """A game, by colours. `at` is the move on screen, and `watched` whether its end has been."""

    number: int
    agent: str
    opponent: str
    first: str
    winner: str | None
    length: int
    at: int = 0
    watched: bool = False


def label(number: int) -> str:
    """Return a participant's name in the results."""
    return f"P{number:03d}"


@contextmanager
def opened(path: Path, create: bool = False) -> Iterator["Records"]:
    """Open a study's database. A new one can be read only by its owner."""
    if create and not path.exists():
        path.touch(mode=0o600)
    with sqlite.connect(path, FORMAT, create) as database:
        for setting in ("foreign_keys = ON", "secure_delete = ON"):
            database.execute(f"PRAGMA {setting}")
        yield Records(database)


def participants(path: Path) -> list[dict[str, Any]]:
    """Return each one's name, recruiter's id, state, and the path of their own link."""
    with opened(path) as records:
        rows = records.rows("SELECT id, recruiter, finished, excluded, token FROM participants")
    return [
        {"participant": label(number), "recruiter": recruiter}
        | {"state": "excluded" if excluded else "finished" if finished else "unfinished"}
        | {"link": f"/p/{token}"}
        for number, recruiter, finished, excluded, token in rows
    ]


def delete(path: Path, who: str) -> str:
    """Erase a participant, known by name or by recruiter's id, and return the name."""
    with opened(path) as records:
        rows = records.rows("SELECT id, recruiter FROM participants")
        found = [number for number, recruiter in rows if who in (label(number), recruiter)]
        if len(found) != 1:
            raise ValueError(f"{len(found) or 'no'} participants are known as {who}")
        records.rows("DELETE FROM participants WHERE id = ?", found[0])
    return label(found[0])


class Records:
    """What the server reads and writes."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def rows(self, statement: str, *values: object) -> list[tuple]:
        """Run a statement."""
        return self._database.execute(statement, values).fetchall()

    def get(self, key: str) -> Any:
        """Return one of the study's own values, or None."""
        rows = self.rows("SELECT value FROM study WHERE key = ?", key)
        return json.loads(rows[0][0]) if rows else None

    def put(self, key: str, value: Any) -> None:
        """Set one of the study's own values."""
        self.rows("REPLACE INTO study VALUES (?, ?)", key, json.dumps(value))

    def settle(self, design: dict[str, Any], derive: Callable[[], dict[str, Any]] = dict) -> None:
        """Store the design, and the values that follow from it, such as the ground truth.

        It can change only while nobody has joined.
        """
        stored, design = self.get("design"), json.loads(json.dumps(design))
        if stored != design:
            if self.rows("SELECT 1 FROM participants LIMIT 1"):
                changed = [key for key in design | stored if design.get(key) != stored.get(key)]
                raise ValueError(
                    f"the study's {' and '.join(changed)} changed after people joined: "
                    "undo that, or copy the study file to another name to start afresh"
                )
            values = {"design": design} | derive()
            values["invitation"] = self.get("invitation") or secrets.token_urlsafe(16)
            values["key"] = self.get("key") or secrets.token_hex(32)
            with sqlite.transaction(self._database):
                for key, value in values.items():
                    self.put(key, value)

    def enrol(
        self,
        nonce: str,
        recruiter: str | None,
        factors: Mapping[str, int],
        drawn: Mapping[str, Any],
        most: int,
    ) -> str:
        """Return the token of a new participant, or of the one who sent this nonce before."""
        message = json.dumps([nonce, recruiter]).encode()
        token = hmac.digest(self.get("key").encode(), message, "sha256").hex()[:32]
        now = time.time()
        with sqlite.transaction(self._database):
            if self.rows("SELECT 1 FROM participants WHERE token = ?", token):
                return token
            if self.rows("SELECT 1 FROM participants WHERE recruiter = ?", recruiter):
                raise RefusedError(
                    "This participant id has already joined. Go on in the browser where you "
                    "began, or ask the researcher for your own link.",
                    409,
                )
            if self.rows("SELECT COUNT(*) FROM participants")[0][0] >= most:
                raise RefusedError("This study has all the participants that it needs.", 409)
            levels = self._least_filled(factors, now)
            row = token, recruiter, json.dumps({**levels, **drawn}), now, now
            self.rows("INSERT INTO participants VALUES (NULL, ?, ?, ?, ?, ?, 0, 0, 0)", *row)
        return token

    def find(self, token: str) -> Participant:
        """Return the participant whose link this is."""
        rows = self.rows("SELECT id, assignment FROM participants WHERE token = ?", token)
        if not rows:
            raise RefusedError("This link does not belong to the study.", 404)
        return Participant(rows[0][0], json.loads(rows[0][1]))

    def answered(self, who: Participant) -> dict[str, float]:
        """Return when each page was answered."""
        return dict(self.rows("SELECT page, time FROM answers WHERE participant = ?", who.id))

    def answers(self, who: Participant) -> dict[str, Any]:
        """Return each page's answer."""
        rows = self.rows("SELECT page, value FROM answers WHERE participant = ?", who.id)
        return {page: json.loads(value) for page, value in rows}

    def answer(
        self, who: Participant, page: str, value: Any, is_last: bool = False, excludes: bool = False
    ) -> None:
        """Keep a page's first answer."""
        now = time.time()
        with sqlite.transaction(self._database):
            row = who.id, page, json.dumps(value), now
            self.rows("INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?)", *row)
            self.rows(
                "UPDATE participants SET seen = ?, finished = finished OR ?, "
                "excluded = excluded OR ? WHERE id = ?",
                *(now, is_last, excludes, who.id),
            )

    def games(self, who: Participant) -> list[GameRow]:
        """Return the games of the main task, in order."""
        listing = f"SELECT {', '.join(GameRow._fields)} FROM games WHERE participant = ? ORDER BY 1"
        return [GameRow(*row) for row in self.rows(listing, who.id) if row[0] != PRACTICE]

    def record(self, who: Participant, number: int) -> str | None:
        """Return a game as JSON for the viewer."""
        rows = self.rows(
            "SELECT record FROM games WHERE participant = ? AND number = ?", who.id, number
        )
        return rows[0][0] if rows else None

    def put_game(self, who: Participant, row: GameRow, record: Mapping[str, Any]) -> None:
        """Add a game, or bring the practice game up to date."""
        text = json.dumps(record, separators=(",", ":"))
        self.rows("REPLACE INTO games VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", who.id, *row, text)

    def log(self, who: Participant, events: Sequence[Any]) -> None:
        """Add the events that are new, and keep each game's place."""
        now = time.time()
        if self.rows("SELECT events FROM participants WHERE id = ?", who.id)[0][0] > MAX_EVENTS:
            raise RefusedError("You have reached the study's limit: please give your ranking.", 409)
        with sqlite.transaction(self._database):
            for event in events:
                state = event.game, event.moves, "+".join(event.shown), event.groups
                row = who.id, event.id, now - event.age, event.kind, *state
                insert = "INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
                if self._database.execute(insert, row).rowcount:
                    self.rows(
                        "UPDATE games SET at = MIN(?1, length), watched = watched OR ?1 >= length "
                        "WHERE participant = ?2 AND number = ?3",
                        *(event.moves, who.id, event.game),
                    )
            update = "UPDATE participants SET seen = ?, events = events + ? WHERE id = ?"
            self.rows(update, now, len(events), who.id)

    def _least_filled(self, factors: Mapping[str, int], now: float) -> dict[str, int]:
        """Return a level of each factor. Those who left or were excluded only break ties."""
        active = Counter[tuple[str, int]]()
        everyone = Counter[tuple[str, int]]()
        listing = "SELECT assignment, NOT excluded AND (finished OR seen > ?) FROM participants"
        for text, is_active in self.rows(listing, now - _ABANDONED):
            assignment = json.loads(text)
            cells = [(factor, assignment[factor]) for factor in factors]
            everyone.update(cells)
            active.update(cells if is_active else ())

        def filling(cell: tuple[str, int]) -> tuple[int, int, int]:
            return active[cell], everyone[cell], secrets.randbits(32)

        return dict(
            min(((factor, level) for level in range(size)), key=filling)
            for factor, size in factors.items()
        )
