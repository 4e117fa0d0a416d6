import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from ibcore import agents, arena, mnk, plot
from ibcore_web import Viewer

GAME = mnk.Game(5, 4, 3)


@pytest.mark.parametrize("openings", [None, 3, [[0], [1, 2]]])
def test_a_replay_is_the_tournaments_game_with_the_real_scores(small_network, tmp_path, openings):
    pool = {"net": small_network, "chance": agents.RandomAgent()}
    arena.round_robin(GAME, pool, games=6, openings=openings, store=tmp_path / "s")
    store = arena.Store(tmp_path / "s")
    for number in range(6):
        stored = store.fetch(*pool, number)
        replay = arena.replay(GAME, pool, number=number, openings=openings)
        assert (replay.names, list(replay.moves), replay.winner) == (
            stored.names,
            stored.moves,
            stored.winner,
        )
        np.testing.assert_array_equal(store.replay(pool, number).scores, replay.scores)
        assert replay.opening == (
            {0: 1, 1: 2}[replay.moves[0]] if isinstance(openings, list) else openings or 0
        )
        for ply in replay.decisions("net"):
            expected = small_network.scores(GAME.position(replay.moves[:ply]))[0]
            np.testing.assert_array_equal(replay.scores[ply], expected)
        assert not replay.decisions("chance")
    assert arena.replay(GAME, pool).names[0] == "net"
    with pytest.raises(ValueError, match="did not play"):
        store.replay(pool | {"net": small_network.with_policy(temperature=1)})


def test_a_lost_turn_leaves_the_board_as_it_was():
    replay = arena.Replay.of(GAME, {"a": None, "b": None}, [0, 0, 1, 5, 2])
    assert (replay.boards[-1, 0].tolist(), replay.line, replay.winner) == (
        [0, 0, 0, -1, -1],
        [0, 1, 2],
        "a",
    )


def test_the_figures_show_every_score(small_network, tmp_path):
    replay = arena.Replay.of(GAME, {"$a": small_network, "b": None}, [0, 7, 1, 9, 2])
    for draw in (plot.scores_through_time, plot.scores_best_to_worst):
        figure = draw(replay, moves=4)
        drawn = np.concatenate([dots.get_offsets()[:, 1] for dots in figure.axes[0].collections])
        assert set(drawn) == set(replay.scores[[0, 2]].ravel())
        plot.save(figure, tmp_path / "f.png")
    figure = plot.scores_on_board(replay)
    assert len(figure.axes[0].lines) == 20
    plot.save(figure, tmp_path / "f.png")
    image = (figure := plot.scores_in_groups(replay, groups=2)).axes[0].images[0].get_array()
    assert (image.count(), len(set(image.compressed()))) == (16, 2)
    plot.save(figure, tmp_path / "f.png")


def test_watch_writes_a_played_or_a_stored_game(run):
    run("tournament", "pretrained", "random", "--games", 4)
    run("watch", "pretrained", "random", "--number", 3)
    run("watch", "pretrained", "random", "--number", 3, "--store", "ibcore-games.sqlite")
    first, second = sorted(Path().glob("pretrained-v-random*.html"))
    assert record_in(first) == record_in(second)
    assert record_in(first)["opening"] == 4
    source = "Game 3 of tournament 1 of ibcore-games.sqlite (9,4,4 from 4 random moves, seed 0)"
    assert source in first.read_text()


def test_the_viewer_takes_one_explanation_by_name():
    replay = arena.Replay.of(GAME, {"a": None, "b": None}, [0, 1])
    assert Viewer(replay, show="groups").html() == Viewer(replay, show=["groups"]).html()


def record_in(page):
    return json.loads(re.search('id="data">(.*)</script>', Path(page).read_text())[1])["record"]


def test_watch_chooses_the_stored_tournament_by_the_options_or_refuses(run):
    settings = [["--seed", 1], ["--openings", "none"], ["--game", "5,4,4"], ["--seed", 2]]
    players = "random", "rollouts:1"
    for options in settings:
        run("tournament", *players, "--games", 2, "--store", "s", *options)
    run("tournament", "random", "rollouts:2", "--games", 2, "--store", "s", "--seed", 3)
    for asked, options in [*zip(settings, settings, strict=True), ([], settings[-1])]:
        run("watch", *players, "--out", "played.html", *options)
        run("watch", *players, "--out", "stored.html", "--store", "s", *asked)
        assert record_in("stored.html") == record_in("played.html")
    for options in (["--seed", 9], ["--tournament", 1, "--seed", 2], ["--openings", 3]):
        assert "no tournament" in run("watch", *players, "--store", "s", *options, status=2).err
    assert "did not play" in run("watch", *players, "--store", "s", "--seed", 3, status=2).err


def test_watch_finds_an_entrant_by_its_weights_with_its_stored_policy(run, small_network):
    paths = ["runs/a/model.safetensors", "runs/b/model.safetensors"]
    small_network.save(paths[0])
    agents.mutate(small_network, layer="conv1", sd=1).save(paths[1])
    run("tournament", *paths, "random", "--games", 2, "--temperature", 0.5, "--store", "s")
    for path in paths:
        shutil.copy(path, "moved.safetensors")
        for given in (path, "moved.safetensors"):
            run("watch", given, "random", "--store", "s", "--out", "game.html")
            stored = arena.Store("s").fetch(path, "random", 1)
            assert (stored.names[0], stored.moves) == (path, record_in("game.html")["moves"])
    refusal = run("watch", paths[0], "random", "--store", "s", "--temperature", 0, status=2)
    assert "this policy, did not play" in refusal.err
