import inspect

import embo as theirs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ibcore import embo as ours
from tests import truth

X, NOISE = np.random.default_rng(0).integers([[3], [2]], size=(2, 500))
Y = np.roll(X, 1) + NOISE


@pytest.mark.parametrize(
    "arguments", [{"x": X[:-1], "y": Y[1:]}, {"pxy": np.array([[45.0, 5], [5, 45]])}]
)
def test_a_script_gets_embos_curve(arguments):
    options = {"minbeta": 2, "maxbeta": 6, "numbeta": 3, "rtol": 1e-12, "iterations": 3000}
    mine, other = (m.InformationBottleneck(**arguments, **options) for m in (ours, theirs))
    for getter in ("get_ix", "get_iy", "get_beta_values", "get_saturation_point", "get_entropies"):
        np.testing.assert_allclose(getattr(mine, getter)(), getattr(other, getter)(), atol=1e-4)
    assert len(mine.get_bottleneck(return_entropies=True)) == len(other.get_bottleneck(True))


def test_the_defaults_are_embos():
    def defaults(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.default) for p in parameters if p.default is not p.empty]

    assert defaults(ours.InformationBottleneck) == defaults(theirs.InformationBottleneck)
    assert defaults(ours._bottleneck._solve) == defaults(theirs.InformationBottleneck.IB)


def test_encoders_and_decoders_have_the_authors_layout():
    pxy = np.vstack([truth.random_joint(0, 6, 3), np.zeros(3)])
    solver = ours.InformationBottleneck(pxy=pxy, alpha=0, minsize=True)
    assert (np.diff(solver.get_hm()) > 0).all()
    for i_y, marginal, encoder, decoder in zip(
        solver.get_iy(), *solver.get_encs_decs(), strict=True
    ):
        assert len(encoder) <= 3
        np.testing.assert_allclose(decoder * marginal, (encoder @ pxy).T)
        assert truth.figures(pxy, encoder.T)[1] == pytest.approx(i_y)


@pytest.mark.parametrize("windows", [(1, 1), (3, 1), (2, 4)])
def test_p_joint(windows):
    np.testing.assert_allclose(
        ours.utils.p_joint(X, Y, *windows), theirs.utils.p_joint(X, Y, *windows)
    )


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1))
def test_compute_upper_bound(points):
    mine, other = (m.compute_upper_bound(*np.transpose(points)) for m in (ours, theirs))
    assert (mine[0].tolist(), mine[1]) == (other[0].tolist(), other[1])


def test_information_measures():
    p, q = truth.random_joint(0, 4, 3), truth.random_joint(1, 4, 3)
    calls = {
        "entropy": (p, 1),
        "kl_divergence": (p, q),
        "mi_x1x2_c": (p.sum(1), p.sum(0), p / p.sum(0)),
    }
    for name, arguments in calls.items():
        np.testing.assert_allclose(*(getattr(m.utils, name)(*arguments) for m in (ours, theirs)))


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"x": X},
        {"x": X, "y": Y, "pxy": np.eye(2)},
        {"x": [], "y": []},
        {"x": [np.inf], "y": [1]},
        {"pxy": -np.eye(2)},
    ],
)
@pytest.mark.parametrize("module", [ours, theirs])
def test_both_refuse_the_same_input(module, arguments):
    with pytest.raises(ValueError, match=r"\w"):
        module.InformationBottleneck(**arguments)
