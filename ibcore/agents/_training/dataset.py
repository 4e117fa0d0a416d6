"""Positions with rollout targets, to learn from."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks, seeds
from ibcore._core.files import FilePath, atomic_write
from ibcore._core.progress import Progress
from ibcore._core.runner import Runner, checkpoint, uncounted
from ibcore.agents._contract.agent import Agent
from ibcore.agents._contract.loop import Records, play
from ibcore.agents._players.builtin import RandomAgent, RolloutAgent
from ibcore.mnk import Game, Positions, as_positions, require_game, rollout_values

MAX_SQUARES = 2**28  # positions x squares
VERSION = 2
_BLOCK = 512  # positions that share a stream; fixed, so that the threads do not matter
_PLAYERS = (RandomAgent(), RolloutAgent(4), RolloutAgent(16), RolloutAgent(48))
_POSITIONS_A_GAME = 4


class Dataset(NamedTuple):
    """Positions with targets for a network to learn, as `dataset` returns them.

    Attributes:
        positions: The positions.
        targets: Their (positions, 3, rows, columns) values from `mnk.rollout_values`.

    Example:
        >>> import numpy as np
        >>> from ibcore import agents, mnk
        >>> agents.dataset(mnk.Game(4, 3, 3), 10).save("examples.npz")
        >>> with np.load("examples.npz") as saved:
        ...     print(saved["planes"].shape, saved["game"].tolist())
        (10, 2, 3, 4) [4, 3, 3]
    """

    positions: Positions
    targets: NDArray[np.float32]

    def save(self, path: FilePath) -> None:
        """Write a .npz with `planes`, `targets`, `game` (columns, rows, k), `gravity`, `version`.

        Args:
            path: The file to write.
        """
        game = self.positions.game
        with atomic_write(path) as file:
            np.savez(
                file,
                planes=self.positions.planes,
                targets=self.targets,
                game=[game.columns, game.rows, game.k],
                gravity=game.gravity,
                version=VERSION,
            )


def dataset(
    game: Game,
    size: int,
    *,
    rollouts: int = 128,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = False,
) -> Dataset:
    """Make examples on which to train a network of your own.

    The positions come from games between random and rollout players of mixed strength.

    Args:
        game: The game to play.
        size: How many positions to make.
        rollouts: How many random games value each move. More make the targets less noisy.
        seed: One seed gives one result.
        threads: By default one for each core. The result does not depend on it.
        progress: True for a bar, or a function of the positions done and their total.

    Returns:
        The `positions`, and as `targets` each move's shares of wins, losses and draws.

    Example:
        >>> from ibcore import agents, mnk
        >>> positions, targets = agents.dataset(mnk.Game(4, 3, 3), 100)
        >>> positions.planes.shape, targets.shape
        ((100, 2, 3, 4), (100, 3, 3, 4))
    """
    size = checks.integer("size", size, 1, MAX_SQUARES // require_game(game).squares)

    def block(start: int) -> Dataset:
        generator = seeds.generator(seed, "dataset", start)
        count = min(_BLOCK, size - start)
        with uncounted():
            games = math.ceil(count / _POSITIONS_A_GAME)
            seats = generator.integers(len(_PLAYERS), size=(games, 2))
            records = games_between(game, _PLAYERS, seats, generator)
            lengths = (records.moves >= 0).sum(axis=1)
            which = np.arange(count) % games
            plies = generator.integers(lengths[which])
            labelled = with_targets(positions_in(game, records, which, plies), rollouts, generator)
        checkpoint(count)
        return labelled

    with Runner(threads, progress=progress, label="Positions", total=size) as runner:
        positions, targets = zip(*runner.map(block, range(0, size, _BLOCK)), strict=True)
    return Dataset(as_positions(positions), np.concatenate(targets))


def games_between(
    game: Game,
    players: Sequence[Agent],
    seats: NDArray,
    generator: np.random.Generator,
    device: str = "cpu",
) -> Records:
    """Play a game from the empty board for each row of seats."""
    starts = game.position()[np.zeros(len(seats), int)]
    streams = generator.integers(2**63, size=len(seats))
    return play(starts, players, seats, streams, device=device)


def positions_in(game: Game, records: Records, which: NDArray, plies: NDArray) -> Positions:
    """Return the position of game `which[i]` before ply `plies[i]`. No turn may have been lost."""
    # The ply at which each square was taken. A spare last column takes the moves of -1.
    played_at = np.full((len(records.moves), game.squares + 1), game.squares)
    np.put_along_axis(played_at, records.moves.astype(np.intp), np.arange(game.squares), axis=1)
    age = plies[:, None] - played_at[which, :-1]
    owners = 1 - 2 * (age % 2)  # a stone of even age is the mover's, +1
    boards = np.where(age > 0, owners, 0)
    return game.positions(boards.reshape(-1, game.rows, game.columns))


def with_targets(positions: Positions, rollouts: int, generator: np.random.Generator) -> Dataset:
    """Value the positions."""
    seed = int(generator.integers(2**63))
    return Dataset(positions, rollout_values(positions, rollouts=rollouts, seed=seed, threads=1))
