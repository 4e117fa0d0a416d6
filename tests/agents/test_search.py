import functools

import numpy as np
import pytest

from ibcore import agents, arena, mnk
from tests import truth


def test_tree_search_makes_no_mistake_in_any_position_of_tic_tac_toe():
    game = mnk.Game(3, 3, 3)

    @functools.cache
    def move_values(cells):
        values = {}
        for square in np.flatnonzero(np.array(cells) == 0):
            board = np.array(cells)
            board[square] = 1
            if truth.has_line(board.reshape(3, 3), 1, 3):
                values[square] = 1
            else:
                values[square] = -max(move_values(tuple(-board)).values(), default=0)
        seen[cells] = values
        return values

    seen = {}
    move_values((0,) * 9)
    open_games = [cells for cells, values in seen.items() if values]
    squares = agents.MCTSAgent(10_000).choose(
        game.positions(np.reshape(open_games, (-1, 3, 3))), np.arange(4520)
    )
    assert all(
        seen[cells][square] == max(seen[cells].values())
        for cells, square in zip(open_games, squares, strict=True)
    )


@pytest.mark.parametrize("sizes", [(19, 19, 5), (9, 4, 4), (4, 12, 9), (19, 1, 10)])
@pytest.mark.parametrize("agent", [agents.MCTSAgent(1), agents.RolloutAgent(300)])
def test_a_win_is_taken_in_every_direction(sizes, agent):
    game = mnk.Game(*sizes)
    lines = game.geometry.lines[:: 1 + len(game.geometry.lines) // 25].astype(int)
    boards = np.zeros((len(lines), game.squares), int)
    np.put_along_axis(boards, np.delete(lines, 1, axis=1), 1, axis=1)
    positions = game.positions(boards.reshape(-1, game.rows, game.columns))
    assert (positions.play(agent.choose(positions, np.arange(len(lines)))).winner == -1).all()


def test_more_search_is_stronger():
    pool = {
        "tree": agents.MCTSAgent(2000),
        "little": agents.MCTSAgent(60),
        "flat": agents.RolloutAgent(30),
        "random": agents.RandomAgent(),
    }
    wins = arena.round_robin(mnk.Game(7, 5, 4), pool, games=100).wins
    assert wins[0, 1] > 75
    assert wins[:3, 3].min() > 85
