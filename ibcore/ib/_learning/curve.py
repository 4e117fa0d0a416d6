"""A learned curve, and its encoders."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore._core.files import FilePath
from ibcore.ib._curves.bands import Band
from ibcore.ib._curves.tradeoff import Tradeoff, write_archive
from ibcore.ib._learning.models import Model
from ibcore.ib._learning.network import Network
from ibcore.ib._learning.samples import Column, inputs_of

ROWS_A_CHUNK = 2**13
_FIGURES = "beta", "complexity", "informativeness", "low", "high"


class Clusters(NamedTuple):
    """An IB solution, as what it takes to encode any p(y|x)."""

    beta: float
    marginal: NDArray[np.float64]
    decoder: NDArray[np.float64]

    def encode(self, chances: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return q(t|x), which is in proportion to q(t) exp(-beta KL(p(y|x), q(y|t)))."""
        logits = chances @ (self.beta * np.log(self.decoder).T) + np.log(self.marginal)
        logits -= logits.max(axis=1, keepdims=True)
        weights = np.exp(np.maximum(logits, -60, out=logits), out=logits)
        return weights / weights.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class LearnedSolution:
    """A summary T of the features, which can encode new samples.

    A `LearnedCurve` has one for each beta. Its figures, in bits, are from held-out samples.

    Example:
        The label is the sign of x, so T puts new samples together if their signs agree.

        >>> import numpy as np
        >>> from ibcore import ib
        >>> x = np.random.default_rng(0).normal(size=500)
        >>> solution = ib.learn(x, x > 0, model="linear", betas=[3])[0]
        >>> clusters = solution.encode([-2, -1, 1, 2]).argmax(axis=1)
        >>> print(clusters == clusters[0])
        [ True  True False False]
    """

    beta: float
    """How many bits of complexity one bit about Y was worth."""
    complexity: float
    """I(X;T)."""
    informativeness: float
    """An estimate of a lower bound on I(T;Y): H(Y) + the mean of log2 q(y|t)."""
    low: float
    """The lower end of a 95% interval for that bound."""
    high: float
    """The upper end of that interval."""
    _columns: list[Column] = field(repr=False)
    _model: Model = field(repr=False)
    _clusters: Clusters = field(repr=False)

    @property
    def n_clusters(self) -> int:
        """The number of values of T."""
        return len(self._clusters.marginal)

    @property
    def decoder(self) -> NDArray[np.float64]:
        """q(y|t), as (T, Y). The columns are the curve's `y_labels`."""
        return self._clusters.decoder.copy()

    def encode(self, x: Any) -> NDArray[np.float64]:
        """Summarise samples, which may be new ones.

        Args:
            x: Samples in the form that was learned from, with the same features.

        Returns:
            q(t|x), as (samples, T).
        """
        inputs = inputs_of(x, self._columns)
        encoded = np.empty((len(inputs), self.n_clusters))
        for start in range(0, len(inputs), ROWS_A_CHUNK):
            rows = slice(start, start + ROWS_A_CHUNK)
            encoded[rows] = self._clusters.encode(self._model.predict(inputs[rows]))
        return encoded


class LearnedCurve(Tradeoff[LearnedSolution]):
    """An IB curve that was estimated from samples: a `LearnedSolution` for each beta.

    `learn` and `load` return one. Its figures are in bits, and from held-out samples.

    Attributes:
        beta: Each solution's beta.
        complexity: Each solution's I(X;T).
        informativeness: For each solution, an estimate of a lower bound on I(T;Y).
        low: The lower end of a 95% interval for that bound.
        high: Its upper end.

    Example:
        >>> import numpy as np
        >>> from ibcore import ib
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
        >>> curve = ib.learn(x, x + noise > 0, model="linear", betas=[1, 20])
        >>> curve.suggested.beta
        20.0
        >>> print(curve.low > 0)  # which solutions surely say something about y
        [False  True]
    """

    y_labels: list[Any]
    """The labels of y or, for numbers, the least of each bin."""

    _FORMAT = "ibcore learned curve"
    _VERSION = 1

    def __init__(self, solutions: list[LearnedSolution], y_labels: list[Any]) -> None:
        self._solutions = solutions
        self.y_labels = y_labels
        self.beta, self.complexity, self.informativeness, self.low, self.high = (
            checks.frozen(np.array([getattr(one, name) for one in solutions])) for name in _FIGURES
        )

    def __getitem__(self, index: Any) -> Any:
        chosen = self._solutions[index]
        return LearnedCurve(chosen, self.y_labels) if isinstance(chosen, list) else chosen

    @property
    def models(self) -> list[str]:
        """The kinds of model that its encoders use, such as "linear" or "network"."""
        return sorted({one._model.kind for one in self})

    @property
    def suggested(self) -> LearnedSolution:
        """The solution at which the held-out informativeness stops rising."""
        return self[Band(self.informativeness, self.low, self.high).plateau(self.beta)]

    def best(self, *, max_complexity: float) -> LearnedSolution:
        """Pick the most informative of the curve's own solutions within a budget.

        Args:
            max_complexity: The most that I(X;T) may be, in bits.

        Returns:
            The solution. If none fits the budget, it raises `ValueError`.
        """
        budget = checks.real("max_complexity", max_complexity) + 1e-9
        if not (fitting := [one for one in self if one.complexity <= budget]):
            raise ValueError(
                f"the simplest solution has {self.complexity.min():.3g} bits: add betas"
            )
        return max(fitting, key=lambda one: one.informativeness)

    def to_dict(self) -> dict[str, NDArray]:
        """Return the curve's arrays by name."""
        sizes = np.array([one.n_clusters for one in self], np.int64)
        return {name: getattr(self, name) for name in _FIGURES} | {"n_clusters": sizes}

    def save(self, path: FilePath) -> None:
        """Write the curve, with its models, to a versioned .npz file that holds no pickle.

        A curve that uses a classifier of your own cannot be saved in this way.

        Args:
            path: The file to write. `ib.load` reads it.
        """
        models = list({id(one._model): one._model for one in self}.values())
        if not all(isinstance(model.fitted, Network) for model in models):
            raise ValueError(
                "a classifier of yours cannot be saved: pickle the curve, or use to_frame"
            )
        arrays: dict[str, Any] = {name: getattr(self, name) for name in _FIGURES}
        for place, model in enumerate(models):
            arrays[f"parameters {place}"] = model.fitted.parameters
            arrays[f"prior {place}"] = model.prior
        if models[0].edges is not None:
            arrays["edges"] = models[0].edges
        for place, one in enumerate(self):
            arrays[f"marginal {place}"] = one._clusters.marginal
            arrays[f"decoder {place}"] = one._clusters.decoder
        header = {
            "format": self._FORMAT,
            "version": self._VERSION,
            "columns": self[0]._columns,
            "y_labels": [y if isinstance(y, str | int | float) else str(y) for y in self.y_labels],
            "models": [[model.fitted.widths, model.power, model.floor] for model in models],
            "model of": [list(map(id, models)).index(id(one._model)) for one in self],
        }
        write_archive(path, header, arrays)

    @classmethod
    def _read(cls, header: dict[str, Any], arrays: dict[str, NDArray]) -> Self:
        columns = list(map(Column._make, header["columns"]))
        models = []
        for place, (widths, power, floor) in enumerate(header["models"]):
            network = Network(widths, arrays[f"parameters {place}"])
            models.append(
                Model(network, arrays[f"prior {place}"], arrays.get("edges"), power, floor)
            )
        solutions = []
        for place, model in enumerate(header["model of"]):
            figures = {name: float(arrays[name][place]) for name in _FIGURES}
            clusters = Clusters(
                figures["beta"], arrays[f"marginal {place}"], arrays[f"decoder {place}"]
            )
            solutions.append(
                LearnedSolution(
                    **figures, _columns=columns, _model=models[model], _clusters=clusters
                )
            )
        return cls(solutions, header["y_labels"])
