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
    """List everyone who has joined a study.

    Args:
        path: The study's database, which is `Settings.database`.

    Returns:
        A dictionary for each. `participant` is their name in the results, `recruiter` their id from
        the recruiter or None, and `joined` the time. `state` is "finished", "unfinished" or, after
        a failed check, "excluded". `link` is the path of their own link, which lets them go on.

    Example:
        >>> from ibcore_web import study
        >>> from ibcore_web.study._example import simulated_database
        >>> database = simulated_database("listed")  # stands in for a study that has been served
        >>> [(one["participant"], one["state"]) for one in study.participants(database)]
        [('P001', 'finished'), ('P002', 'unfinished')]
    """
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
    """Look up one participant, by their name in the results or by their recruiter's id.

    Args:
        path: The study's database, which is `Settings.database`.
        who: The name that the study gave them, such as "P007", or the id from their recruiter.
        kind: Which of those `who` is: "participant" or "recruiter". It is needed only if some of
            the recruiter's ids look like the study's names.

    Returns:
        Their entry in `participants`.

    Raises:
        ValueError: If `who` does not single out one participant.

    Example:
        >>> from ibcore_web import study
        >>> from ibcore_web.study._example import simulated_database
        >>> database = simulated_database("searched")  # stands in for a study that has been served
        >>> study.find(database, "sim-2")["participant"]
        'P002'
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
    """Erase one participant and all their answers, for good.

    Tables and reports that were written earlier are not changed.

    Args:
        path: The study's database, which is `Settings.database`.
        who: The name that the study gave them, such as "P007", or the id from their recruiter.
        kind: Which of those `who` is: "participant" or "recruiter". It is needed only if some of
            the recruiter's ids look like the study's names.

    Returns:
        The name that they had in the results.

    Example:
        >>> from ibcore_web import study
        >>> from ibcore_web.study._example import simulated_database
        >>> database = simulated_database("erased")  # stands in for a study that has been served
        >>> study.delete(database, "sim-1")
        'P001'
        >>> [one["participant"] for one in study.participants(database)]
        ['P002']
    """
    person = find(path, who, kind)
    with opened(path) as records:
        records.rows("DELETE FROM participants WHERE token = ?", person["link"].removeprefix("/p/"))
    return person["participant"]
