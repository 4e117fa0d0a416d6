"""The analysis of an abstraction study, as in section 5 of Sanneman, Tucker and Shah 2024."""

import warnings

import numpy as np
import pandas as pd
import scipy.stats

from ibcore._core import checks
from ibcore.study import _statistics, _tables

HYPOTHESES = {
    "feature_rank": "distortion",
    "best_demonstration": "distortion",
    "workload": "complexity",
}
"""Each outcome, and what is thought to drive it."""

_FEWEST = 3
_FEWEST_FOR_A_MODEL = 10  # participants; with fewer, its standard errors cannot be trusted
_NO_ANSWERS = {"participant", "position", "groups", "scenario", "objective", "excluded", "finished"}


class AbstractionStudy:
    """The analysis of how well people understood abstractions (Sanneman, Tucker and Shah 2024).

    It relates understanding to distortion, and workload to complexity. Values that differ only by
    rounding are ties.

    Args:
        trials: A DataFrame or a file with a row for each scenario that a `participant` saw. It has
            the abstraction's `complexity` and `distortion`, and any of `feature_rank`,
            `best_demonstration` and `workload`. It may have `scenario`. Participants who are
            `excluded`, or not `finished`, are left out. Its other columns of numbers are taken for
            the `items` of a questionnaire.

    Example:
        Five simulated participants report more workload with more complex abstractions.

        >>> import pandas as pd
        >>> from ibcore import study
        >>> trials = pd.DataFrame({"participant": range(5), "complexity": [0, 1, 2, 3, 4]})
        >>> trials = trials.assign(distortion=[9, 4, 2, 1, 0], workload=[10, 30, 20, 50, 70])
        >>> result = study.AbstractionStudy(trials).correlations().loc["all", "workload"]
        >>> print(f"rho {result['rho']:.2f}, p {result['p']:.3f}")
        rho 0.90, p 0.083
    """

    def __init__(self, trials: _tables.Table) -> None:
        required = {"participant": str, "complexity": float, "distortion": float}
        optional = {"scenario": str, "excluded": bool, "finished": bool}
        optional |= dict.fromkeys(HYPOTHESES, float)
        known = _NO_ANSWERS.union(required, optional)
        self.items = [name for name in _tables.numeric_columns(trials) if name not in known]
        optional |= dict.fromkeys(self.items, float)
        table = _tables.without_excluded(_tables.columns(trials, required, optional))
        if "finished" in table:
            table = table[table["finished"]].drop(columns="finished")
        for name in table.select_dtypes(float):
            table[name] = _statistics.without_rounding(table[name])
        self.hypotheses = {name: cause for name, cause in HYPOTHESES.items() if name in table}
        if not self.hypotheses:
            raise ValueError(f"the trials must have one of the columns {', '.join(HYPOTHESES)}")
        if table.empty:
            raise ValueError("there is no finished trial to analyse")
        self.trials = table if "scenario" in table else table.assign(scenario="all")

    def correlations(self) -> pd.DataFrame:
        """Return Spearman's `rho` and its two-sided `p`, for each scenario and hypothesis.

        `p` is exact for up to 8 trials, and comes from random permutations for up to 100.
        """
        rows = []
        for scenario, trials in self.trials.groupby("scenario", sort=False):
            for outcome, cause in self.hypotheses.items():
                pairs = trials[[outcome, cause]].dropna()
                note = _obstacle(pairs, len(pairs) >= _FEWEST)
                figures = (np.nan, np.nan) if note else _statistics.spearman(*pairs.to_numpy().T)
                rows.append((scenario, outcome, cause, len(pairs), *figures, note))
        table = pd.DataFrame(
            rows, columns=["scenario", "outcome", "predictor", "n", "rho", "p", "note"]
        )
        return table.set_index(["scenario", "outcome"])

    def item_summary(self) -> pd.DataFrame:
        """Return each item's mean and SD, and its Spearman's rho with complexity and distortion."""
        answers = self.trials[self.items]
        table = pd.DataFrame({"n": answers.count(), "mean": answers.mean(), "sd": answers.std()})
        for cause in ("complexity", "distortion"):
            pairs = (self.trials[[item, cause]].dropna() for item in self.items)
            table[f"rho_{cause}"] = [
                np.nan if _obstacle(one, len(one) >= _FEWEST) else scipy.stats.spearmanr(one)[0]
                for one in pairs
            ]
        return table.rename_axis("item")

    def mixed_models(self) -> pd.DataFrame:
        """Fit `outcome ~ predictor + (1 | participant)` by REML, for each hypothesis.

        `low` and `high` are the slope's 95% interval, by Student's t on the number of participants
        less 2. Where the data cannot say, a row is NaN and its `note` gives the reason.
        """
        models = checks.extra("statsmodels.regression.mixed_linear_model", "A mixed model", "study")
        rows = []
        for outcome, cause in self.hypotheses.items():
            data = self.trials[["participant", outcome, cause]].dropna()
            row: dict = {"outcome": outcome, "predictor": cause, "n": len(data)}
            people = data["participant"].nunique()
            row["note"] = _obstacle(data[[outcome, cause]], people >= _FEWEST_FOR_A_MODEL)
            if not row["note"]:
                design = np.column_stack([np.ones(len(data)), data[cause]])
                model = models.MixedLM(
                    data[outcome].to_numpy(), design, data["participant"].to_numpy()
                )
                row |= _fitted(model, freedom=people - 2)
            rows.append(row)
        figures = ["intercept", "slope", "low", "high", "p", "participant_sd", "converged", "note"]
        return pd.DataFrame(rows, columns=["outcome", "predictor", "n", *figures]).set_index(
            "outcome"
        )


def _obstacle(table: pd.DataFrame, is_enough: bool) -> str:
    """Say why two columns cannot be related, or nothing if they can."""
    if not is_enough:
        return "too few"
    return "" if (table.nunique() > 1).all() else "no variation"


def _fitted(model: object, freedom: int) -> dict:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a variance at 0, which is a fair answer
        try:
            # Powell's method needs no gradient, which is unreliable at that boundary.
            fit = model.fit(method="powell")  # type: ignore[attr-defined]
        except np.linalg.LinAlgError:
            return {"note": "cannot be fitted"}
        intercept, slope = fit.fe_params
        if not (error := fit.bse_fe[1]) > 0:
            return {"note": "cannot be fitted"}
        low, high = scipy.stats.t.interval(0.95, freedom, slope, error)
        p_value = 2 * scipy.stats.t.sf(abs(slope) / error, freedom)
        participant_sd = float(np.sqrt(fit.cov_re[0, 0]))
        figures = {"intercept": intercept, "slope": slope, "low": low, "high": high}
        figures |= {"p": p_value, "participant_sd": participant_sd, "converged": fit.converged}
        return figures
