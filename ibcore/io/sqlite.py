"""SQLite files that say what they are and have a format version.

All SQL must run on SQLite 3.26, which clusters still have: no RETURNING, and no JSON functions.
"""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from ibcore._core.files import FilePath

_PATIENCE = 60  # seconds to wait for another writer


class Format(NamedTuple):
    """A kind of file."""

    name: str
    application_id: int
    version: int
    schema: str
    migrations: Mapping[int, str] = MappingProxyType({})
    """For each earlier version, the statements that make it the next."""


@contextmanager
def connect(path: FilePath, kind: Format, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Open a file of this kind. Any trouble with it in the block is an `OSError` that names it.

    With `create`, a missing file is made and one of an earlier version is brought up to date.
    """
    file = Path(path).resolve()
    if create:
        file.parent.mkdir(parents=True, exist_ok=True)
    elif not file.is_file():
        raise FileNotFoundError(f"{path}: no such {kind.name}")
    try:
        with closing(sqlite3.connect(file, timeout=_PATIENCE, isolation_level=None)) as database:
            if create and _is_blank(database):
                with transaction(database):
                    if _is_blank(database):
                        _lay_out(database, kind)
            if _pragma(database, "application_id") != kind.application_id:
                raise ValueError(f"{path} is not an ibcore {kind.name}: choose another file")
            if (version := _pragma(database, "user_version")) > kind.version:
                raise ValueError(f"{path} has format version {version}: upgrade ibcore to read it")
            if create and version < kind.version:
                _migrate(database, kind)
            yield database
    except sqlite3.DatabaseError as error:
        raise OSError(f"{path}: the {kind.name} cannot be used: {error}") from error


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    """Wait for any other writer, then commit all of the block or none of it."""
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def _is_blank(database: sqlite3.Connection) -> bool:
    return database.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def _lay_out(database: sqlite3.Connection, kind: Format) -> None:
    database.execute(f"PRAGMA application_id = {kind.application_id}")
    database.execute(f"PRAGMA user_version = {kind.version}")
    _execute_all(database, kind.schema)


def _migrate(database: sqlite3.Connection, kind: Format) -> None:
    with transaction(database):
        for version in range(_pragma(database, "user_version"), kind.version):
            if version not in kind.migrations:
                raise sqlite3.DatabaseError(f"there is no format version {version}")
            _execute_all(database, kind.migrations[version])
        database.execute(f"PRAGMA user_version = {kind.version}")


def _execute_all(database: sqlite3.Connection, statements: str) -> None:
    for statement in statements.split(";"):  # executescript would end the transaction
        database.execute(statement)


def _pragma(database: sqlite3.Connection, name: str) -> int:
    return database.execute(f"PRAGMA {name}").fetchone()[0]
