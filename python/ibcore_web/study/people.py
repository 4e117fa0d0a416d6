"""Lists and erases a study's participants."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ibcore_web.study.records import label, opened

_OUR_NAME = re.compile(r"P\d+", re.I)


def _state_of(finished: bool, excluded: bool) -> str:
    if excluded:
        return "excluded"
    return "finished" if finished else "unfinished"


def participants(path: Path) -> list[dict[str, Any]]:
    """Return each one's name, recruiter's id, time of joining, state, and own link's path."""
    with opened(path) as records:
        listing = "SELECT id, recruiter, joined, finished, excluded, token FROM participants"
        rows = records.rows(listing)
    return [
        {
            "participant": label(number),
            "recruiter": recruiter,
            "joined": f"{datetime.fromtimestamp(joined, UTC):%Y-%m-%d %H:%M} UTC",
            "state": _state_of(finished, excluded),
            "link": f"/p/{token}",
        }
        for number, recruiter, joined, finished, excluded, token in rows
    ]


def find(path: Path, who: str, kind: str | None = None) -> dict[str, Any]:
    """Return one of `participants`. `kind` says whether `who` is a "participant" or a "recruiter".

    It can be left out only where none of the recruiter's ids looks like one of our names.
    """
    people = participants(path)
    if kind is None:
        is_ours = bool(_OUR_NAME.fullmatch(who))
        if is_ours and any(_OUR_NAME.fullmatch(one["recruiter"] or "") for one in people):
            raise ValueError(
                f"{who} could be our name for someone or a recruiter's id, since those look alike "
                "here: say which (--kind participant or --kind recruiter)"
            )
        kind = "participant" if is_ours else "recruiter"
    if kind not in ("participant", "recruiter"):
        raise ValueError(f'kind must be "participant" or "recruiter", not {kind!r}')
    found = [one for one in people if one[kind] == who]
    found = found or [one for one in people if one[kind] and one[kind].lower() == who.lower()]
    if len(found) != 1:
        known_by = "the name" if kind == "participant" else "the recruiter's id"
        raise ValueError(f"{len(found) or 'no'} participants have {known_by} {who}")
    return found[0]


def delete(path: Path, who: str, kind: str | None = None) -> str:
    """Erase the participant whom `find` finds, and return their name."""
    person = find(path, who, kind)
    with opened(path) as records:
        records.rows("DELETE FROM participants WHERE token = ?", person["link"].removeprefix("/p/"))
    return person["participant"]
