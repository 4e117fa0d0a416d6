import numpy as np
import pandas as pd
import pytest

from ibcore import embo, ib, plot

COUNTS = np.array([[30, 4, 1], [28, 6, 1], [3, 25, 7], [2, 9, 24], [1, 7, 27]])


def test_a_masked_cell_is_refused():
    with pytest.raises(ValueError, match="masked"):
        ib.Joint(np.ma.masked_equal(COUNTS, 30))
    assert ib.Joint(np.ma.array(COUNTS)).information == ib.Joint(COUNTS).information


def test_measurements_are_refused_as_samples_but_by_embo():
    x, y = np.random.default_rng(0).normal(size=(2, 500))
    for samples in ((x, y), (x.round(), y.tolist()), (x.astype(object), y > 0)):
        with pytest.raises(ValueError, match="bins"):
            ib.Joint.from_samples(*samples)
    assert ib.Joint.from_samples(x.round() / 2, pd.qcut(y, 3)).information < 0.05
    assert embo.InformationBottleneck(x, y).get_entropies()[0] == pytest.approx(np.log2(500))


def test_a_solution_is_an_encoder_and_curves_are_drawn_by_name():
    curve = ib.sweep(COUNTS)
    for given in (curve[8], [curve[8], curve[9]], {"mine": curve[8]}):
        assert curve.efficiency(given)["loss"].max() < 1e-6
    figure = plot.information_plane({"soft": curve, "$hard": ib.sweep(COUNTS, alpha=0)})
    assert {"soft", "$hard"} <= {text.get_text() for text in figure.axes[0].get_legend().texts}


def test_the_estimator_takes_a_random_state():
    estimator = ib.SequentialIB(2, random_state=np.random.RandomState(0)).fit(COUNTS)
    assert estimator.labels_[0] == estimator.labels_[1] != estimator.labels_[4]
