"""Everyone plays everyone."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore._core.progress import Progress
from ibcore._core.runner import Runner
from ibcore.agents import Agent
from ibcore.arena import _schedule
from ibcore.arena._result import Result
from ibcore.mnk import Game, require_game

MAX_AGENTS = 5000
MAX_GAMES = 10**9


def round_robin(
    game: Game,
    agents: Mapping[str, Agent],
    *,
    games: int = 1000,
    seed: int = 0,
    device: str = "cpu",
    threads: int | None = None,
    progress: Progress = False,
) -> Result:
    """Play `games` games from the empty board between every two agents.

    Each moves first in half of them; an odd game out is opened by the name that sorts first.
    """
    _check_pool(require_game(game), agents)
    games = checks.integer("games", games, 1, MAX_GAMES)
    pairs = _schedule.all_pairs(len(agents))
    with Runner(threads, progress=progress, label="Games", total=len(pairs) * games) as runner:
        return play_pairs(game, agents, pairs, games, seed, checks.device(device), runner)


def play_pairs(
    game: Game,
    pool: Mapping[str, Agent],
    pairs: NDArray[np.intp],
    games: int,
    seed: int,
    device: str,
    runner: Runner,
) -> Result:
    """Play `games` games for each pair of places in the pool, and count them."""
    by_seat, evaluations = np.zeros((len(pool), len(pool), 3), np.int64), 0
    for records in runner.map(
        _schedule.play_task, _schedule.tasks(game, pool, pairs, games, seed, device)
    ):
        np.add.at(by_seat, (*records.seats.T, records.winner), 1)  # nobody, -1, is the last
        evaluations += records.evaluations
    return Result(game, list(pool), checks.frozen(by_seat), evaluations)


def _check_pool(game: Game, agents: Mapping[str, Agent]) -> None:
    if not isinstance(agents, Mapping) or not all(isinstance(name, str) for name in agents):
        raise TypeError('agents must map names to agents, as in {"base": base, "mutant": mutant}')
    if not 2 <= len(agents) <= MAX_AGENTS:
        raise ValueError(f"agents must hold from 2 to {MAX_AGENTS:,} agents, not {len(agents):,}")
    for name, agent in agents.items():
        if not isinstance(agent, Agent):
            raise TypeError(f"agents[{name!r}] must be an agent, not {agent!r}")
        if agent.game not in (None, game):
            raise ValueError(f"agents[{name!r}] plays {agent.game}, not {game}: leave it out")
