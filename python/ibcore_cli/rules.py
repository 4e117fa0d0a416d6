"""`ibcore explain --rules` and `--actions`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ibcore_cli import terminal

if TYPE_CHECKING:
    import pandas as pd

    from ibcore.explain import RuleBook

_DEFAULT_RULES = 8
_MOST_CROSS_VALIDATED = 1_000_000  # states; beyond it a few rules cannot overfit
_HEADINGS = {"n_rules": "rules", "complexity": "bits", "least_distortion": "any grouping"}


class Outputs(NamedTuple):
    """Where the results go."""

    figure: Path | None
    table: Path | None
    assignments: Path | None
    out: Path | None
    json: bool


def of_rewards(
    states: Any,
    column: str | None,
    weight: str | None,
    most: int,
    budget: dict[str, Any],
    threads: int | None,
    outputs: Outputs,
) -> None:
    """Explain a table or grid of rewards."""
    from ibcore import explain

    ladder = explain.rules(
        states, column=column or "", weights=weight, max_rules=most, threads=threads
    )
    is_size_only = all(limit is None for limit in budget.values())
    chosen = ladder.best(max_rules=most) if is_size_only else ladder.best(**budget)
    validates = len(states) <= _MOST_CROSS_VALIDATED
    summary = f"distortion {chosen.distortion:.4g}"
    if variance := ladder[0].distortion:
        summary += f", which keeps {1 - chosen.distortion / variance:.1%} of the variance"
    figures = {"distortion": chosen.distortion}
    if validates:
        figures["suggested_rules"] = ladder.suggested.n_rules
        summary += f". Cross-validation suggests {ladder.suggested.n_rules}"
    _give(chosen, ladder.to_frame(cross_validate=validates), summary, figures, outputs)


def of_policy(
    table: "pd.DataFrame",
    actions: list[str],
    weight: str | None,
    most: int | None,
    threads: int | None,
    outputs: Outputs,
) -> None:
    """Explain a table of Q-values."""
    from ibcore import explain

    if len(actions) < 2:
        raise ValueError("--actions must name at least two columns, with commas between")
    if weight:
        table = table[table[weight] != 0]
    ladder = explain.policy(
        table[actions],
        states=table.drop(columns=[*actions, *filter(None, [weight])]),
        weights=table[weight] if weight else None,
        max_rules=_DEFAULT_RULES if most is None else most,
        threads=threads,
    )
    chosen = ladder.best()
    summary = f"regret {chosen.regret:.4g} a decision, which is not the return that they lose"
    _give(chosen, ladder.to_frame(), summary, {"regret": chosen.regret}, outputs)


def _give(
    chosen: "RuleBook", rungs: "pd.DataFrame", summary: str, figures: dict, outputs: Outputs
) -> None:
    from ibcore import io

    def write_text(path: Path, text: str) -> None:
        with io.atomic_write(path) as file:
            file.write(text.encode())

    def write_table(path: Path) -> None:
        if path.suffix.lower() == ".tex":
            write_text(path, chosen.to_latex())
        else:
            io.write_csv(chosen.to_frame(), path)

    def write_assignments(path: Path) -> None:
        assert chosen.states is not None
        table = chosen.states.copy()
        answer = chosen.to_frame().columns[1]
        for name, values in (("rule", chosen.rule_of(table)), (answer, chosen.predict(table))):
            table.insert(table.shape[1], name, values, allow_duplicates=True)
        io.write_csv(table, path)

    def write_explanation(path: Path) -> None:
        if path.suffix.lower() == ".json":
            chosen.save(path)
        else:
            write_text(path, chosen.to_python() if path.suffix.lower() == ".py" else f"{chosen}\n")

    if outputs.json:
        tables = {"rules": terminal.records(chosen.to_frame()), "ladder": terminal.records(rungs)}
        terminal.print_json({"complexity": chosen.complexity} | figures | tables)
    else:
        rungs = rungs.drop(columns="n_groups")
        rungs["is_optimal"] = rungs["is_optimal"].map({True: "proved", False: ""})
        terminal.print_table(
            (_HEADINGS.get(name, name.removeprefix("is_").replace("_", "-")), map(_text, column))
            for name, column in rungs.items()
        )
        count = f"{chosen.n_rules} rule{'s' if chosen.n_rules > 1 else ''}"
        print(f"{count}: {chosen.complexity:.3f} bits, {summary}.\n{chosen}")
    terminal.save(outputs.table, write_table)
    terminal.save(outputs.assignments, write_assignments)
    terminal.save(outputs.out, write_explanation)
    terminal.save_figure(outputs.figure, "tree", chosen)


def _text(cell: object) -> str:
    return f"{cell:.4g}" if isinstance(cell, float) else str(cell)
