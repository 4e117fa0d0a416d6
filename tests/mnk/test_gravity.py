"""Falling stones, against OpenSpiel, known counts and exact values of random play."""

import functools

import numpy as np
import pyspiel
import pytest

from ibcore import agents, arena, mnk

CONNECT_FOUR = mnk.Game(7, 6, 4, gravity=True)
RANDOM = agents.RandomAgent()


def random_games(game, count):
    starts = game.position()[np.zeros(count, int)]
    return agents.play(starts, [RANDOM], np.zeros((count, 2), int), np.arange(count))


def test_games_agree_with_openspiel_move_by_move():
    theirs = pyspiel.load_game("connect_four")
    records = random_games(CONNECT_FOUR, 300)
    for moves, winner in zip(records.moves, records.winner, strict=True):
        state, position = theirs.new_initial_state(), CONNECT_FOUR.position()
        for square in moves[moves >= 0]:
            assert np.flatnonzero(position.legal[0].any(axis=0)).tolist() == state.legal_actions()
            state.apply_action(square % 7)
            position = position.play(square)
            their_stones = [[cell != "." for cell in row] for row in str(state).split()]
            np.testing.assert_array_equal(position.boards[0] != 0, their_stones)
            assert position.finished[0] == state.is_terminal()
        assert state.returns()[0] == {0: 1, 1: -1, -1: 0}[winner]


def test_the_counts_of_positions_by_ply():
    positions, counts = CONNECT_FOUR.position(), []
    for _ in range(7):
        counts.append(len(positions))
        parents, squares = np.nonzero(positions.legal.reshape(len(positions), -1))
        children = positions[parents].play(squares)
        positions = CONNECT_FOUR.positions(np.unique(children.boards, axis=0))
    assert counts == [1, 7, 49, 238, 1120, 4263, 16422]


def test_the_first_player_wins_55_6_percent_of_random_games():
    pool = {"a": RANDOM, "b": RANDOM}
    result = arena.round_robin(CONNECT_FOUR, pool, games=400_000, openings=None)
    assert result.by_seat[:, :, 0].sum() / result.games == pytest.approx(0.556, abs=0.003)
    values = mnk.rollout_values(CONNECT_FOUR.position(), rollouts=200_000)[0]
    assert values[0, -1].mean() == pytest.approx(0.556, abs=0.002)


def exact_values(game, moves):
    """Return the mover's (win, loss, draw) after each legal square, under uniformly random play."""

    @functools.cache
    def just_moved(board):
        position = game.positions(np.reshape(board, (game.rows, game.columns)))
        if position.finished[0]:
            return np.array([1.0, 0, 0] if position.winner[0] else [0, 0, 1.0])
        return np.mean(list(after_each(position).values()), axis=0)[[1, 0, 2]]

    def after_each(position):
        squares = np.flatnonzero(position.legal)
        return {one: just_moved(tuple(position.play(one).boards.ravel())) for one in squares}

    return after_each(game.position(moves))


@pytest.mark.parametrize(
    ("sizes", "empty"),
    [
        ((3, 3, 3), 9),
        ((7, 6, 4), 8),
        ((9, 7, 5), 7),
        ((2, 13, 6), 9),
        ((1, 3, 2), 3),
        ((4, 2, 1), 8),
    ],
)
def test_rollouts_give_the_exact_values(sizes, empty):
    game = mnk.Game(*sizes, gravity=True)
    games = random_games(game, 3000).moves
    moves = games[games[:, game.squares - empty] >= 0][0, : game.squares - empty]
    values = mnk.rollout_values(game.position(moves), rollouts=100_003)[0].reshape(3, -1)
    expected = np.tile([[0.0], [1], [0]], game.squares)
    for square, outcomes in exact_values(game, moves).items():
        expected[:, square] = outcomes
    np.testing.assert_allclose(values, expected, atol=0.007)


@pytest.mark.parametrize("agent", [agents.RolloutAgent(200), agents.MCTSAgent(400)])
@pytest.mark.parametrize(
    ("moves", "wanted"), [("D D E E F F", {"C6", "G6"}), ("A B A B A", {"A3"})]
)
def test_searching_agents_win_and_block(agent, moves, wanted):
    position = CONNECT_FOUR.position(moves)
    squares = agent.choose(position[np.zeros(20, int)], np.arange(20))
    assert set(map(CONNECT_FOUR.square_name, squares)) <= wanted


def test_names_mean_squares():
    assert CONNECT_FOUR.squares_of("D d e6 A").tolist() == [38, 31, 39, 35]
    assert [CONNECT_FOUR.square_name(square) for square in (0, 38, 41)] == ["A1", "D6", "G6"]
    assert mnk.Game.parse("Connect-Four") == mnk.Game.parse(str(CONNECT_FOUR)) == CONNECT_FOUR
    line = CONNECT_FOUR.position("A A B B C C D").winning_line
    assert np.flatnonzero(line).tolist() == [35, 36, 37, 38]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: CONNECT_FOUR.position([3]), r"\(D1\) would float"),
        (lambda: CONNECT_FOUR.position().play("D5"), r"\(D5\) would float"),
        (lambda: CONNECT_FOUR.position("A A A A A A A"), "column A is full"),
        (lambda: CONNECT_FOUR.position("H"), "A1 to G6"),
        (lambda: CONNECT_FOUR.positions(np.eye(6, 7)), "floating stone on A1"),
        (lambda: arena.round_robin(CONNECT_FOUR, two(), openings=[[3]]), "would float"),
        (lambda: arena.round_robin(mnk.Game(7, 6, 4), two()), "plays 7,6,4,gravity, not 7,6,4"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


def two():
    return {"network": agents.untrained(CONNECT_FOUR, architecture="residual"), "random": RANDOM}


def test_a_function_may_score_columns():
    leftmost = agents.FunctionAgent(lambda planes: -np.indices((len(planes), 7))[1], CONNECT_FOUR)
    game = arena.replay(CONNECT_FOUR, {"a": leftmost, "b": leftmost}, openings=None)
    assert [CONNECT_FOUR.square_name(square) for square in game.moves[5:7]] == ["A1", "B6"]
    assert (len(game.moves), game.winner) == (19, "a")


def test_agent_files_and_stores_keep_gravity(tmp_path):
    pool, path = two(), tmp_path / "games.sqlite"
    agents.mutate(pool["network"], layer="stem", sd=0.1).save(tmp_path / "mutant.safetensors")
    pool["mutant"] = agents.load(tmp_path / "mutant.safetensors")
    arena.round_robin(CONNECT_FOUR, pool, games=20, store=path)
    assert arena.round_robin(CONNECT_FOUR, pool, games=30, store=path).reused_games == 60
    assert arena.Store(path).game == pool["mutant"].game == CONNECT_FOUR
    for stored in arena.Store(path).games():
        assert CONNECT_FOUR.position(stored.moves).finished[0]
