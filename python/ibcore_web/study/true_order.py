"""The agents of a Ranking Task: their true order, and knowing them again after a restart."""

import hashlib
from collections.abc import Mapping
from typing import Any

from ibcore import agents, arena, io, mnk
from ibcore_web.study.records import Records

Pool = Mapping[str, agents.Agent]


def measure(game: mnk.Game, pool: Pool, max_games: int) -> dict[str, Any]:
    """Return the `truth`, each agent's score with the best first, and the games' `openings`.

    Participants see games like those behind the truth. They start from the empty board, as in
    Dodge et al., unless some agents would only repeat a few games from there.
    """
    openings = None
    ranking = arena.rank(game, pool, max_games=max_games, openings=openings)
    if repetitive := ranking.result.repetitive_pairs:
        openings = "random"
        ranking = arena.rank(game, pool, max_games=max_games, openings=openings)
    if ranking.ties:
        raise ValueError(
            f"{' and '.join(ranking.ties[0])} are too close to have a true order after "
            f"{ranking.result.games:,} games: replace one, or raise truth_games"
        )
    if repetitive:
        io.warn(
            f"From the empty board, {' and '.join(repetitive[0])} only repeat a few games. So the "
            f"true order, and participants' games, come from {ranking.result.openings}."
        )
    return {"truth": ranking.result.standings()["score"].to_dict(), "openings": openings}


def recognise(records: Records, pool: Pool) -> tuple[dict[str, str], dict[str, str]]:
    """Return, by name, each agent's mark in the design and its identity as text.

    An agent keeps its mark for as long as it fits the identity that the study has of it.
    """
    old_marks = (records.get("design") or {}).get("agents", {})
    old_identities = records.get("identities") or {}
    marks = {}
    identities = {}
    for name, agent in pool.items():
        if name in old_identities:
            old = agents.Identity.loads(old_identities[name])
        else:
            old = agents.Identity(old_marks.get(name, ""))
        fits = name in old_marks and old.fits(agent)
        identities[name] = (old if fits and old.answers else agents.Identity.of(agent)).dumps()
        marks[name] = old_marks[name] if fits else _mark(identities[name])
    return marks, identities


def _mark(identity: str) -> str:
    return hashlib.sha256(identity.encode()).hexdigest()[:32]
