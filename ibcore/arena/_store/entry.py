"""Enters a pool in a stored tournament: each agent is an entrant of old, or a new one."""

import sqlite3
from typing import NamedTuple

from ibcore._core import notices, seeds
from ibcore.agents import Agent, Identity
from ibcore.arena._playing.boards import BoardReferee
from ibcore.arena._playing.games import Pool
from ibcore.arena._playing.referee import Referee
from ibcore.arena._store import own_players
from ibcore.arena._store.ledger import Ledger
from ibcore.arena._store.schema import Entrant
from ibcore.arena._store.spot_check import SpotCheck, blaming
from ibcore.io.sqlite import transaction

_SETTINGS = "game = ? AND openings = ? AND seed = ? AND device = ?"


class _Recognised(NamedTuple):
    """What an agent is now, and the entrant that it has been, if any."""

    identity: Identity
    entrant: Entrant | None
    runs_user_code: bool


def enter(ledger: Ledger, referee: Referee, pool: Pool) -> list[Entrant]:
    """Find or add the ledger's tournament and the pool's entrants, and mark them as the latest."""
    database = ledger.database
    settings = ledger.tournament.as_row()
    database.execute("INSERT OR IGNORE INTO tournaments VALUES (NULL, ?, ?, ?, ?, 0)", settings)
    ((tournament,),) = database.execute(f"SELECT id FROM tournaments WHERE {_SETTINGS}", settings)
    # Users' code runs before the transaction, so that it keeps no other writer waiting.
    if isinstance(referee, BoardReferee):
        spot_check = SpotCheck(ledger, referee, tournament)
        found = {
            name: _recognise(database, tournament, name, agent, spot_check)
            for name, agent in pool.items()
        }
    else:
        found = _recognise_own_players(ledger, referee, tournament, pool)
    with transaction(database):
        ((used,),) = database.execute("SELECT 1 + MAX(used) FROM tournaments")
        database.execute("UPDATE tournaments SET used = ? WHERE id = ?", (used, tournament))
        return [_record(database, tournament, name, found[name], used) for name in pool]


def identities(
    database: sqlite3.Connection, tournament: int, name: str | None = None
) -> list[tuple[Entrant, Identity]]:
    """Return a tournament's entrants, or those of one name, with the latest first."""
    if name is None:
        rows = database.execute("SELECT * FROM entrants WHERE tournament = ?", (tournament,))
    else:
        listing = "SELECT * FROM entrants WHERE tournament = ? AND name = ?"
        rows = database.execute(listing, (tournament, name))
    found = []
    for number, _, own_name, fingerprint, used, *added in rows:  # version 1 has no identity
        try:
            identity = Identity.loads(added[0]) if any(added) else Identity(fingerprint)
        except (ValueError, KeyError, TypeError):
            raise sqlite3.DatabaseError(f"its record of {own_name!r} is damaged") from None
        found.append((used, Entrant(number, own_name, fingerprint), identity))
    return [(entrant, identity) for _, entrant, identity in sorted(found, key=lambda row: -row[0])]


def _recognise(
    database: sqlite3.Connection, tournament: int, name: str, agent: Agent, spot_check: SpotCheck
) -> _Recognised:
    has_changed = False
    for entrant, identity in identities(database, tournament, name):
        with blaming(name):
            fits = identity.fits(agent)
            has_changed |= fits or identity.fingerprint == agent.fingerprint
        if fits and spot_check.passes(entrant, agent, identity):
            with blaming(name):
                current = identity if identity.answers else Identity.of(agent)
            return _Recognised(current, entrant, agent._runs_user_code)
    if has_changed:
        _say_changed(name)
    with blaming(name):
        return _Recognised(Identity.of(agent), None, agent._runs_user_code)


def _recognise_own_players(
    ledger: Ledger, referee: Referee, tournament: int, pool: Pool
) -> dict[str, _Recognised]:
    fingerprints = own_players.fingerprints(referee.game, pool)
    entrants: dict[str, Entrant] = {}
    for entrant, identity in identities(ledger.database, tournament):
        if identity.fingerprint == fingerprints.get(entrant.name):
            entrants.setdefault(entrant.name, entrant)
    for name in own_players.changed(ledger, referee, pool, entrants):
        _say_changed(name)
        del entrants[name]
    return {
        name: _Recognised(Identity(fingerprint), entrants.get(name), runs_user_code=True)
        for name, fingerprint in fingerprints.items()
    }


def _say_changed(name: str) -> None:
    notices.warn(
        f"The agent {name!r} no longer plays as it did in the stored games, so it is a new "
        "entrant and its games are played afresh."
    )


def _record(
    database: sqlite3.Connection, tournament: int, name: str, found: _Recognised, used: int
) -> Entrant:
    entrant = found.entrant or _add(database, tournament, name, found, used)
    database.execute(
        "UPDATE entrants SET used = ?, identity = IFNULL(identity, ?) WHERE id = ?",
        (used, found.identity.dumps(), entrant.id),
    )
    return entrant


def _add(
    database: sqlite3.Connection, tournament: int, name: str, found: _Recognised, used: int
) -> Entrant:
    """Add an entrant. If a user's code has played otherwise under its fingerprint, make another."""
    lookup = "SELECT id FROM entrants WHERE tournament = ? AND name = ? AND fingerprint = ?"
    fingerprint = found.identity.fingerprint
    is_taken = database.execute(lookup, (tournament, name, fingerprint)).fetchall()
    if is_taken and found.runs_user_code:
        fingerprint = seeds.digest(fingerprint, used)
    row = tournament, name, fingerprint
    database.execute("INSERT OR IGNORE INTO entrants VALUES (NULL, ?, ?, ?, 0, NULL)", row)
    ((number,),) = database.execute(lookup, row)
    return Entrant(number, name, fingerprint)
