import itertools
import json
import re
import shutil
import sqlite3
import stat
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from ibcore_web import study
from ibcore_web.study import abstraction_task, records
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
        assert ("blunders" in person.call("games/1")) == (len(page["explanations"]) == 1)
        assert not re.search("hidden|SECRETCODE|coarse|control", "".join(person.seen))
        person.call(
            "games", {"number": 3, "agent": "Pink", "opponent": "Green", "agent_first": True}
        )
        assert "SECRETCODE" in person.go_to()["url"]
    Participant(ranking_server).go_to("tutorial")
    rankings = tables_of(ranking_server)["rankings"]
    assert set(rankings["condition"].value_counts()) == {6}
    assert rankings.groupby("colour")["agent"].nunique().max() > 1

    assert "--format xlsx" in run("study", "export").err
    assert set(pd.read_csv("study-tables/games.csv")["happened"].dropna()) == {"'=1+1"}
    run("study", "export", "--format", "xlsx")
    assert set(pd.read_excel("study-tables/games.xlsx")["happened"].dropna()) == {"=1+1"}
    people = pd.read_excel("study-tables/participants.xlsx")
    assert people["condition"].notna().all()
    assert people["ranking_loss"].notna().tolist() == [True] * 6 + [False]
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
    person.call("reviews", review)
    changed = review | {"answers": answers_to(page["questions"], "Changed")}
    assert "not been saved" in person.call("reviews", changed, 409)
    person.call("answers/demographics", {}, 409)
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
    assert (
        "P001 has the recruiter's id 'R-secret-id'"
        in run("study", "delete", "study.toml", "R-secret-id").err
    )
    first.call("page", status=404)
    assert not re.search(b"private words|R-secret-id", Path("study.sqlite").read_bytes())
    assert tables_of(ranking_server)["participants"]["participant"].tolist() == ["P002"]


def test_ids_that_look_like_our_names_must_be_told_from_them(ranking_server, run):
    for recruiter in ("P002", "P001", "P007"):
        Participant(ranking_server, recruiter)
    assert "--kind" in run("study", "delete", "study.toml", "P003", status=2).err
    assert "Erased P002" in run("study", "delete", "study.toml", "P001", "--kind", "recruiter").err
    assert (
        "Erased P001" in run("study", "delete", "study.toml", "P001", "--kind", "participant").err
    )
    assert tables_of(ranking_server)["participants"]["recruiter"].tolist() == ["P007"]


def test_a_fault_names_its_question_and_a_review_can_be_a_check(ranking_file):
    review = 'review = [{id = "a", text = "Who?", options = ["Agents", "Cats"], answer = "Cats"}]'
    ranking_file.write_text(ranking_file.read_text() + review)
    with Server(ranking_file) as server:
        person = Participant(server)
        answers = answers_to(person.call("page")["questions"]) | {"experience": None}
        assert "question 4: How much" in person.call("answers/demographics", answers, 400)
        person.watch(person.go_to("ranking"), "Pink", "Green")
        person.go_to()
        assert all(
            table["excluded"].all() for name, table in tables_of(server).items() if name != "truth"
        )


@pytest.mark.parametrize(
    ("before", "after", "page"),
    [
        ("points = 7", "points = 5", "subjective"),
        ('answer = "Triangle"', 'answer = "Star"', "attention"),
        ('  { id = "comments"', '#  { id = "comments"', "feedback"),
    ],
)
def test_questions_are_fixed_once_someone_has_joined(tmp_path, run, before, after, page):
    text = study.template("abstraction")
    (file := tmp_path / "study.toml").write_text(text)
    with Server(file) as server:
        Participant(server)
    file.write_text(text.replace("How old are you?", "Your age?"))
    Server(file).kill()
    file.write_text(text.replace(before, after))
    assert f"questions ({page}) changed" in run("study", "serve", "--port", 0, status=2).err


def test_a_version_1_study_goes_on_and_lets_in_a_link_without_an_id(tmp_path):
    text = study.template("abstraction").replace("version = 2", "version = 1")
    (file := tmp_path / "study.toml").write_text(text.replace('parameter = ""', 'parameter = "id"'))
    with Server(file) as server:
        Participant(server).go_to("feedback")
    with closing(sqlite3.connect(file.with_suffix(".sqlite"), isolation_level=None)) as database:
        ((design,),) = database.execute("SELECT value FROM study WHERE key = 'design'")
        design = {key: part for key, part in json.loads(design).items() if key != "questions"}
        database.execute("UPDATE study SET value = ? WHERE key = 'design'", [json.dumps(design)])
    file.write_text(
        file.read_text().replace('  { id = "comments"', "#").replace('  { id = "hardest"', "#")
    )
    with Server(file) as server:
        assert tables_of(server)["participants"]["finished"].tolist() == [True]


def test_the_clock_stops_while_the_page_is_closed(ranking_server):
    person = Participant(ranking_server)
    person.go_to("ranking")
    ages = {"open": 500, "step": 490, "away": 470}
    person.call("events", [event(None, 0, kind=kind) | {"age": age} for kind, age in ages.items()])
    assert person.call("page")["seconds"] == pytest.approx(7200 - 30, abs=0.1)


def test_an_idle_window_changes_neither_the_place_nor_what_is_on_screen(ranking_server):
    person = Participant(ranking_server)
    person.go_to("ranking")
    person.call("games", {"number": 1, "agent": "Pink", "opponent": "Green", "agent_first": True})
    for source, kind, moves in (
        ("idle", "step", 1),
        ("busy", "step", 4),
        ("idle", "wait", 1),
        ("idle", "open", 1),
    ):
        person.call("events", [event(1, moves, kind=kind) | {"source": source}])
    assert person.call("page")["games"][0]["at"] == 4
    assert tables_of(ranking_server)["events"]["kind"].tolist() == ["step", "step", "open"]


def test_a_study_is_planned_from_simulated_readers_or_a_pilot(ranking_file, run):
    assert run("study", "plan", "--games", 3).out.startswith("Simulated readers")
    Path("pilot.csv").write_text("participant,a,b,c\n1,1,2,3\n2,2,1,3\n3,3,2,1\n4,1,3,2\n")
    arguments = "pilot.csv", "--truth", "a,b,c", "--difference", (8 / 3) ** 0.5 / 2, "--json"
    assert json.loads(run("study", "plan", *arguments).out)["needed"][0]["participants"] == 64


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
    ours = json.loads(run("study", "report", "--json").out)
    assert ours["Who took part"] == [
        {
            "condition": "all",
            "joined": 9,
            "finished": 8,
            "failed a check": 1,
            "left": 0,
            "analysed": 8,
        }
    ]
    assert {"trust", "confusing"} <= {row["item"] for row in ours["Items"]}
    assert {row["note"] for row in ours["Mixed models"]} == {"too few"}
    Participant(abstraction_server).go_to("path-1")
    run("study", "export")
    exported = json.loads(run("study", "report", "study-tables/trials.csv", "--json").out)
    assert exported == json.loads(run("study", "report", "--json").out)
    assert exported["Correlations"] == ours["Correlations"]
    half = pd.read_csv("study-tables/trials.csv").iloc[-1]
    assert (half["finished"], half["excluded"], pd.isna(half["path"])) == (False, False, True)
    ranks = pd.read_csv("study-tables/ranks.csv").query("scenario == 'own'")
    assert dict(zip(ranks["item"], ranks["reward"], strict=True))["B2"] == -1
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
        ('"on-board", "best', '"on-bored", "best', "the explanation 'on-bored'"),
        ('id = "advice"', 'id = "winner"', "more than one column"),
        ("version = 2", "version = 3", "upgrade ibcore"),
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
    assert before in text
    ranking_file.write_text(text.replace(before, after))
    assert message in run("study", "serve", "--port", 0, status=2).err


def test_the_placeholder_consent_stays_on_this_computer(run):
    run("study", "new", "--kind", "abstraction")
    assert "your own consent" in run("study", "serve", "--host", "0.0.0.0", status=2).err
    assert "new .toml" in run("study", "new", "--kind", "abstraction", status=2).err


@pytest.mark.parametrize(
    ("kind", "table", "rows"), [("ranking", "games", 1), ("abstraction", "trials", 2)]
)
def test_a_version_1_database_opens_and_is_upgraded_whole(kind, table, rows, tmp_path):
    path = Path(shutil.copy(Path(__file__).with_name(f"{kind}-format-1.sqlite"), tmp_path))
    tables = study.tables(path)
    assert (len(tables[table]), tables["participants"]["finished"].tolist()) == (rows, [True])
    with records.opened(path, create=True) as upgraded:
        assert upgraded.rows("PRAGMA user_version") == [(2,)]
    for name, after in study.tables(path).items():
        pd.testing.assert_frame_equal(after, tables[name])
