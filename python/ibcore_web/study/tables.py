"""Turns a study's database into tidy tables, with agents' names for colours."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ibcore import study
from ibcore_web.study.abstraction_task import orders
from ibcore_web.study.records import PRACTICE, Records, label, opened

_LONGEST_SILENCE = 45  # seconds. An open page reports more often, so after that it was closed.
_ABOUT_THE_PERSON = "demographics", "attention-before", "attention-after", "feedback"

Tables = dict[str, pd.DataFrame]


class _Person(NamedTuple):
    id: int
    assignment: dict[str, Any]
    answers: dict[str, Any]
    times: dict[str, float]
    is_left_out: bool


def tables(path: Path) -> Tables:
    """Return `participants`, and `trials` or else `truth`, `rankings`, `games` and `events`."""
    with opened(path) as records:
        if (design := records.get("design")) is None:
            raise ValueError(f"{path} holds no study yet: serve it first")
        answers, times = defaultdict[int, dict](dict), defaultdict[int, dict](dict)
        for who, page, value, time in records.rows("SELECT * FROM answers ORDER BY time"):
            answers[who][page], times[who][page] = json.loads(value), time
        people, rows = [], []
        listing = "SELECT id, recruiter, assignment, joined, finished, excluded FROM participants"
        for who, recruiter, assignment, joined, finished, excluded in records.rows(listing):
            # Someone who has ranked has given their result, but later pages check the others.
            is_left_out = bool(excluded) or not (finished or design["kind"] == "ranking")
            people.append(
                _Person(who, json.loads(assignment), answers[who], times[who], is_left_out)
            )
            row = {"participant": label(who), "recruiter": recruiter}
            row["joined"] = pd.Timestamp(round(joined), unit="s", tz="UTC")
            row |= {"finished": bool(finished), "excluded": bool(excluded)}
            for page in _ABOUT_THE_PERSON:
                row |= answers[who].get(page, {})
            rows.append(row)
        result = {"participants": _frame(rows, "participant recruiter joined finished excluded")}
        if design["kind"] == "ranking":
            return result | _ranking_tables(records, design, people)
        return result | {"trials": _trials(design, people)}


def analysis(found: Tables) -> study.RankingStudy | study.AbstractionStudy:
    """Return the analysis of `tables`. It leaves out the excluded, and those with parts missing."""
    if "trials" in found:
        return study.AbstractionStudy(found["trials"])
    truth = found["truth"]["agent"].tolist()
    games = found["games"][found["games"]["watched"].astype(bool)]
    return study.RankingStudy(found["rankings"], truth, games=games, events=found["events"])


def _frame(rows: list[dict[str, Any]], columns: str) -> pd.DataFrame:
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=columns.split())


def _ranking_tables(records: Records, design: dict[str, Any], people: list[_Person]) -> Tables:
    rankings, games, events = [], [], []
    for person in people:
        names, who = person.assignment["jerseys"], {"participant": label(person.id)}
        condition = design["conditions"][person.assignment["condition"]]["name"]
        for rank, colour in enumerate(person.answers.get("ranking", []), 1):
            own = {"agent": names[colour], "colour": colour, "rank": rank}
            rankings.append(who | {"condition": condition} | own | {"excluded": person.is_left_out})
        events.append(log := _events(records, person))
        seconds = log.groupby("game")["seconds"].sum()
        for number, *colours, watched, record in records.rows(
            "SELECT number, agent, opponent, first, winner, watched, record FROM games "
            "WHERE participant = ? AND number > ? ORDER BY number",
            *(person.id, PRACTICE),
        ):
            sides = dict(
                zip(["agent", "opponent", "first", "winner"], map(names.get, colours), strict=True)
            )
            moves = " ".join(map(str, json.loads(record)["moves"]))
            row = who | {"game": number} | sides | {"moves": moves}
            row |= {"watched": bool(watched), "seconds": round(seconds.get(number, 0), 2)}
            games.append(row | person.answers.get(f"review-{number}", {}))
    return {
        "truth": pd.DataFrame(records.get("truth").items(), columns=["agent", "score"]),
        "rankings": _frame(rankings, "participant condition agent colour rank excluded"),
        "games": _frame(
            games, "participant game agent opponent first winner moves watched seconds"
        ),
        "events": pd.concat(events or [_frame([], "participant seconds")], ignore_index=True),
    }


def _events(records: Records, person: _Person) -> pd.DataFrame:
    """Return each event's time since the task began, and for how long its screen stayed."""
    columns = ["time", "kind", "game", "moves", "shown", "groups"]
    statement = (
        f"SELECT {', '.join(columns)} FROM events WHERE participant = ? ORDER BY time, rowid"
    )
    log = pd.DataFrame(records.rows(statement, person.id), columns=columns)
    times = log["time"].to_numpy(float)
    lasted = np.diff(times, append=person.times.get("ranking", times.max(initial=0)))
    log["seconds"] = np.where(log["kind"] == "away", 0, lasted.clip(0, _LONGEST_SILENCE).round(3))
    log["time"] = (times - person.times.get("tutorial", 0)).round(3)
    log.insert(0, "participant", label(person.id))
    return log.astype({"game": "Int64"})


def _trials(design: dict[str, Any], people: list[_Person]) -> pd.DataFrame:
    plans, scales, rows = design["scenarios"], design["workload"], []
    for person in people:
        for position, place in enumerate(orders(len(plans))[person.assignment["order"]], 1):
            plan, answers = plans[place], person.answers
            if (path := answers.get(f"path-{position}")) is None:
                break
            cell = plan["cells"][person.assignment[f"cell{place}"]]
            rewards, ranks = np.array(plan["rewards"]), answers[f"ranks-{position}"]
            load = answers.get(f"workload-{position}", {})
            shares = [(load[key] - 1) / (scales[key] - 1) for key in load if load[key] is not None]
            row = {"participant": label(person.id), "excluded": person.is_left_out}
            row |= {"scenario": plan["name"], "position": position, "objective": cell["objective"]}
            row["groups"] = len(cell["values"])
            row |= {key: cell[key] for key in ("complexity", "distortion")}
            row["feature_rank"] = study.feature_rank_score(rewards[plan["ranked"]], ranks=ranks)
            row["best_demonstration"] = study.best_demonstration_score(
                rewards[np.array(plan["route"])], path
            )
            row["workload"] = 100 * np.mean(shares) if shares else np.nan
            row |= load | answers.get(f"subjective-{position}", {})
            rows.append(row | {"ranks": json.dumps(ranks), "path": json.dumps(path)})
    return _frame(rows, "participant excluded scenario complexity distortion feature_rank")
