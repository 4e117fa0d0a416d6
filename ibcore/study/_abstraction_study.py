"""The analysis of an abstraction study, as in section 5 of Sanneman, Tucker and Shah 2024."""

import warnings

import numpy as np
import pandas as pd
import scipy.stats

from ibcore._core import checks
from ibcore.study import _tables

HYPOTHESES = {
    "feature_rank": "distortion",
    "best_demonstration": "distortion",
    "workload": "complexity",
}
"""Each outcome, and what is thought to drive it."""

_FEWEST = 3


class AbstractionStudy:
    """A DataFrame or a file with a row for each scenario that a `participant` saw.

    It has the abstraction's `complexity` and `distortion`, and any of `feature_rank`,
    `best_demonstration` and `workload`. It may have `scenario`, and `excluded`.
    """

    def __init__(self, trials: _tables.Table) -> None:
        required = {"participant": str, "complexity": float, "distortion": float}
        optional = {"scenario": str, "excluded": bool} | dict.fromkeys(HYPOTHESES, float)
        table = _tables.without_excluded(_tables.columns(trials, required, optional))
        self.hypotheses = {name: cause for name, cause in HYPOTHESES.items() if name in table}
        if not self.hypotheses:
            raise ValueError(f"the trials must have one of the columns {', '.join(HYPOTHESES)}")
        if table.empty:
            raise ValueError("there is no finished trial to analyse")
        self.trials = table if "scenario" in table else table.assign(scenario="all")

    def correlations(self) -> pd.DataFrame:
        """Return Spearman's `rho` and its two-sided `p`, for each scenario and hypothesis."""
        rows = []
        for scenario, trials in self.trials.groupby("scenario", sort=False):
            for outcome, cause in self.hypotheses.items():
                pairs = trials[[outcome, cause]].dropna()
                figures = scipy.stats.spearmanr(pairs) if _varies(pairs) else (np.nan, np.nan)
                rows.append((scenario, outcome, cause, len(pairs), *figures))
        table = pd.DataFrame(rows, columns=["scenario", "outcome", "predictor", "n", "rho", "p"])
        return table.set_index(["scenario", "outcome"])

    def mixed_models(self) -> pd.DataFrame:
        """Fit `outcome ~ predictor + (1 | participant)` by REML, for each hypothesis.

        `low` and `high` are the slope's 95% interval. A row is NaN where the data cannot say.
        """
        models = checks.extra("statsmodels.regression.mixed_linear_model", "A mixed model", "study")
        rows = []
        for outcome, cause in self.hypotheses.items():
            data = self.trials[["participant", outcome, cause]].dropna()
            row = {"outcome": outcome, "predictor": cause, "n": len(data)}
            if _varies(data):
                design = np.column_stack([np.ones(len(data)), data[cause]])
                model = models.MixedLM(
                    data[outcome].to_numpy(), design, data["participant"].to_numpy()
                )
                row |= _fitted(model)
            rows.append(row)
        figures = ["intercept", "slope", "low", "high", "p", "participant_sd", "converged"]
        return pd.DataFrame(rows, columns=["outcome", "predictor", "n", *figures]).set_index(
            "outcome"
        )


def _varies(table: pd.DataFrame) -> bool:
    return len(table) >= _FEWEST and (table.nunique() > 1).all()


def _fitted(model: object) -> dict:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a variance at 0, which is a fair answer
        try:
            # Powell's method needs no gradient, which is unreliable at that boundary.
            fit = model.fit(method="powell")  # type: ignore[attr-defined]
        except np.linalg.LinAlgError:
            return {}
        (low, high), (intercept, slope) = fit.conf_int()[1], fit.fe_params
        spread = float(np.sqrt(fit.cov_re[0, 0]))
        figures = {"intercept": intercept, "slope": slope, "low": low, "high": high}
        return figures | {"p": fit.pvalues[1], "participant_sd": spread, "converged": fit.converged}
