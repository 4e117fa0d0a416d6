import json
from pathlib import Path

import pandas as pd
import pytest


@pytest.mark.parametrize(
    "text",
    [
        "reward\n0.5\n1.5\n10\n11\n",
        "0.5\n1.5\n10\n11\n",
        "0.5,1.5\n10,11\n",
        "Rewards\n\nx;REWARD\n1;0,5\n2;1,5\n\n3;10\n4;11\n",
    ],
)
def test_rewards_are_read_from_a_column_or_a_grid(run, text):
    Path("rewards.csv").write_text(text)
    assert json.loads(run("explain", "rewards.csv", "--max-groups", 2, "--json").out)["values"] == [
        1,
        10.5,
    ]


def test_it_gives_a_picture_and_tables_and_replaces_nothing(run):
    Path("rewards.csv").write_text("name,reward,n,cost\n=a,0,3,9\nb_$,4,1,1\nc,10,1,2\n")
    Path("rewards-groups.png").write_text("mine")
    outputs = "--table", "t.tex", "--assignments", "a.csv"
    printed = run("explain", "rewards.csv", "--max-groups", 2, "--weight", "n", *outputs)
    assert "3 states in 2 groups" in printed.out
    assert Path("rewards-groups.png").read_text() == "mine"
    assert Path("rewards-groups-2.png").exists()
    assert r"b\_\$" in Path("t.tex").read_text()
    assert pd.read_csv("a.csv")[["name", "value"]].round(9).to_numpy().tolist() == [
        ["'=a", 1],
        ["b_$", 1],
        ["c", 10],
    ]
    by_cost = run(*["explain", "rewards.csv", "--max-groups", "2", "--group-by", "cost", "--json"])
    assert json.loads(by_cost.out)["values"] == [0, 7]


def test_a_bad_reward_is_named_by_its_row(run):
    Path("rewards.csv").write_text("x,reward\n1,2\n2,high\n")
    assert 'row 3, column reward holds "high"' in run("explain", "rewards.csv", status=2).err


def test_the_first_papers_figures_are_reproduced(run):
    run("reproduce", "abstractions", "--out", "out")
    expected = {f"figure-{n}.{kind}" for n in (1, 2, 6, 8, 9, 10) for kind in ("png", "csv")}
    assert {path.name for path in Path("out").iterdir()} == expected
    finest = pd.read_csv("out/figure-6.csv").groupby("grouped_by")["distortion"].min()
    assert (
        finest["Continuous blue"]
        < finest["Binned blue"]
        < 10 * finest["Binned blue"]
        < finest["Red"]
    )
