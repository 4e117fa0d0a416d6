"""Audits agents: gathers positions, asks for their moves, and has those judged."""

import functools
import math
from collections.abc import Mapping
from types import EllipsisType

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks, seeds
from ibcore._core.progress import Progress
from ibcore._core.runner import Runner, uncounted
from ibcore.agents import Agent, AgentError, ScoringAgent
from ibcore.arena._audits import suite
from ibcore.arena._audits.findings import Audit
from ibcore.arena._audits.judging import NOT_ASKED, Cases, Verdicts, agreement, judge
from ibcore.arena._playing.boards import BoardReferee, play_named
from ibcore.arena._playing.games import check_pool, checked_openings, require_board
from ibcore.arena._playing.openings import OpeningsLike
from ibcore.arena._store.reader import Store
from ibcore.mnk import Game, Positions
from ibcore.mnk._prover import checked_nodes, nodes_worth, parts
from ibcore.mnk._turns import distinct
from ibcore_ext.common.streams import content_streams

MAX_POSITIONS = 1_000_000
MAX_CHOICES = 20_000_000
_MILLISECONDS_A_QUESTION = 0.6
_MAPPED_POSITIONS = 200  # in which every move is solved, to compare scores with


def audit(
    game: Game | Store,
    agents: Mapping[str, Agent] | None = None,
    *,
    positions: int = 3000,
    nodes: int | EllipsisType | None = ...,
    openings: OpeningsLike = "random",
    seed: int = 0,
    device: str = "cpu",
    threads: int | None = None,
    progress: Progress = False,
) -> Audit:
    """Count the mistakes that agents make on one suite of positions from their games.

    Args:
        game: The game, in which the agents then play each other to make the suite. Or a `Store`,
            to take the suite from its games.
        agents: The agents by name. With a store and no agents, the stored moves are judged. Each
            entrant then has positions of its own, so their rates cannot be compared.
        positions: The size of the suite, if the games hold that many distinct positions.
        nodes: The solver's budget for each position and move, as for `mnk.solve`. The default
            depends on the game, and takes under a millisecond.
        openings: Where the games start, as for a tournament. A store has its own.
        seed: One seed gives one result.
        device: Where networks run.
        threads: By default one for each core.
        progress: True for a bar, or a function of the positions done and their total.

    Returns:
        An `Audit`, whose `to_frame()` has each agent's rates.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> pool = {"solver": agents.SolverAgent(), "random": agents.RandomAgent()}
        >>> found = arena.audit(mnk.Game(3, 3, 3), pool, positions=500)
        >>> (found.to_frame()["blunders"] > 0).to_dict()
        {'solver': False, 'random': True}
    """
    board = require_board(game.game if isinstance(game, Store) else game)
    if agents is not None or not isinstance(game, Store):
        check_pool(board, agents, fewest=1)  # type: ignore[arg-type]
    pool = dict(agents or {})
    size = checks.integer("positions", positions, 1, MAX_POSITIONS)
    budget = nodes_worth(board, _MILLISECONDS_A_QUESTION) if nodes is ... else checked_nodes(nodes)
    device = checks.device(device)
    names = list(pool)
    if isinstance(game, Store):
        entrants, games = suite.stored(game, board, size)
        names = names or entrants
    checks.integer("positions x agents", size * len(names), 1, MAX_CHOICES)
    if not isinstance(game, Store):
        referee = BoardReferee(board, checked_openings(board, openings), seed)
        games = suite.played(referee, pool, size, device)

    decisions = games.decisions(board)
    candidates = distinct(decisions.positions)[0] if pool else np.arange(len(decisions.games))
    decisions = decisions.take(seeds.generator(seed, "suite").permutation(candidates)[:size])
    batch = decisions.positions
    choices = np.full((len(batch), len(names)), NOT_ASKED, np.int16)
    is_mapped = np.zeros(len(batch), bool)
    if any(isinstance(agent, ScoringAgent) for agent in pool.values()):
        is_mapped[:: math.ceil(len(batch) / _MAPPED_POSITIONS)] = True
    with Runner(threads, progress=progress, label="Auditing", total=len(batch)) as runner:
        if pool:
            ask = functools.partial(_choices, batch, seed=seed, device=device)
            choices[:] = np.column_stack(list(runner.map(ask, pool.items())))
        else:
            movers = games.seats[decisions.games, batch.ply % 2]
            choices[np.arange(len(batch)), movers] = decisions.squares
        tasks = (Cases(batch[rows], choices[rows], is_mapped[rows]) for rows in parts(len(batch)))
        judged = list(runner.map(functools.partial(judge, nodes=budget), tasks))
    verdicts = Verdicts(*map(np.concatenate, zip(*judged, strict=True)))

    agreements = np.full(choices.shape, np.nan)
    for place, (name, agent) in enumerate(pool.items()):
        if isinstance(agent, ScoringAgent):
            with AgentError.blaming(f"the agent {name!r}"):
                scores = agent.scores(batch[is_mapped], device=device, threads=threads)
            flat = np.reshape(scores, (-1, board.squares))
            agreements[is_mapped, place] = agreement(flat, verdicts.square_blunders)
    return Audit(
        names=names,
        positions=batch,
        choices=checks.frozen(choices),
        nodes=budget,
        _agents=pool,
        _moves=games.moves,
        _games=decisions.games,
        _verdicts=verdicts,
        _agreement=agreements,
    )


def _choices(
    batch: Positions, entry: tuple[str, Agent], seed: int, device: str
) -> NDArray[np.int16]:
    """Agents share their random numbers, so two that are alike differ in few positions."""
    name, agent = entry
    streams = content_streams(seeds.stream(seed, "audit"), batch.stones.reshape(len(batch), -1))
    seats = np.zeros((len(batch), 2), np.int32)
    with uncounted():
        moves = play_named(batch, {name: agent}, seats, streams, device, turns=1).moves
    return moves[np.arange(len(batch)), batch.ply]
