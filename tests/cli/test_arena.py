import json
from pathlib import Path

import pandas as pd
import pytest

from ibcore import agents, mnk

SMALL = "--game", "5,4,4"


def test_a_tournament_is_kept_rated_and_exported(run):
    first = run("tournament", "random", "rollouts:2", *SMALL, "--games", 50, "--json")
    files = "--standings", "s.csv", "--matchups", "m.parquet", "--ratings-figure", "r.svg"
    more = run("tournament", "rollouts:9", "--against", "random", "rollouts:2", *SMALL, *files)
    assert "2,000 games" in more.out
    assert pd.read_csv("s.csv")["agent"].tolist() == ["rollouts:9", "rollouts:2", "random"]
    assert len(pd.read_parquet("m.parquet")) == 4
    assert "rollouts:9" in Path("r.svg").read_text()
    again = run("results", "random", "rollouts:2", "--json", "--export", "games.csv")
    assert json.loads(again.out) == json.loads(first.out)
    assert len(pd.read_csv("games.csv")) == 50
    assert "4 random moves" in run("results", "--list").out
    assert "an input" in run("results", "--store", "s.csv", "--export", "s.csv", status=2).err


def test_rank_and_match(run):
    record = json.loads(run("rank", "random", "rollouts:9", *SMALL, "--no-store", "--json").out)
    assert (record["order"], record["ties"]) == (["rollouts:9", "random"], [])
    assert record["openings"] == "4 random moves"
    assert "H1: rollouts:9 leads" in run("match", "rollouts:9", "random", *SMALL, "--no-store").out
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "decision", "status"),
    [
        (["rollouts:9", "--against", "random", "rollouts:1"], "pass", 0),
        (["rollouts:1", "--against", "random", "rollouts:50", "--margin", 30], "weaker", 1),
        (["rollouts:9", "--against", "rollouts:10", "--max-games", 10], "undecided", 3),
    ],
)
def test_the_gate_has_a_status_for_each_decision(run, arguments, decision, status):
    printed = run("gate", *arguments, *SMALL, "--json", status=status)
    assert json.loads(printed.out)["decision"] == decision


def test_the_commands_say_what_their_games_cannot_show(run):
    agents.pretrained(mnk.Game(9, 4, 4)).save("twin.safetensors")
    greedy = "--temperature", 0, "--openings", "none"
    printed = run("tournament", "pretrained", "twin.safetensors", *greedy).out
    assert "holds for that start alone" in printed
    assert "nan" not in printed
    record = run("tournament", "pretrained", "twin.safetensors", *greedy, "--json")
    assert "NaN" not in record.out
    assert "Reused 1,000 of the 1,000 games" in record.err
    gate = run("gate", "pretrained", "--against", "twin.safetensors", *greedy, status=3)
    assert gate.out.endswith("undecided: add openings.\n")


def test_the_board_that_a_file_cannot_show_is_said(run, paper_files):
    printed = run("match", paper_files[0], "random", "--game", "4,9,4", "--max-games", 2)
    assert printed.err.count("4,9,4 is assumed: 4 columns, 9 rows") == 1
    with pytest.warns(UserWarning, match="4,9,4 is assumed.*play 9,4,4"):
        agents.load(paper_files[0], mnk.Game(4, 9, 4))


def test_a_policy_can_go_back_to_the_papers(run):
    base = agents.pretrained(mnk.Game(9, 4, 4))
    greedy = base.with_policy(temperature=0)
    assert greedy.with_policy(temperature=None).fingerprint == base.fingerprint
    assert greedy.with_policy(illegal_moves="forfeit").temperature == 0
    greedy.save("pretrained.safetensors")
    expected = run("tournament", "pretrained", "mcts:50", "--no-store").out
    assert (
        run("tournament", "pretrained.safetensors", "mcts:50", "--temperature", "paper").out
        == expected
    )


def test_no_error_of_the_gate_looks_like_a_verdict(run, monkeypatch):
    Path("faulty.py").write_text("def make(): raise RuntimeError('no weights')")
    monkeypatch.syspath_prepend(".")
    assert "no weights" in run("gate", "faulty:make", "--against", "random", status=2).err
    assert "no such file" in run("gate", "new.pt", "--against", "random", status=2).err


@pytest.mark.parametrize("text", ["0,1\n7\n", '\ufeffMy openings\r\n\r\n"0";"1"\r\n7;\r\n;\r\n'])
def test_openings_come_from_a_file(run, text):
    Path("book.csv").write_bytes(text.encode())
    run("tournament", "random", "rollouts:1", "--openings", "book.csv", "--games", 4)
    run("results", "--export", "games.csv")
    starts = sorted(moves.split()[0] for moves in pd.read_csv("games.csv")["moves"])
    assert starts == ["0", "0", "7", "7"]


def test_commands_work_on_a_cluster(run, cluster):
    Path("joint.csv").write_text("9,1,3\n2,8,1\n1,1,7\n")
    for command in (["tournament", "random", "rollouts:1", "--no-store"], ["ib", "joint.csv"]):
        assert run(*command, "--scheduler", cluster.scheduler.address).out == run(*command).out


def test_table_one_is_printed_beside_the_papers(run, data):
    lines = run("reproduce", "tournament", data / "ranking-mutants").out.splitlines()
    rows = [line.replace("%", "").split() for line in lines if line.strip().startswith("agent")][1:]
    assert [row[4] for row in rows] == ["4470", "3811", "2712", "2017", "1474", "503"]
    assert all(abs(float(row[7]) - float(row[8])) < 6 for row in rows)
