import importlib.metadata
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from ibcore import ib


def test_the_demo_writes_its_figures_and_says_where(run, tmp_path):
    assert str(tmp_path / "ibcore-demo") in run("demo").out
    assert len(list(Path("ibcore-demo").glob("*.png"))) == 3


def test_ib(run):
    Path("channel.csv").write_text("45;5\n5;45\n")
    record = json.loads(run("ib", "channel.csv", "--betas", "2,0", "--json").out)
    assert record["complexity"] == pytest.approx([0.696433, 0], abs=1e-6)
    assert "I(X;Y) = 0.5310 bits" in run("ib", "channel.csv", "--figure", "curve.svg").out
    assert "<svg" in Path("curve.svg").read_text()


def test_a_row_for_each_pair_gives_the_matrixs_curve_and_is_never_taken_for_samples(run):
    Path("matrix.csv").write_text(",a,b\np,45,5\nq,5,40\n")
    Path("pairs.csv").write_text("X;Y;Trials\nq;b;40\np;a;45\np;b;5\nq;a;5\n")
    pairs = "ib", "pairs.csv", "--x", "x", "--y", "y"
    assert run(*pairs, "--count", "trials").out == run("ib", "matrix.csv").out
    assert '--count "Trials"' in run(*pairs, status=2).err
    assert "--count" in run("ib", "pairs.csv", status=2).err
    assert "I(X;Y) = 0.0000" in run(*pairs, "--count", "none").out


def test_version(run):
    assert run("--version").out.split() == ["ibcore", importlib.metadata.version("ibcore-xai")]


def test_rollouts(run):
    arguments = "rollouts", "--game", "3,3,3", "--moves", "0,3,1,4"
    assert "C1 (square 2) wins 100.0%" in run(*arguments).out
    assert json.loads(run(*arguments, "--json").out)["win"][0] == [0, 0, 1]


def test_a_tournament_keeps_names_as_text(run, small_network):
    name = "[red]$^$"
    torch.save({k: torch.tensor(v) for k, v in small_network.weights.items()}, f"{name}.pth")
    arguments = "tournament", f"{name}.pth", "random", "--game", "5,4,3", "--games", 10
    assert name in run(*arguments, "--figure", "matchups.png").out
    assert json.loads(run(*arguments, "--json").out)["names"] == [name, "random"]


def test_the_papers_agents_rank_in_the_papers_order(run, paper_files):
    printed = run("tournament", *paper_files[::-1], "--openings", "none", "--json")
    standings = json.loads(printed.out)["standings"]
    assert [row["agent"] for row in standings] == [path.stem for path in paper_files]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ib missing.csv", "missing.csv: No such file"),
        ("ib table.png --figure table.png", "is an input"),
        ("ib table.png --figure table.txt", "must end in"),
        ("rollouts --game 9,4", "columns,rows,k"),
        ("rollouts --moves a", "not a square"),
        ("tournament random random", "given twice"),
        ("tournament random runs/*.pt", "no such file"),
        ("tournament random table.png", "damaged"),
    ],
)
def test_bad_input_gets_one_line(run, arguments, message):
    Path("table.png").write_text("1,2\n3,4\n")
    (line,) = run(*arguments.split(), status=2).err.splitlines()
    assert message in line


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, text=True, env=os.environ | environment)


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("ibcore, ibcore_cli", {"numpy"}),
        ("ibcore.ib", {"numba", "torch", "pandas"}),
        ("ibcore.arena", {"torch"}),
    ],
)
def test_imports_are_light(module, unwanted):
    assert not unwanted & set(python(f"import sys, {module}; print(*sys.modules)").split())


def test_a_second_run_compiles_nothing():
    code = """
from numba.core import event
from ibcore import agents, arena, mnk
game = mnk.Game(4, 3, 3)
with event.install_recorder("numba:compile") as compiled:
    mnk.rollout_values(game.position([1]))
    arena.round_robin(game, {"a": agents.untrained(game), "b": agents.RandomAgent()}, games=10)
print(len(compiled.buffer))
"""
    python(code)
    assert python(code).strip() == "0"


def test_ib_reads_trials_of_samples_and_writes_tables(run):
    rows = [f"{trial};{'=ab'[t % 3]};{t % 3}" for trial in (1, 2) for t in range(10)]
    Path("samples.csv").write_text("Trial;Seen;Said\n" + "\n".join(rows))
    arguments = "ib samples.csv --x seen --y said --trial trial --window-x 2 --betas 9"
    outputs = "--csv curve.csv --assignments clusters.csv --save curve.npz --figure curve.png"
    assert "same 18 samples" in run(*arguments.split(), *outputs.split()).out
    assert "baseline" in Path("curve.csv").read_text()
    assert Path("clusters.csv").read_text().splitlines()[:2] == ["x1,x2,beta 9", "'=,a,0"]
    assert ib.Curve.load("curve.npz").joint.shape == (3, 3)
