import itertools
import json
import re
import shutil
import stat
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from ibcore_web import study
from ibcore_web.study import abstraction_task
from tests.web.simulated import Participant, Server, answers_to, event


def tables_of(server):
    return study.tables(server.file.with_suffix(".sqlite"))


def test_conditions_are_balanced_and_nothing_gives_an_agent_away(ranking_server, run):
    people = [Participant(ranking_server, f"R{number}") for number in range(6)]
    for person in people:
        page = person.go_to("ranking")
        for pair in (("Orange", "Pink"), ("Green", "Pink")):
            page = person.watch(page, *pair, text="=1+1")
        own, other = person.call("games/1")["players"]
        parts = set(itertools.chain(*own["decisions"]))
        assert (
            parts
            == {4: {"ply", "scores", "groups"}, 1: {"ply", "groups"}, 0: set()}[
                len(page["explanations"])
            ]
        )
        assert not other["decisions"]
        assert not re.search("hidden|SECRETCODE|coarse|control", "".join(person.seen))
        assert "SECRETCODE" in person.go_to()["url"]
    rankings = tables_of(ranking_server)["rankings"]
    assert set(rankings["condition"].value_counts()) == {6}
    assert rankings.groupby("colour")["agent"].nunique().max() > 1

    run("study", "export")
    assert set(pd.read_csv("study-tables/games.csv")["happened"]) == {"'=1+1"}
    ours = json.loads(run("study", "report", "--json").out)
    assert [row["participants"] for row in ours["Explanation resolution"]] == [2, 2, 2]
    tables = "--games", "study-tables/games.csv", "--events", "study-tables/events.csv"
    truth = "--truth", "hidden-best,hidden-middle,hidden-worst"
    assert (
        json.loads(
            run("study", "report", "study-tables/rankings.csv", *truth, *tables, "--json").out
        )
        == ours
    )
    run("study", "report")
    assert Path("study-report.html").read_text().count("<img") == 6


def test_repeats_and_a_kill_lose_and_repeat_nothing(ranking_server):
    person = Participant(ranking_server, "R1")
    page = person.go_to("ranking")
    wish = {"number": 1, "agent": "Pink", "opponent": "Green", "agent_first": False}
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(lambda _: person.call("games", wish), range(4)))
    record, review = person.call("games/1"), {"number": 1, "answers": answers_to(page["questions"])}
    assert "step to the end" in person.call("reviews", review, 409)
    assert "First finish" in person.call("games", wish | {"number": 2}, 409)
    step = [event(1, len(record["moves"]))]
    for path, body in (("events", step), ("reviews", review)):
        person.call(path, body)
    ranking_server.kill()
    ranking_server.start()
    person.call("events", step)
    person.call("reviews", review | {"answers": answers_to(page["questions"], "Changed")})
    person.call("answers/demographics", {})
    assert person.call("games/1") == record
    again = person.client.post(f"{ranking_server.invitation}/consent", json=person.consent)
    assert person.link.endswith(again.json())
    tables = tables_of(ranking_server)
    assert [len(tables[name]) for name in ("participants", "games", "events")] == [1, 1, 1]
    assert (tables["games"]["happened"][0], tables["participants"]["experience"][0]) == ("Fine.", 2)


def test_a_participant_reaches_only_their_own_record(ranking_server, run):
    first, second = Participant(ranking_server, "R-secret-id"), Participant(ranking_server)
    first.watch(first.go_to("ranking"), "Orange", "Pink", text="private words")
    second.call("games/1", status=404)
    second.call("answers/ranking", ["Orange", "Pink", "Green"], 409)
    second.call("answers/demographics", {"age": "x"}, 400)
    second.call("answers/demographics", "x" * 300_000, 413)
    first.call("answers/ranking", ["Orange", "Orange", "Green"], 400)
    client, root = second.client, ranking_server.root
    for path in ("", "join/guess", "join/guess/page", "p/1/page", "docs", "static/..%2Fviewer.py"):
        assert client.get(f"{root}/{path}").status_code == 404
    taken = {"nonce": "n" * 16, "recruiter": "R-secret-id"}
    assert client.post(f"{ranking_server.invitation}/consent", json=taken).status_code == 409
    assert client.get(second.link).headers["referrer-policy"] == "no-referrer"
    assert root.startswith("http://127.0.0.1:")
    assert stat.S_IMODE(Path("study.sqlite").stat().st_mode) == 0o600

    assert first.link.removeprefix(root) in run("study", "participants").out
    run("study", "delete", "study.toml", "R-secret-id")
    first.call("page", status=404)
    assert not re.search(b"private words|R-secret-id", Path("study.sqlite").read_bytes())
    assert tables_of(ranking_server)["participants"]["participant"].tolist() == ["P002"]


def test_no_game_starts_after_the_time_limit(ranking_file):
    ranking_file.write_text(ranking_file.read_text() + "minutes = 1e-6")
    with Server(ranking_file) as server:
        (person := Participant(server)).go_to("ranking")
        person.call(
            "games", {"number": 1, "agent": "Pink", "opponent": "Green", "agent_first": True}, 409
        )
        assert person.go_to()["kind"] == "done"


def test_abstractions_are_counterbalanced_and_a_failed_check_excludes(abstraction_server, run):
    careless, leaver = Participant(abstraction_server), Participant(abstraction_server)
    careless.go_to("attention-before")
    careless.call("answers/attention-before", {"attention_before": "Star"})
    careless.go_to("path-1")
    careless.call("answers/path-1", [[0, 0], [1, 1], [1, 2]], 400)
    assert careless.go_to()["kind"] == "done"
    leaver.go_to("workload-1")
    for _ in range(7):
        Participant(abstraction_server).go_to()
    assert len(study.analysis(tables_of(abstraction_server)).trials) == 14
    leaver.go_to()
    assert not re.search('"answer"|"rewards"|"objective"', "".join(leaver.seen))
    trials = tables_of(abstraction_server)["trials"].query("not excluded")
    assert trials.groupby(["scenario", "position"]).size().tolist() == [4] * 4
    assert trials.groupby(["scenario", "objective", "groups"]).size().tolist() == [2] * 8
    assert trials.query("distortion == 0")["feature_rank"].tolist() == [1] * 4
    assert "Mixed models" in run("study", "report").out

    abstraction_server.kill()
    Path("own.csv").write_text("0.2;0.9;-0.5\n0.3;-1;0.7\n")
    assert "changed after people joined" in run("study", "serve", "--port", 0, status=2).err


@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_orders_balance_places_and_neighbours(count):
    rows = abstraction_task.orders(count)
    places = Counter(itertools.chain(*map(enumerate, rows)))
    neighbours = Counter(itertools.chain(*map(itertools.pairwise, rows)))
    assert (len(places), len(neighbours)) == (count**2, count**2 - count)
    assert len(set(places.values())) == len(set(neighbours.values())) == 1


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("minutes = 120", "minuets = 5", "ranking.minuets: Extra inputs"),
        ('"on-board", "best', '"on-bored", "best', "conditions.0.explanations.1"),
        ('id = "advice"', 'id = "winner"', "more than one column"),
        ("version = 1", "version = 2", "upgrade ibcore"),
        ("[ranking]", "[ranking", "study.toml"),
        ('worst.safetensors"', 'worst.safetensors", "random"', "random gives no scores"),
        ("hidden-worst", "twin", "too close"),
    ],
)
def test_a_faulty_study_file_is_named(ranking_file, run, before, after, message):
    ranking_file.unlink()
    shutil.copy("hidden-best.safetensors", "twin.safetensors")
    run("study", "new", "study.toml", "hidden-best.safetensors", "hidden-worst.safetensors")
    text = ranking_file.read_text().replace("200_000", "500")
    ranking_file.write_text(text.replace(before, after))
    assert message in run("study", "serve", "--port", 0, status=2).err


def test_the_placeholder_consent_stays_on_this_computer(run):
    run("study", "new", "--kind", "abstraction")
    assert "your own consent" in run("study", "serve", "--host", "0.0.0.0", status=2).err
    assert "new .toml" in run("study", "new", "--kind", "abstraction", status=2).err


@pytest.mark.parametrize(
    ("kind", "table", "rows"), [("ranking", "games", 1), ("abstraction", "trials", 2)]
)
def test_a_version_1_database_opens(kind, table, rows):
    tables = study.tables(Path(__file__).with_name(f"{kind}-format-1.sqlite"))
    assert (len(tables[table]), tables["participants"]["finished"].tolist()) == (rows, [True])
