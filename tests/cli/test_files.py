"""Users' files give the right value, or a refusal that names what settles them."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from ibcore import arena, study

COUNTS = np.array([[30, 4, 1], [28, 6, 1], [3, 25, 7], [2, 9, 24], [1, 7, 27]])
BITS = 0.646
FRAME = pd.DataFrame(COUNTS, list("abcde"), list("lrn"))
DOSES = FRAME.set_axis(pd.Index([10, 20, 40, 80, 160], name="dose"))
BARE = FRAME.to_csv(index=False, header=False)
PAIRS = FRAME.stack().rename_axis(["x", "y"]).reset_index(name="cases")
SAMPLES = PAIRS.loc[PAIRS.index.repeat(PAIRS["cases"]), ["x", "y"]]
XY = "--x x --y y"


def with_totals(frame, name, is_first=False):
    frame = frame.assign(**{name: frame.sum(axis=1)})
    frame.loc[name] = frame.sum()
    return frame.iloc[np.roll(range(6), is_first), np.roll(range(4), is_first)].to_csv()


def as_r_saves(frame, separator):
    header = separator.join(f'"{name}"' for name in frame)
    rows = (separator.join([f'"{name}"', *map(str, row)]) for name, row in frame.iterrows())
    return "\n".join([header, *rows])


def by_site(name):
    halves = [PAIRS["cases"] // 2, PAIRS["cases"] - PAIRS["cases"] // 2]
    parts = [
        PAIRS[["x", "y"]].assign(site=s, **{name: n}) for s, n in zip("uv", halves, strict=True)
    ]
    return pd.concat(parts).query(f"{name} > 0").to_csv(index=False)


def samples_called(labels):
    return SAMPLES.replace(dict(zip("abcde", labels, strict=True))).to_csv(index=False)


def information(run, file, options=""):
    return json.loads(run("ib", file, "--betas", 1, "--json", *options.split()).out)["information"]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (FRAME.to_csv(index=False), ""),
        (as_r_saves(FRAME, "\t"), ""),
        (as_r_saves(FRAME, "\t").replace('"', ""), ""),
        (as_r_saves(FRAME, " "), ""),
        (as_r_saves(FRAME, " ").replace('"', ""), "--labels both"),
        (as_r_saves(DOSES.set_axis([1, 2, 3], axis=1), " "), ""),
        (with_totals(FRAME, "Row total"), ""),
        (with_totals(FRAME, "Gesamt"), ""),
        (with_totals(FRAME, "Total", is_first=True), ""),
        (with_totals(DOSES, "All"), ""),
        (with_totals(DOSES.set_axis([1, 2, 3], axis=1), "All"), ""),
        (FRAME.to_csv() + "\nSource: our lab, 2020\n", ""),
        (BARE + "Counts of all the trials\n", ""),
        (FRAME.rename(index={"a": "é"}).to_csv(sep=";").encode("cp1252"), ""),
        (
            FRAME.rename(index={"a": "\N{GREEK SMALL LETTER ALPHA}"})
            .to_csv(sep="\t")
            .encode("utf-16"),
            "",
        ),
        (samples_called(["1", "01", "001", "3.1", "3.10"]), XY),
        (samples_called(["NA", "EU", "AS", "AF", "-"]), XY),
        (samples_called(["all", "n", "sum", "max", "mean"]), XY),
        (SAMPLES.to_csv(sep=" ", index=False), XY),
        (as_r_saves(SAMPLES.set_axis(range(1, 176)), " "), XY),
    ],
)
def test_a_file_as_people_save_it_gives_the_right_value(run, text, options):
    Path("table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    assert information(run, "table.csv", options) == pytest.approx(BITS, abs=5e-4)


@pytest.mark.parametrize(
    ("text", "options", "settled_by"),
    [
        (DOSES.to_csv(), "", "--labels both"),
        (DOSES.to_csv(header=False), "", "--labels rows"),
        (FRAME.set_axis(pd.Index([17, 4, 230, 9, 8], name="id")).to_csv(), "", "--labels both"),
        ("2019,2020,2021\n" + BARE, "", "--labels columns"),
        ("1,2,3\n" + BARE, "", "--labels columns"),
        ("0.5,1,1.5\n" + BARE, "", "--labels columns"),
        ("1,2,3+\n" + BARE, "", "--labels columns"),
        (with_totals(FRAME, "Alle"), "", "--totals drop"),
        (with_totals(FRAME, "Alle", is_first=True), "", "--totals drop"),
        (FRAME.rename(index={"e": "all"}).to_csv(), "", "--totals keep"),
        (samples_called("12345") + "NA,l\nNaN,r\n", XY, "--missing drop"),
        (samples_called("abcde") + "a,\n", XY, "--missing drop"),
        (samples_called(["1", "2", "3", "4", "-"]), XY, "--missing keep"),
        (by_site("Freq"), XY, "--count Freq"),
        (by_site("cases"), XY, "--count cases"),
        (PAIRS.to_csv(index=False) + "All,l,64\nAll,r,51\nAll,n,60\n", XY, "--count cases"),
        (
            PAIRS.replace(dict(zip("abcdelrn", range(8), strict=True))).to_csv(index=False),
            "",
            f"{XY} --count cases",
        ),
    ],
)
def test_a_file_with_two_readings_is_refused_with_the_option(run, text, options, settled_by):
    Path("table.csv").write_text(text)
    (refusal,) = run("ib", "table.csv", *options.split(), status=2).err.splitlines()
    assert settled_by.split()[0] in refusal
    assert information(run, "table.csv", f"{options} {settled_by}") == pytest.approx(BITS, abs=5e-4)


@pytest.mark.parametrize("gap", ["NA", "-", "#DIV/0!", "", "oops"])
@pytest.mark.parametrize("cell", ["30,", ",4,", ",1\n"])
def test_a_bad_cell_in_the_first_row_makes_no_header(run, gap, cell):
    Path("table.csv").write_text(BARE.replace(cell, cell.replace(cell.strip(",\n"), gap), 1))
    assert gap in run("ib", "table.csv", status=2).err


def test_other_formats_are_read_or_named(run):
    scipy.io.mmwrite("sparse.mtx", scipy.sparse.coo_array(COUNTS))
    Path("table.csv.gz").write_bytes(gzip.compress(BARE.encode()))
    DOSES.to_parquet("labelled.parquet")
    FRAME.to_parquet("bare.parquet", index=False)
    SAMPLES.to_parquet("samples.parquet")
    with pd.ExcelWriter("book.xlsx") as book:
        FRAME.head(2).to_excel(book, sheet_name="Pilot")
        FRAME.to_excel(book, sheet_name="Main")
    for file in ("sparse.mtx", "table.csv.gz", "labelled.parquet", "bare.parquet"):
        assert information(run, file) == pytest.approx(BITS, abs=5e-4)
    assert information(run, "samples.parquet", XY) == pytest.approx(BITS, abs=5e-4)
    assert information(run, "book.xlsx", "--sheet main") == pytest.approx(BITS, abs=5e-4)
    assert 'sheet "Pilot" of "Pilot", "Main"' in run("ib", "book.xlsx").err
    Path("sparse.mtx").rename("sparse.txt")
    for file, kind in (("sparse.txt", "Matrix Market"), ("a.xls", "Excel"), ("a.mat", "MATLAB")):
        Path(file).touch()
        assert kind in run("ib", file, status=2).err


def test_what_was_read_is_said(run):
    Path("table.csv").write_text(f"My counts\n\n{with_totals(FRAME, 'Total')}\nSource: us\n")
    said = run("ib", "table.csv").err
    assert "5 rows ('a' to 'e') by 3 columns ('l' to 'n')" in said
    assert "'My counts', 'Source: us'" in said
    assert "last row, 'Total'" in said
    assert "last column, 'Total'" in said


def test_x_twice_is_a_joint_x_and_a_gap_breaks_a_series(run):
    Path("xor.csv").write_text("a,b,y\n" + "0,0,0\n0,1,1\n1,0,1\n1,1,0\n" * 3)
    assert information(run, "xor.csv", "--x a --x b --y y --assignments out.csv") == 1
    assert Path("out.csv").read_text().startswith("x1,x2,")
    Path("series.csv").write_text("x,y\n0,0\n1,1\nNA,0\n1,1\n0,0\n")
    printed = run("ib", "series.csv", *XY.split(), "--window-x", 2, "--missing", "drop")
    assert "same 2 samples" in printed.out


def test_measurements_are_never_counted(run):
    pd.DataFrame(np.random.default_rng(0).normal(size=(500, 2))).to_csv("t.csv", header=["x", "y"])
    assert "bins" in run("ib", "t.csv", *XY.split(), "--count", "none", "--discrete", status=2).err


@pytest.mark.parametrize(
    "text",
    [
        "state,reward\na,\N{MINUS SIGN}1\nb,2\nc,8\nd,9\nTotal,18\n",
        "x,y,reward\n0,0,-1\n0,1,2\n1,0,8\n1,1,9\nMean,,4.5\nSD,,4.8\n",
        ",reward\n0,9\n1,2\n2,8\n3,-1\n",
        "reward\n9\n2\n8\n-1\n\nAll values are in points\n",
    ],
)
def test_a_reward_table_has_no_state_that_is_not_one(run, text):
    Path("rewards.csv").write_text(text)
    record = json.loads(run("explain", "rewards.csv", "--max-groups", 2, "--json").out)
    assert record["values"] == [0.5, 8.5]


def test_a_state_that_never_occurs_needs_no_reward(run):
    Path("rewards.csv").write_text("reward,visits\n1,1\nNA,0\n3,1\n")
    assert (
        "2 states in 1 group"
        in run("explain", "rewards.csv", "--weight", "visits", "--max-groups", 1).out
    )


BOOK = [[30, 11], [13], [12, 14, 21]]
RAGGED = pd.DataFrame(map(pd.Series, BOOK))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (RAGGED.to_csv(), ""),
        (RAGGED.set_axis([7, 2, 5]).to_csv(), ""),
        (pd.DataFrame({"moves": BOOK}).to_csv(), ""),
        (RAGGED.to_csv(header=False), "--labels rows"),
        (RAGGED.to_csv(index=False), "--labels columns"),
        ('"","V1","V2","V3"\n"1",30,11,NA\n"2",13,NA,NA\n"3",12,14,21\n', ""),
        ('"V1" "V2" "V3"\n"1" 30 11 NA\n"2" 13 NA NA\n"3" 12 14 21\n', ""),
        ("first,second,third\n30,11\n13\n12,14,21\n", ""),
        ("Our book\n30 11\n13\n12 14 21\n", ""),
        ("30, 11\n13\n12, 14, 21\n", ""),
    ],
)
def test_openings_are_read_without_their_labels(run, text, options):
    Path("book.csv").write_text(text)
    command = "tournament random rollouts:1 --games 2 --openings book.csv"
    if options:
        assert "--labels" in run(*command.split(), status=2).err
    run(*command.split(), *options.split())
    assert arena.Store("ibcore-games.sqlite").openings.book == tuple(map(tuple, BOOK))


@pytest.mark.parametrize(
    ("text", "line"), [("-2,-1, 3,-4\n5,6\n", 1), ("5,6\n7,8.5\n", 2), ("5,x\n7,8\n", 1)]
)
def test_a_bad_opening_is_named_by_its_line(run, text, line):
    Path("book.csv").write_text(text)
    refusal = run("tournament", "random", "rollouts:1", "--openings", "book.csv", status=2).err
    assert f"line {line} " in refusal or f"row {line} " in refusal


def test_games_logged_elsewhere_get_the_stores_ratings(run):
    def ratings(*arguments):
        rows = json.loads(run("results", *arguments, "--json").out)["standings"]
        return pytest.approx({row["agent"]: row["elo"] for row in rows}, abs=0.01)

    run("tournament", "random", "rollouts:1", "mcts:9", "--game", "3,3,3", "--games", 40)
    expected = ratings("--export", "games.parquet").expected
    games = pd.read_parquet("games.parquet")
    games.to_csv("from-r.csv", na_rep="NA")
    results = np.where(games["winner"].fillna("") == games["first"], "1-0", "0-1")
    results = np.where(games["winner"].isna(), "1/2-1/2", results)
    chess = pd.DataFrame({"White": games["first"], "Black": games["second"], "Result": results})
    chess.to_csv("chess.csv", sep=";", index=False)
    tags = (
        '[Event "?"]\n[White "{}"]\n[Black "{}"]\n[Result "{}"]\n\n1. e4 {{a\n[%clk 1]}} {} {}\n\n'
    )
    rows = [*chess.to_numpy(), ("random", "mcts:9", "*")]
    Path("log.pgn").write_text(
        "".join(tags.format(*row, at, row[2]) for at, row in enumerate(rows))
    )
    for file in ("games.parquet", "from-r.csv", "chess.csv", "log.pgn"):
        assert ratings(file) == expected
    assert "1 unfinished game" in run("results", "log.pgn").err
    assert "40 games" in run("results", "--store", "log.pgn", "random", "mcts:9").out


def test_a_studys_games_are_matched_to_their_participants(run):
    Path("ranks.csv").write_text("participant,a,b\nP1,1,2\nP2,2,1\n")
    Path("games.csv").write_text(
        "participant,agent,opponent,winner\np1,a,B,NA\nP02,b,a,b\nP3,a,b,a\n"
    )
    command = "study", "report", "ranks.csv", "--truth", "a,b", "--games", "games.csv", "--json"
    assert "Left out 1 games of 'P3'" in run(*command).err
    found = study.RankingStudy("ranks.csv", ["a", "b"], games="games.csv").participants()
    assert found[["games", "underdog_wins"]].to_numpy().tolist() == [[1, 0], [1, 1]]
    Path("games.csv").write_text("participant,agent,opponent\n1,a,b\n")
    assert "none of its participants" in run(*command, status=2).err
