"""`ibcore explain`."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ibcore_cli import options, terminal

if TYPE_CHECKING:
    import pandas as pd

    from ibcore.explain import Abstraction
    from ibcore.io import Options

_DEFAULT_GROUPS = 4


def explain(
    file: Annotated[
        Path, typer.Argument(help="A table with a column of rewards, or a grid of them.")
    ],
    max_groups: Annotated[
        int | None,
        typer.Option(
            help="A budget of groups.", show_default=f"{_DEFAULT_GROUPS} if there is no budget"
        ),
    ] = None,
    max_complexity: Annotated[float | None, typer.Option(help="A budget in bits.")] = None,
    max_distortion: Annotated[
        float | None, typer.Option(help="A budget of mean squared error.")
    ] = None,
    objective: Annotated[
        str, typer.Option(help="distortion, or information as in the paper.")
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
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Explain a reward function by a few groups of states, as a table and a picture."""
    from ibcore import explain, io

    options.check_outputs([file], figure, table, assignments)
    if max_groups is None and max_complexity is None and max_distortion is None:
        max_groups = _DEFAULT_GROUPS
    states, column = _read(file, reward, weight, group_by, io.Options(labels, totals, sheet))
    ladder = explain.abstractions(
        states.drop(columns=column) if group_by and group_by != column else states,
        column=group_by or column or "",
        weights=weight,
        objective=objective,
        max_groups=min(max(max_groups or 32, 1), 32),
        threads=threads,
        progress=terminal.show_progress(),
    )
    if group_by:
        ladder = ladder.scored_against(states[column])
    chosen = ladder.best(
        max_groups=max_groups, max_complexity=max_complexity, max_distortion=max_distortion
    )
    groups = chosen.describe().reset_index()
    if json:
        figures = {name: getattr(chosen, name) for name in ("complexity", "distortion", "values")}
        terminal.print_json(figures | {"groups": terminal.records(groups)})
    else:
        _show(chosen, ladder[0].distortion, groups)
    terminal.save(table, lambda path: _write_table(groups, path))
    terminal.save(assignments, lambda path: _write_assignments(chosen, path))
    terminal.save_figure(
        figure or (None if json else options.unused_name(f"{file.stem}-groups", ".png")),
        "abstraction",
        chosen,
    )


def _read(
    file: Path, reward: str | None, weight: str | None, group_by: str | None, reading: "Options"
) -> tuple[Any, str | None]:
    """Return a table and the name of its column of rewards, or else an array and None."""
    import numpy as np

    from ibcore import io

    names_a_column = reward or weight or group_by
    if not names_a_column and (
        reading.labels != "auto" or not io.has_named_columns(io.header_of(file, reading))
    ):
        grid = io.read_matrix(file, **dataclasses.asdict(reading))
        grid = grid.toarray() if hasattr(grid, "toarray") else np.asarray(grid)
        return grid[:, 0] if grid.shape[1:] == (1,) else grid, None
    with io.opened(file, reading) as table:
        frame = io.columns_of(table)
        named = [name for name in frame.columns if name]
        column = reward or (named[0] if len(named) == 1 else "reward")
        never_occurs = np.zeros(len(frame), bool)
        for name in filter(None, (weight, column, group_by)):
            place = io.find_column(frame, name)
            values = table.marks.numbers(frame.iloc[:, [place]], may_lack=never_occurs)[:, 0]
            if name == weight:
                never_occurs = values == 0
            frame.isetitem(place, values)
            frame = frame.rename(columns={frame.columns[place]: name})
    if "" in frame.select_dtypes("number"):  # the row numbers that pandas and R save
        frame = frame.drop(columns="")
    frame = frame.rename(columns={"": "name"})
    # Rows are known by their number in the file only if nothing else describes them.
    has_features = frame.shape[1] > len({column, weight, group_by} - {None})
    return frame.rename_axis(None if has_features else "row"), column


def _readable(groups: "pd.DataFrame") -> "pd.DataFrame":
    """Return the table as text, with each range in one column."""
    import pandas as pd

    def texts(numbers: Any) -> list[str]:
        size, distinct = numbers.abs().max(), numbers.nunique()
        for digits in range(3, 18):
            rounded = numbers.where(numbers.abs() > 1e-12 * size, 0 * numbers)
            result = [f"{float(f'{n:.{digits}g}'):z,.{max(digits, 12)}g}" for n in rounded]
            if len(set(result)) >= min(distinct, rounded.nunique()) and (
                numbers.dtype.kind == "f" or digits > 15
            ):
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
        elif not (name.endswith(" to") and name[:-3] in columns):
            columns[name] = texts(column) if column.dtype.kind in "iuf" else column.tolist()
    return pd.DataFrame(columns)


def _show(chosen: "Abstraction", variance: float, groups: "pd.DataFrame") -> None:
    count = f"{chosen.n_groups:,} group{'s' * (chosen.n_groups > 1)}"
    kept = (
        f", which keeps {1 - chosen.distortion / variance:.1%} of the variance" if variance else ""
    )
    print(
        f"{chosen.n_states:,} states in {count}: "
        f"{chosen.complexity:.3f} bits, distortion {chosen.distortion:.4g}{kept}."
    )
    terminal.print_table(
        _readable(groups).items(), left=groups.select_dtypes(exclude="number").columns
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
