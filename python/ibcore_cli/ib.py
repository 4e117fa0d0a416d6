"""`ibcore ib`."""

import itertools
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ibcore_cli import options, other_curves, terminal

if TYPE_CHECKING:
    from ibcore.ib import Curve, Joint
    from ibcore.io import Pairs

_MOST_ROWS = 60
_FORMATS = {
    "beta": ("beta", ".5g"),
    "complexity": ("I(X;T)", ".4f"),
    "informativeness": ("I(T;Y)", ".4f"),
    "baseline": ("shuffled", ".4f"),
    "held_out": ("held out", "z.4f"),
    "low": ("low", "z.4f"),
    "high": ("high", "z.4f"),
    "entropy": ("H(T)", ".4f"),
    "cost": ("cost", "z.4f"),
    "n_clusters": ("clusters", "d"),
}
_MARKS = "jump", "capped"
_SAMPLES = "Reading a row for each sample or pair"


def ib(
    file: Annotated[Path, typer.Argument(help="A table: CSV, .xlsx, Parquet, .npy, .npz or .mtx.")],
    betas: Annotated[
        str | None,
        typer.Option(
            help="Values of beta, with commas between. A higher beta keeps more detail.",
            show_default="the whole curve",
        ),
    ] = None,
    alpha: Annotated[float, typer.Option(help="1 is the IB, 0 the deterministic IB.")] = 1.0,
    max_clusters: Annotated[
        int | None, typer.Option(help="The most clusters, which are the values of T.")
    ] = None,
    distortion: Annotated[
        Path | None,
        typer.Option(help="A matrix of distortions, for the rate-distortion curve of FILE's p(x)."),
    ] = None,
    continuous: Annotated[
        bool | None,
        typer.Option(
            "--continuous/--discrete",
            help="Learn from the columns as measurements, or count their values.",
            show_default="by the columns",
            rich_help_panel=_SAMPLES,
        ),
    ] = None,
    labels: options.Labels = "auto",
    totals: options.Totals = "auto",
    sheet: options.Sheet = None,
    x: Annotated[
        list[str] | None,
        typer.Option(help="The column of X; repeat it for a joint X.", rich_help_panel=_SAMPLES),
    ] = None,
    y: Annotated[
        list[str] | None,
        typer.Option(help="The column of Y; repeat it for a joint Y.", rich_help_panel=_SAMPLES),
    ] = None,
    count: Annotated[
        str | None,
        typer.Option(help="The column of each pair's count, or none.", rich_help_panel=_SAMPLES),
    ] = None,
    trial: Annotated[
        str | None, typer.Option(help="The column that names trials.", rich_help_panel=_SAMPLES)
    ] = None,
    missing: Annotated[
        str,
        typer.Option(
            help="What to do with an empty label, or NA among numbers: refuse, drop or keep.",
            rich_help_panel=_SAMPLES,
        ),
    ] = "refuse",
    window_x: Annotated[
        int,
        typer.Option(
            help="How many samples in a row make one value of X (a past word).",
            rich_help_panel=_SAMPLES,
        ),
    ] = 1,
    window_y: Annotated[
        int,
        typer.Option(
            help="How many samples in a row make one value of Y (a future word).",
            rich_help_panel=_SAMPLES,
        ),
    ] = 1,
    csv: Annotated[Path | None, typer.Option(help="Write the curve as CSV.")] = None,
    assignments: Annotated[
        Path | None, typer.Option(help="Write each x's cluster at each beta as CSV.")
    ] = None,
    save: Annotated[Path | None, typer.Option(help="Write a .npz for ib.Curve.load.")] = None,
    seed: options.Seed = 0,
    device: options.Device = "cpu",
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    figure: options.FigurePath = None,
    json: options.Json = False,
) -> None:
    """Draw the Information Bottleneck curve of a matrix whose rows are X, or of paired samples."""
    from ibcore import ib, io

    options.check_outputs([file, *filter(None, [distortion])], figure, csv, assignments, save)
    asked = None if betas is None else options.numbers("--betas", betas, float)
    reading = io.Options(labels, totals, sheet)
    outputs = other_curves.Outputs(csv, save, figure, json)
    is_plain = (alpha, max_clusters, assignments, window_x, window_y) == (1, None, None, 1, 1)
    if distortion is not None:
        if x or y or not is_plain:
            raise ValueError("--distortion goes with a file of p(x), and with --betas and outputs")
        return other_curves.rate_distortion(file, distortion, reading, asked, threads, outputs)
    if continuous and not (is_plain and x and y):
        raise ValueError("--continuous needs --x and --y, and takes no windows, alpha or clusters")
    if x is not None and y is not None:
        is_series = (trial, window_x, window_y) != (None, 1, 1)
        if is_series and count not in (None, io.NO_COUNTS):
            raise ValueError("--count does not go with --trial or windows, which need samples")
        pairs = io.read_pairs(
            file,
            x,
            y,
            count=io.NO_COUNTS if is_series else count,
            trial=trial,
            missing=missing,
            options=reading,
            continuous=continuous if is_plain else False,
        )
        if isinstance(pairs, io.Measurements):
            return other_curves.learn(pairs, asked, seed, threads, outputs)
        joint = _joint_of(pairs, window_x, window_y)
    elif (x, y, count, trial, window_x, window_y) == (None, None, None, None, 1, 1):
        joint = ib.Joint(io.read_matrix(file, labels=labels, totals=totals, sheet=sheet))
    else:
        raise ValueError(
            "reading samples or pairs needs both --x and --y, the names of their columns"
        )
    with options.executor(scheduler) as executor:
        curve = ib.sweep(
            joint,
            betas=asked,
            alpha=alpha,
            max_clusters=max_clusters,
            seed=seed,
            device=device,
            threads=threads,
            executor=executor,
            progress=terminal.show_progress(),
        )
    if json:
        record = {"shape": joint.shape, "information": joint.information, "alpha": alpha}
        terminal.print_json(record | curve.to_dict())
    else:
        show(curve)
    terminal.save(csv, lambda path: io.write_csv(curve.to_frame(), path))
    terminal.save(assignments, lambda path: _write_assignments(curve, path))
    terminal.save(save, curve.save)
    terminal.save_figure(figure, "information_plane", curve)
    return None


def _joint_of(pairs: "Pairs", window_x: int, window_y: int) -> "Joint":
    import pandas as pd
    import scipy.sparse

    from ibcore import ib

    if pairs.counts is not None:
        joint = ib.Joint(scipy.sparse.coo_array((pairs.counts, (pairs.x.codes, pairs.y.codes))))
        joint.x_labels = pairs.x.categories
        joint.y_labels = pairs.y.categories
    elif window_x == 1 and window_y == 1:
        joint = ib.Joint.from_samples(pairs.x, pairs.y)
    else:
        xs = [pairs.x[rows] for rows in pairs.trials]
        ys = [pairs.y[rows] for rows in pairs.trials]
        return ib.Joint.from_trials(xs, ys, window_x=window_x, window_y=window_y)
    joint.x_labels = pd.Index(joint.x_labels.tolist())  # a level for each column of a joint X
    return joint


def _write_assignments(curve: "Curve", path: Path) -> None:
    from ibcore import io

    table = curve.assignments().rename(columns=lambda beta: f"beta {beta:.6g}")
    depth = table.index.nlevels
    names = ["x"] if depth == 1 else [f"x{place + 1}" for place in range(depth)]
    io.write_csv(table.reset_index(names=names, allow_duplicates=True), path)


def show(curve: "Curve", most_rows: int = _MOST_ROWS) -> None:
    """Print a curve as a table and a chart."""
    joint = curve.joint
    rows, columns = joint.shape
    print(f"X has {rows:,} values and Y has {columns:,}; I(X;Y) = {joint.information:.4f} bits.")
    if curve.baseline is not None:
        chance = curve.baseline.joint.information
        print(f"The same {joint.n_samples:,} samples show {chance:.4f} bits when shuffled.")
    figures = curve.to_dict()
    step = math.ceil(len(curve) / most_rows)
    # Show both ends of every jump, and evenly spaced rows counted back from the last.
    is_shown = curve.jump.copy()
    is_shown[:-1] |= curve.jump[1:]
    is_shown[::-step] = True
    table = [
        (title, [format(value, style) for value in figures[name][is_shown]])
        for name, (title, style) in _FORMATS.items()
        if name in figures
    ]
    if curve.jump.any() or curve.capped.any():
        flags = zip(curve.jump[is_shown], curve.capped[is_shown], strict=True)
        table.append(("", [", ".join(itertools.compress(_MARKS, pair)) for pair in flags]))
    terminal.print_table(table, left=[""])
    if not is_shown.all():
        print(f"The table shows {is_shown.sum()} of {len(curve):,} betas.\n")
    if curve.held_out is not None:
        print(
            "Held out is a lower bound on I(T;Y), estimated on samples left out of the fit, with a "
            f"95% interval.\nIt stops rising at beta {curve.suggested.beta:.4g}.\n"
        )
    if curve.jump.any():
        print(
            "A jump leads to each row so marked: the curve crosses that gap at one beta.\n"
            "Mixing the solutions at its two ends reaches the straight line between them.\n"
        )
    if len(curve) > 2:
        across = curve.complexity.tolist()
        up = curve.informativeness.tolist()
        terminal.print_chart(across, up, "I(X;T), bits", "I(T;Y), bits")
    if not curve.converged.all():
        terminal.remark(f"{(~curve.converged).sum()} of the betas did not converge.")
    if curve.capped.any():
        terminal.remark(
            f"{curve.capped.sum()} of the betas were held back by the limit on clusters: "
            "a larger --max-clusters may do better there."
        )
