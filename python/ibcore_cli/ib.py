"""`ibcore ib`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ibcore_cli import options, terminal

if TYPE_CHECKING:
    from ibcore.ib import Curve

_MOST_ROWS = 60
_FORMATS = {
    "beta": ("beta", ".5g"),
    "complexity": ("I(X;T)", ".4f"),
    "informativeness": ("I(T;Y)", ".4f"),
    "entropy": ("H(T)", ".4f"),
    "cost": ("cost", ".4f"),
    "n_clusters": ("clusters", "d"),
}


def ib(
    file: Annotated[Path, typer.Argument(help="Counts or probabilities: .npy, .npz, .csv, .xlsx.")],
    betas: Annotated[
        str | None, typer.Option(help="Betas, with commas between.", show_default="the whole curve")
    ] = None,
    alpha: Annotated[float, typer.Option(help="1 is the IB, 0 the deterministic IB.")] = 1.0,
    max_clusters: Annotated[int | None, typer.Option(help="The most values of T.")] = None,
    labels: Annotated[
        str, typer.Option(help="What the table labels: auto, none, rows, columns or both.")
    ] = "auto",
    seed: options.Seed = 0,
    threads: options.Threads = None,
    figure: options.FigurePath = None,
    json: options.Json = False,
) -> None:
    """Draw the Information Bottleneck curve of a table whose rows are X and columns Y."""
    from ibcore import ib, io

    options.check_outputs([file], figure)
    curve = ib.sweep(
        io.read_matrix(file, labels=labels),
        betas=None if betas is None else options.numbers("--betas", betas, float),
        alpha=alpha,
        max_clusters=max_clusters,
        seed=seed,
        threads=threads,
        progress=terminal.show_progress(),
    )
    if json:
        record = {
            name: getattr(curve, name) for name in (*_FORMATS, "converged", "capped", "alpha")
        }
        terminal.print_json(
            {"shape": curve.joint.shape, "information": curve.joint.information} | record
        )
    else:
        show(curve)
    terminal.save_figure(figure, "information_plane", curve)


def show(curve: "Curve", most_rows: int = _MOST_ROWS) -> None:
    """Print a curve as a table and a chart."""
    rows, columns = curve.joint.shape
    print(
        f"X has {rows:,} values and Y has {columns:,}; I(X;Y) = {curve.joint.information:.4f} bits."
    )
    step = -(-len(curve) // most_rows)
    shown = curve[(len(curve) - 1) % step :: step]
    terminal.print_table(
        (title, [format(value, style) for value in getattr(shown, name)])
        for name, (title, style) in _FORMATS.items()
    )
    if step > 1:
        print(f"The table shows {len(shown)} of {len(curve):,} betas.\n")
    if len(curve) > 2:
        terminal.print_chart(
            curve.complexity.tolist(),
            curve.informativeness.tolist(),
            "I(X;T), bits",
            "I(T;Y), bits",
        )
    if not curve.converged.all():
        terminal.remark(f"{(~curve.converged).sum()} of the betas did not converge.")
    if curve.capped.any():
        terminal.remark(
            f"{curve.capped.sum()} of the betas used all the clusters allowed: "
            "a larger --max-clusters may do better there."
        )
