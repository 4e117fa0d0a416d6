import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ibcore import agents, arena, mnk

GAME = mnk.Game(5, 4, 3)
RANDOM = agents.RandomAgent()


@pytest.fixture
def pool(small_network):
    mutant = agents.mutate(small_network, layer="conv3", sd=0.3)
    return {"=base": small_network, "random": RANDOM, "mutant": mutant, "chance": RANDOM}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "games.sqlite"


def assert_same(result, other):
    np.testing.assert_array_equal(result.by_seat, other.by_seat)
    pd.testing.assert_frame_equal(result.ratings(), other.ratings())
    assert result.describe() == other.describe()


@pytest.mark.parametrize("openings", [None, 3, [[0, 1], [7]]])
def test_a_growing_tournament_plays_only_what_is_new(pool, path, openings):
    def run(names, games, store=path):
        chosen = {name: pool[name] for name in names}
        return arena.round_robin(GAME, chosen, games=games, openings=openings, store=store)

    run(["mutant", "=base"], 101)
    for games in (301, 302, 77):
        assert_same(run(pool, games), run(pool, games, None))
        again = run(pool, games)
        assert (again.evaluations, again.reused_games) == (0, 6 * games)
        assert f"Reused {6 * games:,} of" in repr(again)
    assert_same(arena.Store(path).result(list(pool)), run(pool, 302, None))


@pytest.mark.parametrize("openings", [None, 5, [[0, 1], [7], []]])
def test_stored_moves_replay_to_the_stored_winner(pool, path, openings):
    result = arena.round_robin(GAME, pool, games=45, openings=openings, store=path)
    store = arena.Store(path)
    games, wins = list(store.games()), np.zeros((4, 4), int)
    for record in games:
        end = GAME.position(record.moves)
        assert end.finished[0]
        assert record.winner == (record.names[1 - len(record.moves) % 2] if end.winner[0] else None)
        if record.winner:
            loser = record.names[len(record.moves) % 2]
            wins[result.names.index(record.winner), result.names.index(loser)] += 1
    np.testing.assert_array_equal(wins, result.wins)
    assert len({(g.names, tuple(g.moves)) for g in games}) == result.distinct_games
    even, odd = (store.fetch("random", "mutant", number) for number in (6, 7))
    assert odd in games
    assert even.names == odd.names[::-1]
    assert openings != 5 or even.moves[:5] == odd.moves[:5] != store.fetch(*odd.names, 8).moves[:5]


def test_new_weights_and_other_settings_are_never_mixed_with_the_old(pool, path):
    old, new = pool["=base"], pool["mutant"]
    first = arena.round_robin(GAME, {"net": old, "random": RANDOM}, games=50, store=path)
    arena.round_robin(GAME, {"net": old, "random": RANDOM}, games=10, seed=1, store=path)
    second = arena.round_robin(GAME, {"net": new, "random": RANDOM}, games=40, store=path)
    assert_same(second, arena.round_robin(GAME, {"net": new, "random": RANDOM}, games=40))
    store, retired = arena.Store(path), f"net@{old.fingerprint[:8]}"
    assert (store.result().games, arena.Store(path, 2).result().games) == (40, 10)
    np.testing.assert_array_equal(store.result([retired, "random"]).by_seat, first.by_seat)
    assert store.result(store.names).ratings().shape == (3, 3)


def test_a_function_with_changed_weights_is_a_new_entrant(path):
    weights = np.arange(20.0).reshape(4, 5)
    pool = {"f": agents.FunctionAgent(lambda p: weights + p[:, 0], GAME), "random": RANDOM}
    for expect_play in (True, False):
        assert (arena.round_robin(GAME, pool, games=9, store=path).evaluations > 0) == expect_play
    weights[2, 2] = 50
    with pytest.warns(UserWarning, match="'f' no longer plays"):
        assert arena.round_robin(GAME, pool, games=9, store=path).evaluations > 0


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_games_export(pool, path, suffix, monkeypatch):
    monkeypatch.setattr("ibcore.arena._store.reader._ROWS_A_TABLE", 20)
    result = arena.round_robin(GAME, pool, games=10, store=path)
    arena.Store(path).export(out := path.with_suffix(f".{suffix}"))
    table = getattr(pd, f"read_{suffix}")(out)
    name = "'=base" if suffix == "csv" else "=base"
    assert (len(table), (table["winner"] == name).sum()) == (60, result.wins[0].sum())
    assert table["moves"][0] == " ".join(map(str, next(arena.Store(path).games()).moves))


JOB = """
import sys
from ibcore import agents, arena, mnk
{before}
pool = {{str(n): agents.RolloutAgent(n) for n in range(1, 5)}}
arena.round_robin(mnk.Game(5, 4, 3), pool, games=20_000, store=sys.argv[1], threads=1)
"""
FULL_DISK = (
    "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN); "
    "resource.setrlimit(resource.RLIMIT_FSIZE, (700_000, 700_000))"
)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("accident", ["SIGKILL", "SIGINT", "full disk"])
def test_a_broken_run_goes_on_to_the_same_counts(path, accident):
    pool = {str(n): agents.RolloutAgent(n) for n in range(1, 5)}
    unbroken = arena.round_robin(GAME, pool, games=20_000)
    code = JOB.format(before=FULL_DISK if accident == "full disk" else "")
    with subprocess.Popen([sys.executable, "-c", code, path], stderr=subprocess.PIPE) as job:
        if accident != "full disk":
            while job.poll() is None and not (path.exists() and path.stat().st_size > 400_000):
                time.sleep(0.002)
            job.send_signal(getattr(signal, accident))
        errors = job.communicate()[1].decode()
    assert accident != "full disk" or f"OSError: {path}" in errors
    assert 0 < arena.Store(path).result().games < unbroken.games
    assert_same(arena.round_robin(GAME, pool, games=20_000, store=path), unbroken)


def test_two_writers_take_turns(pool, path):
    def run(games, store=path):
        return arena.round_robin(GAME, pool, games=games, store=store, threads=1)

    with ThreadPoolExecutor(3) as executor:
        results = list(executor.map(run, [3001, 5000, 777]))
    assert_same(results[0], run(3001, None))
    assert_same(arena.Store(path).result(list(pool)), run(5000, None))
    assert sum(1 for _ in arena.Store(path).games()) == 30_000


def raises(planes):
    if planes.any():
        raise KeyError("lost")
    return planes[:, 0]


@pytest.mark.parametrize(
    "fault",
    [raises, lambda p: p[:, 0] * (np.nan if p.any() else 1), lambda p: p[:, 0, : 4 - p.any()]],
)
def test_a_failing_agent_is_named_and_finished_games_are_kept(pool, path, fault):
    del pool["chance"]
    with pytest.raises(agents.AgentError, match="the agent 'flaky' failed") as caught:
        arena.round_robin(GAME, pool | {"flaky": agents.FunctionAgent(fault, GAME)})
    assert 0 < caught.value.result.games < 6000
    assert "flaky" in repr(caught.value.result)
    with pytest.raises(agents.AgentError, match="'flaky'"):
        arena.round_robin(GAME, pool | {"flaky": agents.FunctionAgent(fault, GAME)}, store=path)


@pytest.mark.parametrize("version", [1, 2])
def test_no_damaged_byte_changes_the_games_silently(path, version):
    pool = {"a": agents.RolloutAgent(1), "b": RANDOM, "c": RANDOM}
    whole = arena.round_robin(GAME, pool, games=60, store=path)
    games = list(arena.Store(path).games())
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        if version == 1:
            database.execute("UPDATE blocks SET checksum = NULL")
        parts = database.execute("SELECT winners, lengths, moves FROM blocks").fetchall()
    original = path.read_bytes()
    starts = [original.index(part) for block in parts for part in block]
    for place in [start + offset for start in starts for offset in (0, 7, 31)]:
        damaged = bytearray(original)
        damaged[place] ^= 1
        path.write_bytes(damaged)
        with pytest.raises(OSError, match="damaged"):
            arena.Store(path).result()
        with pytest.warns(UserWarning, match="damaged, so they are played again"):
            assert_same(arena.round_robin(GAME, pool, games=60, store=path), whole)
        assert list(arena.Store(path).games()) == games


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE blocks SET start = start + 2, stop = stop + 2",
        "UPDATE blocks SET stop = stop - 1",
        "UPDATE blocks SET winners = 5",
        "UPDATE tournaments SET seed = '1'",
        "UPDATE entrants SET name = name || 'x'",
    ],
)
def test_damage_around_a_block_is_noticed(pool, path, statement):
    arena.round_robin(GAME, pool, games=10, store=path)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(statement)
    with pytest.raises(OSError, match="damaged"):
        arena.Store(path).result()


def test_other_files_are_refused_untouched(pool, path):
    path.write_text("precious notes, " * 100)
    with pytest.raises(OSError, match="not a database"):
        arena.round_robin(GAME, pool, store=path)
    assert path.read_text() == "precious notes, " * 100
    path.unlink()
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE mine (x)")
    with pytest.raises(ValueError, match="not an ibcore tournament store"):
        arena.round_robin(GAME, pool, store=path)


def test_a_version_1_store_opens_and_a_later_one_is_refused(path):
    shutil.copy(Path(__file__).with_name("store-format-1.sqlite"), path)
    store = arena.Store(path)
    assert (store.game, store.openings.plies, store.result().games) == (GAME, 2, 15)
    assert all(GAME.position(record.moves).finished[0] for record in store.games())
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(ValueError, match="upgrade ibcore"):
        arena.Store(path)
