import embo
import numpy as np

from benches import inputs, yardsticks
from ibcore import ib

BETAS = inputs.EMBO_BETAS


def embo_costs(pxy, alpha=1):
    solver = embo.InformationBottleneck(pxy=pxy, alpha=alpha, ensure_monotonic_bound=False)
    complexity, informativeness, entropy, _ = map(np.ravel, solver.get_bottleneck())
    return (1 - alpha) * entropy + alpha * complexity - BETAS * informativeness


def test_colour_sweep(race):
    pxy = inputs.colour_joint()
    curve = race.ours("Colour joint, 30 betas", lambda: ib.sweep(pxy, betas=BETAS))
    assert (curve.cost < inputs.colour_best_costs() + 1e-3).all()
    race.against("yardstick", lambda: yardsticks.plain_ib_sweep(pxy, BETAS), goal=8, rounds=3)
    race.against("embo", lambda: embo_costs(pxy), goal=400)


def test_deterministic_sweep(race):
    pxy = inputs.colour_joint()
    curve = race.ours("The same, deterministic", lambda: ib.sweep(pxy, betas=BETAS, alpha=0))
    assert (curve.cost <= race.against("embo", lambda: embo_costs(pxy, 0), goal=500) + 1e-9).all()


def test_small_sweep(race):
    joints = np.random.default_rng(0).dirichlet(np.full(175, 0.3), 10).reshape(10, 25, 7)
    ours = race.ours("Ten 25 x 7 joints", lambda: [ib.sweep(p, betas=BETAS).cost for p in joints])
    theirs = race.against("embo", lambda: [embo_costs(p) for p in joints], goal=50)
    assert (np.array(ours) < np.array(theirs) + 1e-4).all()
