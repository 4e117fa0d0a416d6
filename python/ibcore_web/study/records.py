"""A study's database. A write is committed before it returns, and repeating it changes nothing."""

import hmac
import itertools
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
_DRAFTS = f"CREATE TABLE drafts ({_OWNER}, name TEXT, value TEXT, PRIMARY KEY (participant, name))"
FORMAT = sqlite.Format(
    "study database",
    application_id=int.from_bytes(b"ibST"),
    version=2,
    schema=f"""
    CREATE TABLE study (key TEXT PRIMARY KEY, value TEXT);
    CREATE TABLE participants (
        id INTEGER PRIMARY KEY AUTOINCREMENT, token TEXT UNIQUE, recruiter TEXT UNIQUE,
        assignment TEXT, joined REAL, seen REAL, finished INTEGER, excluded INTEGER, events INTEGER,
        source TEXT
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
    );
    {_DRAFTS}
    """,
    migrations={1: f"ALTER TABLE participants ADD COLUMN source TEXT; {_DRAFTS}"},
)
PRACTICE = 0
"""The number of the tutorial's game."""

MAX_EVENTS = 100_000
LONGEST_SILENCE = 45
"""In seconds. An open page reports more often, so after that it was closed."""

_PASSIVE = "wait", "away"  # events that a window sends without being used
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
    recruiter: str | None = None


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
        stored = self.get("design")
        design = json.loads(json.dumps(design))  # as it will be read back, with lists for tuples
        if stored and "questions" not in stored:  # format version 1 did not keep them
            stored["questions"] = design["questions"]
            self.put("design", stored)
        if stored != design:
            if self.rows("SELECT 1 FROM participants LIMIT 1"):
                changed = _differences(stored, design)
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
            if self.rows(
                "SELECT 1 FROM participants WHERE recruiter = ? COLLATE NOCASE", recruiter
            ):
                raise RefusedError(
                    "This participant id has already joined. Go on in the browser where you "
                    "began, or ask the researcher for your own link.",
                    409,
                )
            if self.rows("SELECT COUNT(*) FROM participants")[0][0] >= most:
                raise RefusedError("This study has all the participants that it needs.", 409)
            levels = self._least_filled(factors, now)
            row = token, recruiter, json.dumps({**levels, **drawn}), now, now
            self.rows("INSERT INTO participants VALUES (NULL, ?, ?, ?, ?, ?, 0, 0, 0, NULL)", *row)
        return token

    def find(self, token: str) -> Participant:
        """Return the participant whose link this is."""
        rows = self.rows(
            "SELECT id, assignment, recruiter FROM participants WHERE token = ?", token
        )
        if not rows:
            raise RefusedError("This link does not belong to the study.", 404)
        number, assignment, recruiter = rows[0]
        return Participant(number, json.loads(assignment), recruiter)

    def unfinished(self) -> list[Participant]:
        """Return those who have not reached the end."""
        rows = self.rows("SELECT token FROM participants WHERE NOT finished")
        return [self.find(token) for (token,) in rows]

    def finish(self, who: Participant) -> None:
        """Note that a participant has reached the end."""
        self.rows("UPDATE participants SET finished = 1 WHERE id = ?", who.id)

    def answered(self, who: Participant) -> dict[str, float]:
        """Return when each page was answered."""
        return dict(self.rows("SELECT page, time FROM answers WHERE participant = ?", who.id))

    def answers(self, who: Participant) -> dict[str, Any]:
        """Return each page's answer."""
        rows = self.rows("SELECT page, value FROM answers WHERE participant = ?", who.id)
        return {page: json.loads(value) for page, value in rows}

    def has_answer(self, who: Participant, page: str, value: Any) -> bool:
        """Say whether this very answer is kept already. Another for the same page is refused."""
        kept = self.rows(
            "SELECT value FROM answers WHERE participant = ? AND page = ?", who.id, page
        )
        if kept and json.loads(kept[0][0]) != value:
            raise RefusedError(
                "You already answered this in another window, and that answer stands. This one has "
                "not been saved, but is still on this page.",
                409,
            )
        return bool(kept)

    def answer(
        self, who: Participant, page: str, value: Any, is_last: bool = False, excludes: bool = False
    ) -> None:
        """Keep a page's first answer, in place of its draft."""
        now = time.time()
        with sqlite.transaction(self._database):
            row = who.id, page, json.dumps(value), now
            self.rows("INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?)", *row)
            self.rows("DELETE FROM drafts WHERE participant = ? AND name = ?", who.id, page)
            self.rows(
                "UPDATE participants SET seen = ?, finished = finished OR ?, "
                "excluded = excluded OR ? WHERE id = ?",
                *(now, is_last, excludes, who.id),
            )

    def drafts(self, who: Participant) -> dict[str, Any]:
        """Return what has been filled in but not sent, by the name of its page."""
        if not self.rows("SELECT 1 FROM sqlite_master WHERE name = 'drafts'"):
            return {}  # format version 1, which is upgraded only by serving it
        rows = self.rows("SELECT name, value FROM drafts WHERE participant = ?", who.id)
        return {name: json.loads(value) for name, value in rows}

    def put_draft(self, who: Participant, name: str, value: Any) -> None:
        """Keep a draft."""
        self.rows("REPLACE INTO drafts VALUES (?, ?, ?)", who.id, name, json.dumps(value))

    def seconds_spent(self, who: Participant, until: float | None = None) -> float:
        """Return for how long the task has been on screen, up to its last event or a later time."""
        moments = [(self.answered(who)["tutorial"], "open")]
        listing = "SELECT time, kind FROM events WHERE participant = ? ORDER BY time, rowid"
        moments += self.rows(listing, who.id)
        if until is not None:
            moments.append((until, "wait"))
        return sum(
            max(later - earlier, 0)
            for (earlier, before), (later, after) in itertools.pairwise(moments)
            if before != "away" and after != "open" and later - earlier <= LONGEST_SILENCE
        )

    def games(self, who: Participant) -> list[GameRow]:
        """Return the games of the main task, in order."""
        listing = f"SELECT {', '.join(GameRow._fields)} FROM games WHERE participant = ? ORDER BY 1"
        games = [GameRow(*row) for row in self.rows(listing, who.id)]
        return [game for game in games if game.number != PRACTICE]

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
        """Add the events that are new, and keep each game's place.

        Only the window that was last used says what is on screen, and only a step moves a game on.
        """
        now = time.time()
        if self.rows("SELECT events FROM participants WHERE id = ?", who.id)[0][0] > MAX_EVENTS:
            raise RefusedError("You have reached the study's limit: please give your ranking.", 409)
        ((in_use,),) = self.rows("SELECT source FROM participants WHERE id = ?", who.id)
        with sqlite.transaction(self._database):
            for event in events:
                if event.kind in _PASSIVE and in_use not in (None, event.source):
                    continue
                state = event.game, event.moves, "+".join(event.shown), event.groups
                row = who.id, event.id, now - event.age, event.kind, *state
                insert = "INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
                if not self._database.execute(insert, row).rowcount:
                    continue
                in_use = event.source
                if event.kind == "step":
                    self.rows(
                        "UPDATE games SET at = MIN(?1, length), watched = watched OR ?1 >= length "
                        "WHERE participant = ?2 AND number = ?3",
                        *(event.moves, who.id, event.game),
                    )
            update = (
                "UPDATE participants SET seen = ?, events = events + ?, source = ? WHERE id = ?"
            )
            self.rows(update, now, len(events), in_use, who.id)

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


def _differences(stored: dict[str, Any], design: dict[str, Any]) -> list[str]:
    """Name the parts of two designs that differ, with the pages whose questions do."""
    changed = [key for key in design | stored if design.get(key) != stored.get(key)]
    if "questions" in changed:
        before = stored["questions"]
        after = design["questions"]
        pages = [page for page in before | after if before.get(page) != after.get(page)]
        changed[changed.index("questions")] = f"questions ({', '.join(pages)})"
    return changed
