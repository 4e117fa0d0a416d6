"""Brute force for m,n,k games, which shares nothing with ibcore's rules or solvers."""

import functools

import numpy as np

from ibcore import mnk


@functools.cache
def lines_through(game):
    through = [[] for _ in range(game.squares)]
    for row, column in np.ndindex(game.rows, game.columns):
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
            cells = [(row + step * down, column + step * right) for step in range(game.k)]
            if all(r < game.rows and 0 <= c < game.columns for r, c in cells):
                squares = [r * game.columns + c for r, c in cells]
                for square in squares:
                    through[square].append(sum(1 << other for other in squares))
    return through


def wins(game, own, square):
    return any((own | 1 << square) & line == line for line in lines_through(game)[square])


def legal(game, taken):
    empty = [square for square in range(game.squares) if not taken >> square & 1]
    return [square for square in empty if not (game.gravity and square + game.columns in empty)]


def move_value(game, mover, opponent, turns, square):
    if wins(game, mover, square):
        return 1
    return -value(game, opponent, mover | 1 << square, turns - 1)


@functools.lru_cache(2**20)
def value(game, mover, opponent, turns):
    if not turns:
        return 0
    squares = legal(game, mover | opponent)
    if any(wins(game, mover, square) for square in squares):
        return 1
    best = -1
    for square in squares:
        best = max(best, move_value(game, mover, opponent, turns, square))
        if best == 1:
            break
    return best


def bitboards(position):
    board = position.boards.ravel()
    return [sum(1 << int(square) for square in np.flatnonzero(board == s)) for s in (1, -1)]


def minimax(position):
    """Return the value of each legal square."""
    game = position.game
    mover, opponent = bitboards(position)
    turns = game.squares - int(position.ply[0])
    squares = legal(game, mover | opponent)
    return {square: move_value(game, mover, opponent, turns, square) for square in squares}


def positions_of(game, ply, count, lost_turns=False):
    """Return positions at this ply or a little later, by random moves that end no game."""
    generator = np.random.default_rng(0)
    found = []
    for _ in range(50 * count):
        moves, sides = [], [0, 0]
        for turn in range(min(ply + generator.integers(3), game.squares - 1)):
            squares = legal(game, sides[0] | sides[1])
            quiet = [square for square in squares if not wins(game, sides[turn % 2], square)]
            safe = [square for square in quiet if not wins(game, sides[1 - turn % 2], square)]
            if not quiet:
                break
            if lost_turns and moves and generator.random() < 1 / (ply + 3):
                moves.append(moves[0])
                continue
            blocks = sorted(set(quiet) - set(safe))
            moves.append(int(generator.choice(blocks if blocks and turn < ply - 1 else quiet)))
            sides[turn % 2] |= 1 << moves[-1]
        else:
            found.append(game.position(moves, illegal_moves="forfeit"))
        if len(found) == count:
            break
    return mnk.as_positions(found)
