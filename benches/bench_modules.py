"""Users' networks, alone and under search. Rivals get one thread, and their best batch size."""

import functools
import io
import time

import numpy as np
import onnxruntime
import pyspiel
import pytest
import torch
from open_spiel.python.algorithms import mcts

from benches import inputs
from ibcore import agents, arena, mnk
from ibcore._core.thread_limits import serial_torch
from ibcore.agents._networks.planes import planes_of
from tests.networks import FourPlanes, Tower

CONNECT_FOUR = mnk.Game(7, 6, 4, gravity=True)
TWO = "mover", "opponent"
FOUR = *TWO, "last_move", "mover_began"


def in_torch(module):
    def run(planes):
        with torch.inference_mode(), serial_torch():
            return [head.numpy() for head in module(torch.from_numpy(planes))]

    return run


def in_onnxruntime(module, example):
    file, options = io.BytesIO(), onnxruntime.SessionOptions()
    names = {"input_names": ["planes"], "dynamic_axes": {"planes": {0: "batch"}}}
    torch.onnx.export(module, torch.from_numpy(example), file, dynamo=False, **names)
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(file.getvalue(), options)
    return lambda planes: session.run(None, {"planes": planes})


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("title", "make", "game", "planes", "goals"),
    [
        ("Tower", lambda: Tower(6, 7), "connect-four", TWO, (3, 2)),
        ("Tower", lambda: Tower(15, 15), "15,15,5", TWO, (3, 2)),
        ("FourPlanes", lambda: FourPlanes(8), "8,8,5", FOUR, (2.5, 1)),
        ("Tower of 32 x 3", lambda: Tower(9, 9, 32, 3), "9,9,5", TWO, (2.5, 1)),
        ("Tower of 96 x 6", lambda: Tower(5, 10, 96, 6), "10,5,4", TWO, (2.5, 1)),
        ("Tower of 128 x 10", lambda: Tower(6, 7, 128, 10), "connect-four", TWO, (2.5, 1)),
        ("Tower of 256 x 2", lambda: Tower(11, 11, 256, 2), "11,11,5", TWO, (2.5, 1)),
    ],
)
def test_a_module(race, title, make, game, planes, goals):
    module, game = make().eval(), mnk.Game.parse(game)
    positions = inputs.after_random_moves(game, 256, 8)
    given = planes_of(planes, positions)
    agent = agents.ModuleAgent(module, game, planes=planes)
    ours = race.ours(f"{title} on {game}", lambda: agent.scores(positions, threads=1))
    rivals = {"torch": in_torch(module), "onnxruntime": in_onnxruntime(module, given)}
    for (name, rival), goal in zip(rivals.items(), goals, strict=True):

        def run(size, rival=rival):
            return np.concatenate([rival(part)[0] for part in np.split(given, len(given) // size)])

        best = min((4, 16, 64, 256), key=lambda size: race.time(lambda: run(size))[0])
        theirs = race.against(name, functools.partial(run, best), goal=goal)
        np.testing.assert_allclose(ours.reshape(theirs.shape), theirs, atol=1e-4)


def test_compiling_fifty_checkpoints(race):
    modules = [Tower(6, 7) for _ in range(50)]
    race.ours(
        "Fifty checkpoints of Tower, made and compiled",
        lambda: [repr(agents.ModuleAgent(module, CONNECT_FOUR)) for module in modules],
        rounds=1,
    )
    race.note("seconds each", f"{race.seconds / 50:.3f}", "1", race.seconds < 50)


class OneAtATime(mcts.Evaluator):
    """Gives OpenSpiel's search a network, which is run once for each leaf's value and priors."""

    def __init__(self, network):
        self._network = network
        self._answer = functools.lru_cache(maxsize=2**16)(self._run)

    def _run(self, planes):
        return self._network(np.frombuffer(planes, np.float32).reshape(1, 2, 6, 7).copy())

    def _ask(self, state):
        mover = state.current_player()
        planes = np.array(state.observation_tensor(0), np.float32).reshape(3, 6, 7)
        return self._answer(planes[[mover, 1 - mover], ::-1].tobytes())

    def evaluate(self, state):
        value = float(self._ask(state)[1].item())
        return np.array([value, -value] if state.current_player() == 0 else [-value, value])

    def prior(self, state):
        columns = state.legal_actions()
        weights = np.exp(self._ask(state)[0].reshape(6, 7).mean(axis=0)[columns])
        return list(zip(columns, weights / weights.sum(), strict=True))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_search(race, tmp_path):
    torch.manual_seed(0)
    modules = [Tower(6, 7).eval() for _ in range(2)]
    pool = {
        str(place): agents.SearchAgent(agents.ModuleAgent(module, CONNECT_FOUR), simulations=100)
        for place, module in enumerate(modules)
    }
    play = functools.partial(arena.round_robin, CONNECT_FOUR, pool, games=200, threads=1)
    play(store=tmp_path / "games")
    moves = sum(len(game.moves) - 4 for game in arena.Store(tmp_path / "games").games())
    race.ours(
        "Connect Four, Tower, 100 simulations, 200 games", play, rounds=1, work=moves, warm_up=False
    )

    theirs = pyspiel.load_game("connect_four")
    example = np.zeros((1, 2, 6, 7), np.float32)
    for name, make, goal in [
        ("torch", in_torch, 10),
        ("onnxruntime", lambda module: in_onnxruntime(module, example), 3),
    ]:
        networks, generator = [make(module) for module in modules], np.random.RandomState(0)
        started, their_moves = time.perf_counter(), 0
        for _ in range(8):
            options = {"solve": False, "child_selection_fn": mcts.SearchNode.puct_value}
            bots = [mcts.MCTSBot(theirs, 5, 100, OneAtATime(one), **options) for one in networks]
            state = theirs.new_initial_state()
            for column in generator.choice(7, 4):
                state.apply_action(column)
            while not state.is_terminal():
                state.apply_action(bots[state.current_player()].step(state))
                their_moves += 1
        seconds = time.perf_counter() - started
        ratio = moves / race.seconds / (their_moves / seconds)
        race.note(f"OpenSpiel with {name}", f"{ratio:.1f}x", f"{goal}x", ratio >= goal, seconds)
