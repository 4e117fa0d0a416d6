from pathlib import Path

import numpy as np
import pytest

from ibcore import agents, arena, mnk, plot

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
    assert first.read_text() == second.read_text()
