"""`ibcore explain`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ibcore_cli import options, reward_files, rules, terminal

if TYPE_CHECKING:
    import pandas as pd

    from ibcore.explain import Abstraction

_DEFAULT_GROUPS = 4


def explain(
    file: Annotated[
        Path, typer.Argument(help="A table with a column of rewards, or a grid of them.")
    ],
    max_groups: Annotated[
        int | None,
        typer.Option(
            help="The most groups to use.", show_default=f"{_DEFAULT_GROUPS} if there is no budget"
        ),
    ] = None,
    max_complexity: Annotated[
        float | None, typer.Option(help="The most complexity allowed, in bits.")
    ] = None,
    max_distortion: Annotated[
        float | None, typer.Option(help="The largest mean squared error allowed.")
    ] = None,
    objective: Annotated[
        str,
        typer.Option(
            help="What to group by: distortion (least error), or information (Sanneman et al.)."
        ),
    ] = "distortion",
    reward: Annotated[
        str | None, typer.Option(help="The column of rewards.", show_default="reward")
    ] = None,
    weight: Annotated[
        str | None, typer.Option(help="A column that says how often states occur.")
    ] = None,
    group_by: Annotated[
        str | None, typer.Option(help="Group by this column, and score against the rewards.")
    ] = None,
    rules_: Annotated[
        int | None,
        typer.Option("--rules", help="Explain by at most this many rules over the other columns."),
    ] = None,
    actions: Annotated[
        str | None,
        typer.Option(help="Explain a policy: the columns of its Q-values.", metavar="A,B,..."),
    ] = None,
    categories: Annotated[
        str, typer.Option(help="Columns whose numbers are only labels.", metavar="A,B,...")
    ] = "",
    labels: options.Labels = "auto",
    totals: options.Totals = "auto",
    sheet: options.Sheet = None,
    figure: Annotated[
        Path | None,
        typer.Option(help="The picture: .png, .svg or .pdf.", show_default="FILE-groups.png, here"),
    ] = None,
    table: Annotated[
        Path | None, typer.Option(help="Write the table: .csv, or .tex for LaTeX.")
    ] = None,
    assignments: Annotated[
        Path | None, typer.Option(help="Write each state's group as CSV.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Save the explanation as .json, or rules as .py or .txt.")
    ] = None,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Explain a reward function by groups of states or by rules, or a policy by rules."""
    from ibcore import explain, io

    options.check_outputs([file], figure, table, assignments, out)
    reading = io.Options(labels, totals, sheet)
    by_rules = rules_ is not None or actions is not None
    if out and out.suffix.lower() not in ((".json", ".py", ".txt") if by_rules else (".json",)):
        raise ValueError(f"--out must end in .json or, for rules, .py or .txt, not {out.name}")
    if not (figure or json):
        figure = options.unused_name(f"{file.stem}-{'rules' if by_rules else 'groups'}", ".png")
    budget: dict[str, Any] = {
        "max_groups": max_groups,
        "max_complexity": max_complexity,
        "max_distortion": max_distortion,
    }
    if by_rules and (group_by or objective != "distortion"):
        raise ValueError("--group-by and --objective do not go with rules")
    outputs = rules.Outputs(figure, table, assignments, out, json)
    if actions is not None:
        if reward or any(limit is not None for limit in budget.values()):
            raise ValueError("--actions takes no --reward, and no budget but --rules")
        names = _names(actions)
        states = reward_files.read_q(file, names, weight, reading)
        states = reward_files.as_categories(states, _names(categories))
        reward_files.require_clean_features(states)
        return rules.of_policy(states, names, weight, rules_, threads, outputs)
    states, column = reward_files.read(file, reward, weight, group_by, reading)
    if categories and column:
        states = reward_files.as_categories(states, _names(categories))
    if rules_ is not None:
        if column:
            reward_files.require_clean_features(states)
        return rules.of_rewards(states, column, weight, rules_, budget, threads, outputs)

    if all(limit is None for limit in budget.values()):
        budget["max_groups"] = max_groups = _DEFAULT_GROUPS
    ladder = explain.abstractions(
        _grouped_by(states, group_by, column, weight) if group_by and column else states,
        column=column or "",
        weights=weight,
        objective=objective,
        max_groups=min(max(max_groups or 32, 1), 32),
        threads=threads,
        progress=terminal.show_progress(),
    )
    if group_by:
        ladder = ladder.scored_against(states[column])
    chosen = ladder.best(**budget)
    groups = chosen.describe().reset_index()
    if json:
        figures = {name: getattr(chosen, name) for name in ("complexity", "distortion", "values")}
        terminal.print_json(figures | {"groups": terminal.records(groups)})
    else:
        _show(chosen, ladder[0].distortion, groups)
    terminal.save(table, lambda path: _write_table(groups, path))
    terminal.save(assignments, lambda path: _write_assignments(chosen, path))
    terminal.save(out, chosen.save)
    terminal.save_figure(figure, "abstraction", chosen)
    return None


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _grouped_by(
    states: "pd.DataFrame", key: str, column: str, weight: str | None
) -> "pd.DataFrame":
    """Put in place of the rewards what to group by: a number, or its category's mean reward."""
    if states[key].dtype.kind in "iuf":
        return states.assign(**{column: states[key]})
    weights = states[weight] if weight else states[column].notna().astype(float)
    totals = (weights * states[column]).groupby(states[key], dropna=False).transform("sum")
    return states.assign(
        **{column: totals / weights.groupby(states[key], dropna=False).transform("sum")}
    )


def _readable(groups: "pd.DataFrame") -> "pd.DataFrame":
    """Return the table as text, with each range in one column."""
    import pandas as pd

    def texts(numbers: Any) -> list[str]:
        """Round floats to the fewest digits that keep them distinct. Integers keep theirs."""
        noise = 1e-12 * numbers.abs().max()  # smaller numbers are rounding errors around zero
        cleaned = numbers.where(numbers.abs() > noise, 0 * numbers)
        distinct = min(numbers.nunique(), cleaned.nunique())
        fewest_digits = 3 if numbers.dtype.kind == "f" else 16
        for digits in range(fewest_digits, 18):  # 17 digits tell any two floats apart
            rounded = [float(f"{number:.{digits}g}") for number in cleaned]
            result = [f"{number:z,.{max(digits, 12)}g}" for number in rounded]
            if len(set(result)) >= distinct:
                break
        return result

    columns = {}
    for name, column in groups.items():
        stem = name.removesuffix(" from")
        if name == "share":
            columns[name] = [f"{share:.1%}" for share in column]
        elif stem != name and f"{stem} to" in groups:
            ends = texts(pd.concat([column, groups[f"{stem} to"]]))
            columns[stem] = [
                a if a == b else f"{a} to {b}"
                for a, b in zip(ends, ends[len(column) :], strict=False)
            ]
        elif not (name.endswith(" to") and name.removesuffix(" to") in columns):
            columns[name] = texts(column) if column.dtype.kind in "iuf" else column.tolist()
    return pd.DataFrame(columns)


def _show(chosen: "Abstraction", variance: float, groups: "pd.DataFrame") -> None:
    count = "1 group" if chosen.n_groups == 1 else f"{chosen.n_groups:,} groups"
    kept = ""
    if variance:
        kept = f", which keeps {1 - chosen.distortion / variance:.1%} of the variance"
    print(
        f"{chosen.n_states:,} states in {count}: "
        f"{chosen.complexity:.3f} bits, distortion {chosen.distortion:.4g}{kept}."
    )
    readable = _readable(groups)
    ranges = [name.removesuffix(" from") for name in groups if name.endswith(" from")]
    alike = [name for name in ranges if chosen.n_groups > 1 and readable[name].nunique() == 1]
    terminal.print_table(
        readable.drop(columns=alike).items(), left=groups.select_dtypes(exclude="number").columns
    )


def _write_table(groups: "pd.DataFrame", path: Path) -> None:
    from ibcore import io

    if path.suffix.lower() == ".tex":
        io.write_latex(_readable(groups), path)
    else:
        io.write_csv(groups, path)


def _write_assignments(chosen: "Abstraction", path: Path) -> None:
    from ibcore import io

    table = chosen.features
    for name, values in (
        ("reward", chosen.rewards),
        ("group", chosen.labels),
        ("value", chosen.believed),
    ):
        table.insert(table.shape[1], name, values.ravel(), allow_duplicates=True)
    io.write_csv(table, path)
