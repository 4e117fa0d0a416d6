"""Turns a study's database into tidy tables, with agents' names for colours."""

import json
from collections import defaultdict
from fractions import Fraction
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ibcore import study
from ibcore_web.study.abstraction_task import orders
from ibcore_web.study.records import LONGEST_SILENCE, Participant, Records, label, opened

_ABOUT_THE_PERSON = "demographics", "attention-before", "attention-after", "feedback"

Tables = dict[str, pd.DataFrame]


class _Person(NamedTuple):
    id: int
    recruiter: str | None
    joined: float
    finished: bool
    excluded: bool
    assignment: dict[str, Any]
    answers: dict[str, Any]
    times: dict[str, float]

    def columns(self) -> dict[str, Any]:
        """Return what every table says of them. `excluded` means that they failed a check."""
        return {"participant": label(self.id), "excluded": self.excluded, "finished": self.finished}


def tables(path: Path) -> Tables:
    """Read all of a study's answers as tidy tables.

    Args:
        path: The study's database, which is `Settings.database`.

    Returns:
        DataFrames by name. Every study has `participants`. A study of abstractions also has
        `trials` and `ranks`, and a Ranking Task has `truth`, `rankings`, `games` and `events`.

    Example:
        >>> from ibcore_web import study
        >>> from ibcore_web.study._example import simulated_database
        >>> database = simulated_database("tabled")  # stands in for a study that has been served
        >>> found = study.tables(database)
        >>> list(found)
        ['participants', 'trials', 'ranks']
        >>> found["participants"][["participant", "finished", "last_page"]]
          participant  finished last_page
        0        P001      True    path-2
        1        P002     False   consent
    """
    with opened(path) as records:
        if (design := records.get("design")) is None:
            raise ValueError(f"{path} holds no study yet: serve it first")
        people = _people(records)
        if design["kind"] == "ranking":
            return _ranking_tables(records, design, people)
        trials, ranks = _trials(design, people)
        return {"participants": _participants(people, {}), "trials": trials, "ranks": ranks}


def analysis(found: Tables) -> study.RankingStudy | study.AbstractionStudy:
    """Prepare a study's tables for statistics and figures.

    It leaves out participants who failed a check, and those with parts missing.

    Args:
        found: What `tables` returned.

    Returns:
        An `ibcore.study.RankingStudy` or `AbstractionStudy`, according to the kind of study.

    Example:
        >>> from ibcore_web import study
        >>> from ibcore_web.study._example import simulated_database
        >>> database = simulated_database("analysed")  # stands in for a study that has been served
        >>> results = study.analysis(study.tables(database))
        >>> results.trials["participant"].tolist()  # two maps; P002 left before the first
        ['P001', 'P001']
    """
    if "trials" in found:
        return study.AbstractionStudy(found["trials"])
    truth = found["truth"]["agent"].tolist()
    return study.RankingStudy(
        found["rankings"], truth, games=found["games"], events=found["events"]
    )


def _people(records: Records) -> list[_Person]:
    answers = defaultdict[int, dict](dict)
    times = defaultdict[int, dict](dict)
    for who, page, value, time in records.rows("SELECT * FROM answers ORDER BY time"):
        answers[who][page] = json.loads(value)
        times[who][page] = time
    listing = "SELECT id, recruiter, joined, finished, excluded, assignment FROM participants"
    return [
        _Person(
            id=who,
            recruiter=recruiter,
            joined=joined,
            finished=bool(finished),
            excluded=bool(excluded),
            assignment=json.loads(assignment),
            answers=answers[who],
            times=times[who],
        )
        for who, recruiter, joined, finished, excluded, assignment in records.rows(listing)
    ]


def _participants(people: list[_Person], results: dict[int, dict[str, Any]]) -> pd.DataFrame:
    rows = []
    for person in people:
        row = person.columns() | {
            "recruiter": person.recruiter,
            "joined": pd.Timestamp(round(person.joined), unit="s", tz="UTC"),
            "last_page": next(reversed(person.answers), "consent"),
        }
        row |= results.get(person.id, {})
        for page in _ABOUT_THE_PERSON:
            row |= person.answers.get(page, {})
        rows.append(row)
    return _frame(rows, "participant excluded finished recruiter joined last_page")


def _frame(rows: list[dict[str, Any]], columns: str) -> pd.DataFrame:
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=columns.split())


def _ranking_tables(records: Records, design: dict[str, Any], people: list[_Person]) -> Tables:
    truth = records.get("truth")
    rankings = []
    games = []
    events = []
    results = {}
    for person in people:
        names = person.assignment["jerseys"]
        result = {"condition": design["conditions"][person.assignment["condition"]]["name"]}
        colours = person.answers.get("ranking", [])
        for rank, colour in enumerate(colours, 1):
            placed = {"agent": names[colour], "colour": colour, "rank": rank}
            rankings.append(person.columns() | result | placed)
        order = [names[colour] for colour in colours]
        result["ranking_loss"] = study.ranking_loss(order, truth) if order else None
        result["pigeonhole_score"] = study.pigeonhole_score(order, truth) if order else None
        results[person.id] = result
        events.append(_events(records, person))
        games += _games(records, person, events[-1].groupby("game")["seconds"].sum())
    return {
        "participants": _participants(people, results),
        "truth": pd.DataFrame(truth.items(), columns=["agent", "score"]),
        "rankings": _frame(rankings, "participant condition agent colour rank excluded"),
        "games": _frame(
            games, "participant game agent opponent first winner moves watched seconds"
        ),
        "events": pd.concat(events or [_frame([], "participant seconds")], ignore_index=True),
    }


def _games(records: Records, person: _Person, seconds: pd.Series) -> list[dict[str, Any]]:
    """Return a person's games with their notes, sent or not."""
    names = person.assignment["jerseys"]
    who = Participant(person.id, person.assignment)
    drafts = records.drafts(who)
    rows = []
    for game in records.games(who):
        page = f"review-{game.number}"
        moves = json.loads(records.record(who, game.number) or "")["moves"]
        row = person.columns() | {
            "game": game.number,
            "agent": names[game.agent],
            "opponent": names[game.opponent],
            "first": names[game.first],
            "winner": names.get(game.winner),
            "moves": " ".join(map(str, moves)),
            "watched": bool(game.watched),
            "seconds": round(seconds.get(game.number, 0), 2),
            "unsent_notes": _unsent(drafts.get(page)),
        }
        rows.append(row | person.answers.get(page, {}))
    return rows


def _unsent(draft: Any) -> str | None:
    """Return a form's draft as JSON, by the ids of the questions that have something in them."""
    fields = draft.items() if isinstance(draft, dict) else ()
    notes = {name.removeprefix("question-"): value for name, value in fields if value}
    return json.dumps(notes, ensure_ascii=False) if notes else None


def _events(records: Records, person: _Person) -> pd.DataFrame:
    """Return each event's time since the task began, and for how long its screen stayed."""
    columns = ["time", "kind", "game", "moves", "shown", "groups"]
    statement = (
        f"SELECT {', '.join(columns)} FROM events WHERE participant = ? ORDER BY time, rowid"
    )
    log = pd.DataFrame(records.rows(statement, person.id), columns=columns)
    times = log["time"].to_numpy(float)
    lasted = np.diff(times, append=person.times.get("ranking", times.max(initial=0)))
    log["seconds"] = np.where(log["kind"] == "away", 0, lasted.clip(0, LONGEST_SILENCE).round(3))
    log["time"] = (times - person.times.get("tutorial", 0)).round(3)
    for place, (name, value) in enumerate(person.columns().items()):
        log.insert(place, name, value)
    return log.astype({"game": "Int64"})


def _trials(design: dict[str, Any], people: list[_Person]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a row for each scenario that someone was given, and one for each rank in it."""
    plans = design["scenarios"]
    trials = []
    ranks = []
    for person in people:
        for position, place in enumerate(orders(len(plans))[person.assignment["order"]], 1):
            plan = plans[place]
            cell = plan["cells"][person.assignment[f"cell{place}"]]
            if (given := person.answers.get(f"ranks-{position}")) is None:
                break
            where = person.columns() | {"scenario": plan["name"], "position": position}
            trials.append(where | _trial(design, plan, cell, person.answers, position))
            for state, item, rank in zip(plan["ranked"], _ranked_items(plan), given, strict=True):
                values = {
                    "reward": plan["rewards"][state],
                    "shown": cell["values"][cell["labels"][state]],
                }
                ranks.append(where | {"item": item} | values | {"rank": rank})
    return (
        _frame(trials, "participant excluded finished scenario complexity distortion feature_rank"),
        _frame(ranks, "participant excluded finished scenario position item reward shown rank"),
    )


def _trial(design: dict, plan: dict, cell: dict, answers: dict, position: int) -> dict[str, Any]:
    """Return a trial's figures, with NaN for the parts that were never answered."""
    rewards = np.array(plan["rewards"])
    ranks = answers[f"ranks-{position}"]
    path = answers.get(f"path-{position}")
    load = answers.get(f"workload-{position}", {})
    scales = design["workload"]
    shares = [Fraction(load[key] - 1, scales[key] - 1) for key in load if load[key] is not None]
    route = rewards[np.array(plan["route"])]
    return {
        "objective": cell["objective"],
        "groups": len(cell["values"]),
        "complexity": cell["complexity"],
        "distortion": cell["distortion"],
        "feature_rank": study.feature_rank_score(rewards[plan["ranked"]], ranks=ranks),
        "best_demonstration": study.best_demonstration_score(route, path) if path else np.nan,
        "workload": float(100 * sum(shares) / len(shares)) if shares else np.nan,
        **load,
        **answers.get(f"subjective-{position}", {}),
        "ranked_items": json.dumps(_ranked_items(plan)),
        "ranks": json.dumps(ranks),
        "path": json.dumps(path) if path else None,
    }


def _ranked_items(plan: dict[str, Any]) -> list[str]:
    """Name what was ranked, in the order of the ranks: colours as #rrggbb, and squares as shown."""
    if plan["paints"]:
        return [plan["paints"][state] for state in plan["ranked"]]
    places = (divmod(state, len(plan["chart"][0])) for state in plan["ranked"])
    return [f"{ascii_uppercase[column]}{row + 1}" for row, column in places]
