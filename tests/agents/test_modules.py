"""Users' modules, compiled and not, against torch."""

import pickle
import warnings
from collections import namedtuple

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional as F  # noqa: N812

from ibcore import agents, arena, mnk
from tests import networks, truth

GAME = mnk.Game(7, 6, 4)
BATCH = mnk.as_positions(truth.random_positions(GAME, 21))
FOUR = "mover", "opponent", "last_move", "mover_began"


class Net(nn.Module):
    """A stem, any layers, a function of those and the stem's result, and one score a square."""

    def __init__(self, function, *layers):
        super().__init__()
        self.stem = nn.Conv2d(2, 12, 3, padding=1)
        self.layers = nn.ModuleList(layers)
        self.function = function
        self.head = nn.LazyLinear(42)

    def forward(self, planes):
        return self.head(self.function(3 * self.stem(planes), *self.layers).flatten(1))


def seeded(make, batch=BATCH):
    """Return a module whose normalisations have seen some positions, and are not the identity."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        module = make()
        for _ in range(5):
            module(torch.tensor(batch.planes).float())
        for weight in module.parameters():
            weight.data += 0.1 * torch.randn_like(weight) * (weight.ndim == 1)
    return module.eval()


def assert_as_in_torch(module, game=GAME, batch=BATCH, fault=None):
    agent = agents.ModuleAgent(module, game)
    expected = module(torch.tensor(batch.planes).float())
    expected = (expected[0] if isinstance(expected, tuple) else expected).detach().numpy()
    assert agent.why_not_compiled == fault
    scores = agent.scores(batch).reshape(expected.shape)
    np.testing.assert_allclose(scores, np.maximum(expected, -3e38), atol=2e-5, rtol=1e-5)
    return agent


def conv(size=3, **options):
    return nn.Conv2d(12, 12, size, **{"padding": "same"} | options)


def in_place(x, layer):
    y = layer(x)
    y[:, :4] *= 2
    y += x
    return y.relu_()


def squeeze_and_excite(x, down, up):
    gates = up(down(F.adaptive_avg_pool2d(x, 1).flatten(1)).relu())
    scale, shift = gates[:, :, None, None].chunk(2, dim=1)
    return (x * scale.sigmoid() + shift).relu()


LAYERS = {
    **{
        name: getattr(nn, name)
        for name in ["ReLU6", "LeakyReLU", "ELU", "SELU", "GELU", "SiLU", "Mish", "Tanh"]
    },
    **{
        name: getattr(nn, name)
        for name in ["Sigmoid", "Softplus", "Hardswish", "Hardsigmoid", "Hardtanh", "Dropout"]
    },
    "tanh GELU": lambda: nn.GELU("tanh"),
    "PReLU": lambda: nn.PReLU(12),
    "batch norm": lambda: nn.Sequential(nn.BatchNorm2d(12), nn.ReLU(), conv(), nn.BatchNorm2d(12)),
    "group norm": lambda: nn.GroupNorm(3, 12),
    "layer norm": lambda: nn.LayerNorm([12, 6, 7]),
    "dense": lambda: nn.Sequential(nn.Flatten(), nn.Linear(504, 9, False), nn.BatchNorm1d(9)),
    "dense by rows": lambda: nn.Linear(7, 5),
    "max pool": lambda: nn.MaxPool2d(3, 2, 1, ceil_mode=True),
    "average pool": lambda: nn.AvgPool2d(3, 1, 1, count_include_pad=False),
    "adaptive pools": lambda: nn.Sequential(nn.AdaptiveMaxPool2d(4), nn.AdaptiveAvgPool2d(3)),
    "upsampling": lambda: nn.Sequential(nn.Upsample((8, 9)), nn.Upsample((5, 5), mode="bilinear")),
    "depthwise": lambda: conv(groups=12, dilation=2),
    "groups": lambda: conv(groups=2),
    "reflection": lambda: conv(padding_mode="reflect"),
    "padding": lambda: nn.Sequential(nn.ConstantPad2d(1, 0.5), conv(padding=0)),
    "one dimension": lambda: nn.Sequential(nn.Flatten(2), nn.Conv1d(12, 5, 4, 2)),
    "softmax": lambda: nn.Sequential(nn.Softmax(1), nn.LogSoftmax(3)),
}
FUNCTIONS = {
    "in place": lambda: Net(in_place, conv()),
    "shared sum": lambda: Net(lambda x, a: (y := a(x) + x) + a(y.relu()) + y.tanh(), conv()),
    "twice itself": lambda: Net(lambda x, a: (y := a(x)) + y.flip(2), conv()),
    "excitation": lambda: Net(squeeze_and_excite, nn.Linear(12, 4), nn.Linear(4, 24)),
    "global pools": lambda: Net(lambda x: torch.cat([x.mean((2, 3)), x.amax((-1, -2))], 1)),
    "constant plane": lambda: Net(lambda x: torch.cat([x, torch.ones_like(x[:, :1])], 1)),
    "arithmetic": lambda: Net(
        lambda x: (1 - x).abs().sqrt().add(1) / (x**2 + 2) - x.max(1)[0][:, None]
    ),
    "channels last": lambda: Net(lambda x, a: a(x.permute(0, 2, 3, 1)), nn.Linear(12, 3)),
    "masks": lambda: Net(lambda x: torch.where((x[:, :1] >= 9) | ~(x < 0), x, 0.0)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_is_compiled(name):
    assert_as_in_torch(seeded(lambda: Net(lambda x, layer: layer(x), LAYERS[name]())))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_is_compiled(name):
    assert_as_in_torch(seeded(FUNCTIONS[name]))


@given(st.data())
def test_any_convolution_on_any_board(data):
    rows, columns, inputs, outputs = (data.draw(st.integers(1, most)) for most in (13, 13, 40, 40))
    kernel = data.draw(st.sampled_from([3, 3, 3, 1, 2, 5, (1, 4)]))
    stride, dilation = data.draw(st.sampled_from([(1, 1), (1, 1), (2, 1), (1, 2), ((1, 3), 1)]))
    padding = data.draw(st.integers(0, 2)) + (0 if min(rows, columns) > 8 else 4)
    game = mnk.Game(columns, rows, 5)
    batch = mnk.as_positions(truth.random_positions(game, 3))
    layers = [
        lambda: nn.Conv2d(2, inputs, 3, padding=1),
        lambda: nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation),
        nn.ReLU,
        nn.Flatten,
        lambda: nn.LazyLinear(game.squares),
    ]
    assert_as_in_torch(seeded(lambda: nn.Sequential(*(f() for f in layers)), batch), game, batch)


@pytest.mark.parametrize("sizes", [(7, 6), (15, 15), (3, 3)])
def test_a_tower_gives_one_result_in_any_batch(sizes):
    game = mnk.Game(*sizes, 3)
    batch = mnk.as_positions(truth.random_positions(game, 19))
    tower = seeded(lambda: networks.Tower(game.rows, game.columns, 40, 2), batch)
    agent = assert_as_in_torch(tower, game, batch)
    values = tower(torch.tensor(batch.planes).float())[1].detach().ravel()
    np.testing.assert_allclose(agent.evaluate(batch).value, values, atol=1e-5)
    np.testing.assert_array_equal(agent.scores(batch[17:]), agent.scores(batch)[17:])


@pytest.mark.parametrize(
    ("function", "fault"),
    [
        (lambda x: x.cumsum(1), "cumsum"),
        (lambda x: x if x.sum() > -1e9 else -x, "a branch on a tensor's value"),
        (lambda x: x + float(x.detach().numpy().max() > 1e9), "Tensor.numpy"),
        (lambda x: x.max(1)[1].float(), "the other results of max"),
        (lambda x: x * (len(x) > 1), "answers that differ from torch's"),
    ],
)
def test_what_cannot_be_compiled_runs_in_torch_and_is_named(function, fault):
    assert fault in repr(assert_as_in_torch(seeded(lambda: Net(function)), fault=fault))


def traced(module):
    return torch.jit.trace(module, torch.zeros(1, 2, 6, 7))


def normalised(function):
    def change(module):
        function(module.stem[0])
        return module

    return change


def remembering(module):
    module.device = torch.device("meta")
    module.register_forward_pre_hook(lambda self, planes: planes[0].to(self.device))
    return module


@pytest.mark.parametrize(
    "change",
    [
        traced,
        normalised(nn.utils.weight_norm),
        normalised(nn.utils.parametrizations.weight_norm),
        remembering,
        lambda module: module.double().train(),
    ],
)
def test_modules_as_people_keep_them(change):
    def tower():
        return seeded(lambda: networks.Tower(6, 7, 8, 1))

    with warnings.catch_warnings(action="ignore"):
        agent = agents.ModuleAgent(change(tower()), GAME)
        copy = pickle.loads(pickle.dumps(agent))
    assert agent.why_not_compiled is None
    expected = agents.ModuleAgent(tower(), GAME).scores(BATCH)
    np.testing.assert_allclose(agent.scores(BATCH), expected, atol=1e-5)
    np.testing.assert_array_equal(copy.scores(BATCH), agent.scores(BATCH))
    mutant = agents.mutate(agent, layer=agent.layers[-3], sd=1)
    assert mutant.fingerprint != agent.fingerprint == copy.fingerprint


class Ending(nn.Module):
    def __init__(self, ending):
        super().__init__()
        self.tower = seeded(lambda: networks.Tower(6, 7, 8, 1))
        self.ending = ending

    def forward(self, planes):
        return self.ending(*self.tower(planes))


@pytest.mark.parametrize("as_function", [False, True])
@pytest.mark.parametrize(
    "ending",
    [
        lambda p, v: (v.squeeze(), p.view(-1, 6, 7)),
        lambda p, v: [p.log_softmax(1), v, v.cumsum(1) + 5],
        lambda p, v: {"moves_left": 30 * v, "value": v, "ownership": -p, "policy": p.softmax(1)},
        lambda p, v: namedtuple("Output", "pi v")(torch.cat([p, v], 1).softmax(1), v),
        lambda p, v: (F.pad(p, (0, 1), value=9.0), v.view(-1)),
    ],
)
def test_policy_and_value_in_any_form(ending, as_function):
    module = Ending(ending).eval().requires_grad_(False)
    if as_function:
        agent = agents.FunctionAgent(lambda planes: module(torch.from_numpy(planes)), GAME)
    else:
        agent = agents.ModuleAgent(module, GAME)
        assert agent.why_not_compiled is None
    logits, value = module.tower(torch.tensor(BATCH.planes).float())
    policy = logits.masked_fill(torch.tensor(~BATCH.legal).flatten(1), -np.inf).softmax(1)
    np.testing.assert_allclose(agent.evaluate(BATCH).policy.reshape(-1, 42), policy, atol=1e-5)
    np.testing.assert_allclose(agent.evaluate(BATCH).value, value.ravel(), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mover", [0, 1, 0, 0]),
        ("opponent", [1, 0, 1, 0]),
        ("empty", [0, 0, 0, 1]),
        ("signed", [-1, 1, -1, 0]),
        ("first_player", [1, 0, 1, 0]),
        ("second_player", [0, 1, 0, 0]),
        ("legal", [0, 0, 0, 1]),
        ("last_move", [1, 0, 0, 0]),
        ("mover_began", [0] * 4),
        ("mover_second", [1] * 4),
        ("ones", [1] * 4),
        ("zeros", [0] * 4),
    ],
)
def test_each_plane(name, expected):
    game = mnk.Game(4, 1, 4)
    agent = agents.ModuleAgent(nn.Identity(), game, planes=[name])
    assert agent.scores(game.position([2, 1, 0])).ravel().tolist() == expected


def test_the_last_move_reaches_an_agent_in_games_stores_and_files(tmp_path):
    module = nn.Conv2d(1, 1, 3, padding=1, bias=False)
    nn.init.ones_(module.weight)
    follower = agents.ModuleAgent(module, GAME, planes=["last_move"])
    follower.save(tmp_path / "follower")
    pool = {
        "follower": agents.load(tmp_path / "follower", module=module),
        "r": agents.RandomAgent(),
    }
    options = {"games": 400, "openings": 3, "store": tmp_path / "games"}
    arena.round_robin(GAME, pool, **options)
    assert arena.round_robin(GAME, pool, **options).reused_games == 400
    for game in arena.Store(tmp_path / "games").games():
        ply = 4 - game.names.index("follower")
        step = np.subtract(divmod(game.moves[ply], 7), divmod(game.moves[ply - 1], 7))
        assert np.abs(step).max() == 1 or game.moves[ply - 1] in (0, 6, 35, 41)

    transposed = mnk.as_positions([GAME.position([0, 20, 41]), GAME.position([41, 20, 0])])
    assert follower.choose(transposed, [0, 0]).tolist() == [
        follower.choose(p, [0])[0] for p in transposed
    ]
    with pytest.raises(ValueError, match="a bare board does not show"):
        follower.scores(transposed.boards)
    told = GAME.positions(transposed.boards, last_moves=[41, 0])
    np.testing.assert_array_equal(follower.scores(told), follower.scores(transposed))


def test_an_input_of_the_wrong_depth_is_named():
    with pytest.raises(ValueError, match="takes 4 input planes, but is given 2"):
        agents.ModuleAgent(networks.FourPlanes(6), mnk.Game(6, 6, 4))
    with pytest.raises(ValueError, match="fails on planes of the game 7,6,4"):
        agents.ModuleAgent(networks.FourPlanes(6), GAME, planes=FOUR)
