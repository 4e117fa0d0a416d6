"""Models of p(y|x), and the choice among them.

For labels a network gives a softmax. For numbers it gives a mixture of normals on their normal
scores (Bishop 1994), whose mass in each bin is then that label's probability.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from ibcore._core import checks
from ibcore.ib._learning.network import Array, Network, train
from ibcore.ib._learning.samples import Target

KINDS = "auto", "linear", "network"
_HIDDEN = 48, 48
_COMPONENTS = 3
_SPREAD_OUT = np.linspace(-0.7, 0.7, _COMPONENTS, dtype=np.float32)  # so that they start apart
_LOG_SCALES = -4, 1
_POWERS = 0, 0.25, 0.5, 0.7, 0.85, 1, 1.15, 1.3, 1.6, 2
_FLOORS = 1e-4, 1e-3, 1e-2, 0.05
_NATS_A_CHANGE = 1.5  # over all checked samples: a smaller gain is likely to be chance
_MOST_CHECKED = 4000  # samples, on which training is stopped and models are compared


class Model(NamedTuple):
    """p(y|x) in proportion to prior x (raw / prior)^power, mixed with a `floor` of the prior."""

    fitted: Any
    """A `Network`, or a scikit-learn classifier."""
    prior: NDArray[np.float64]
    edges: NDArray[np.float64] | None
    """For numbers, the normal scores between the bins."""
    power: float = 1
    floor: float = _FLOORS[0]

    @property
    def kind(self) -> str:
        """Which model it is, in a word."""
        if self.power == 0:
            return "constant"
        if not isinstance(self.fitted, Network):
            return type(self.fitted).__name__
        return "linear" if len(self.fitted.widths) == 2 else "network"

    def predict(self, inputs: Array) -> NDArray[np.float64]:
        """Return (samples, labels) probabilities."""
        return self._tempered(self._raw(inputs))

    def loss(self, inputs: Array, labels: NDArray[np.intp]) -> float:
        """Return the mean cross-entropy, in nats."""
        return float(-np.log(self.predict(inputs)[np.arange(len(labels)), labels]).mean())

    def calibrated(self, inputs: Array, labels: NDArray[np.intp]) -> "Model":
        """Return the model with the power, and then the floor, that suit these samples."""
        raw = self._raw(inputs)

        def loss(model: Model) -> float:
            total = -np.log(model._tempered(raw)[np.arange(len(labels)), labels]).sum()
            return total + (model.power != 1) * _NATS_A_CHANGE

        best = min((self._replace(power=power) for power in _POWERS), key=loss)
        return min((best._replace(floor=floor) for floor in _FLOORS), key=loss)

    def _tempered(self, raw: NDArray[np.float64]) -> NDArray[np.float64]:
        chances = self.prior * (np.maximum(raw, 1e-9) / self.prior) ** self.power
        chances *= (1 - self.floor) / chances.sum(axis=1, keepdims=True)
        return chances + self.floor * self.prior

    def _raw(self, inputs: Array) -> NDArray[np.float64]:
        if not isinstance(self.fitted, Network):
            chances = np.zeros((len(inputs), len(self.prior)))
            chances[:, self.fitted.classes_] = self.fitted.predict_proba(inputs)
            return chances
        outputs = self.fitted(inputs)
        if self.edges is None:
            return _softmax(outputs + np.log(self.prior))
        shares, means, log_scales = _mixture(outputs)
        standardised = (self.edges - means[..., None]) * np.exp(-log_scales)[..., None]
        below = np.einsum("nc,nce->ne", shares, ndtr(standardised))
        return np.diff(below, prepend=0, append=1)


def checked_kind(model: Any) -> Any:
    """Return a user's `model=`."""
    if isinstance(model, str):
        return checks.one_of("model", model, KINDS)
    if not hasattr(model, "predict_proba"):
        raise TypeError(
            f"model must be one of {KINDS}, or a classifier that has predict_proba, not {model!r}"
        )
    return model


def fit(
    kind: Any,
    inputs: Array,
    target: Target,
    rows: NDArray[np.intp],
    checked: NDArray[np.intp],
    generator: np.random.Generator,
) -> Model:
    """Fit on some rows. The `checked` ones stop the training, calibrate, and choose the model."""
    counts = np.bincount(target.labels[np.append(rows, checked)], minlength=len(target.names)) + 0.5
    prior = counts / counts.sum()
    shares = np.bincount(target.labels) / len(target.labels)
    edges = None if target.scores is None else ndtri(shares.cumsum()[:-1])
    blank = Model(None, prior if edges is None else shares, edges)
    checked = checked[:_MOST_CHECKED]
    check = inputs[checked], target.labels[checked]

    def trained(*hidden: int) -> Network:
        outputs = len(prior) if edges is None else 3 * _COMPONENTS
        gradient = functools.partial(
            _softmax_gradient, target.labels, np.log(prior, dtype=np.float32)
        )
        if target.scores is not None:
            gradient = functools.partial(_mixture_gradient, target.scores)
        return train(
            [inputs.shape[1], *hidden, outputs],
            inputs,
            rows,
            gradient,
            lambda network: blank._replace(fitted=network).loss(*check),
            generator,
        )

    candidates = []
    if not isinstance(kind, str):
        candidates.append(_classifier(kind, generator).fit(inputs[rows], target.labels[rows]))
    if kind in ("auto", "linear"):
        candidates.append(
            trained() if target.scores is None else _regression(inputs, target.scores, rows)
        )
    if kind in ("auto", "network"):
        candidates.append(trained(*_HIDDEN))
    models = [blank._replace(fitted=fitted).calibrated(*check) for fitted in candidates]
    simpler, richer = models[0], models[-1]
    gain = (simpler.loss(*check) - richer.loss(*check)) * len(checked)
    return richer if gain > 2 * _NATS_A_CHANGE else simpler


def _classifier(given: Any, generator: np.random.Generator) -> Any:
    """Return a fresh copy, seeded wherever the user has not."""
    classifier = checks.extra("sklearn.base", "a classifier as model", "sklearn").clone(given)
    unseeded = (
        name
        for name, value in classifier.get_params().items()
        if name.endswith("random_state") and value is None
    )
    return classifier.set_params(**dict.fromkeys(unseeded, int(generator.integers(2**31))))


def _regression(inputs: Array, scores: Array, rows: NDArray[np.intp]) -> Network:
    """Return ridge regression, as a network whose components are all the same normal."""
    products = np.zeros((inputs.shape[1] + 2,) * 2)
    for part in np.array_split(rows, len(rows) // 2**16 + 1):
        table = np.column_stack([inputs[part], np.ones(len(part)), scores[part]])
        products += table.T @ table
    slopes = np.linalg.solve(products[:-1, :-1] + np.eye(len(products) - 1), products[:-1, -1])
    errors = np.append(slopes, -1)
    variance = errors @ products @ errors / max(len(rows) - len(slopes), len(rows) / 4)
    network = Network([inputs.shape[1], 3 * _COMPONENTS])
    ((weights, biases),) = network.layers
    weights[:, _COMPONENTS : 2 * _COMPONENTS] = slopes[:-1, None]
    biases[_COMPONENTS : 2 * _COMPONENTS] = slopes[-1] - _SPREAD_OUT
    biases[2 * _COMPONENTS :] = math.log(variance + 1e-12) / 2
    return network


def _softmax(logits: NDArray) -> NDArray:
    weights = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30))
    return weights / weights.sum(axis=1, keepdims=True)


def _mixture(outputs: Array) -> tuple[Array, Array, Array]:
    """Return the components' shares, means and log scales."""
    logits, means, log_scales = outputs.reshape(len(outputs), 3, _COMPONENTS).transpose(1, 0, 2)
    return _softmax(logits), means + _SPREAD_OUT, np.clip(log_scales, *_LOG_SCALES)


def _softmax_gradient(labels: NDArray, log_prior: Array, outputs: Array, rows: NDArray) -> Array:
    errors = _softmax(outputs + log_prior)
    errors[np.arange(len(rows)), labels[rows]] -= 1
    return errors


def _mixture_gradient(scores: Array, outputs: Array, rows: NDArray) -> Array:
    shares, means, log_scales = _mixture(outputs)
    precisions = np.exp(-log_scales)
    residuals = ((scores[rows, None] - means) * precisions).clip(-6, 6)
    squares = residuals * residuals
    posterior = shares * precisions * np.exp(-0.5 * squares)
    posterior /= posterior.sum(axis=1, keepdims=True)
    slopes = shares - posterior, -posterior * residuals * precisions, posterior * (1 - squares)
    return np.concatenate(slopes, axis=1)
