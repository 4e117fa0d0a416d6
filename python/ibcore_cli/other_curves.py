"""`ibcore ib` for continuous samples, and with `--distortion`."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ibcore_cli import terminal

if TYPE_CHECKING:
    from ibcore.io import Measurements, Options

_MOST_ROWS = 40
_FORMATS = {
    "beta": ("beta", ".5g"),
    "complexity": ("I(X;T)", ".4f"),
    "informativeness": ("I(T;Y) at least", "z.4f"),
    "low": ("low", "z.4f"),
    "high": ("high", "z.4f"),
    "n_clusters": ("clusters", "d"),
    "rate": ("rate", ".4f"),
    "distortion": ("distortion", ".5g"),
    "gap": ("gap", ".1e"),
}


class Outputs(NamedTuple):
    """Where a curve goes."""

    csv: Path | None
    save: Path | None
    figure: Path | None
    json: bool


def learn(
    samples: "Measurements",
    betas: list[float] | None,
    seed: int,
    threads: int | None,
    outputs: Outputs,
) -> None:
    """Give the curve of samples with continuous columns."""
    from ibcore import ib

    if samples.y.shape[1] > 1:
        raise ValueError("with continuous columns, --y must name one column")
    curve = ib.learn(
        samples.x,
        samples.y.iloc[:, 0],
        groups=samples.trials,
        betas=betas,
        seed=seed,
        threads=threads,
        progress=terminal.show_progress(),
    )
    best = curve.suggested
    summary = (
        f"Learned from {len(samples.x):,} samples; model: {' or '.join(curve.models)}. The figures "
        "are in bits, from held-out samples.\nThey estimate a lower bound on I(T;Y), with a 95% "
        f"interval. It stops rising at beta {best.beta:.4g}, at {best.informativeness:z.3f}."
    )
    _give(curve, summary, "information_plane", outputs)


def rate_distortion(
    file: Path,
    distortions: Path,
    reading: "Options",
    betas: list[float] | None,
    threads: int | None,
    outputs: Outputs,
) -> None:
    """Give the curve of a file with one row or column of p(x), under a matrix of distortions."""
    from ibcore import ib, io

    px = io.read_matrix(file, **dataclasses.asdict(reading))
    px = px.toarray() if hasattr(px, "toarray") else px
    if px.ndim == 2 and 1 not in px.shape:
        raise ValueError(f"{file} must be one row or column of p(x), not of the shape {px.shape}")
    matrix = io.read_matrix(distortions, labels=reading.labels, totals=reading.totals)
    curve = ib.rate_distortion(
        px.squeeze(),
        matrix.toarray() if hasattr(matrix, "toarray") else matrix,
        betas=betas,
        threads=threads,
        progress=terminal.show_progress(),
    )
    summary = "The rate is in bits. At each beta, no encoder's cost is lower by more than the gap."
    _give(curve, summary, "rate_distortion", outputs)
    if not curve.converged.all():
        terminal.remark(f"{(~curve.converged).sum()} of the betas did not converge.")


def _give(curve: Any, summary: str, figure: str, outputs: Outputs) -> None:
    from ibcore import io

    if outputs.json:
        terminal.print_json(curve.to_dict())
    else:
        step = -(-len(curve) // _MOST_ROWS)
        terminal.print_table(
            (
                _FORMATS[name][0],
                [format(value, _FORMATS[name][1]) for value in values[::-step][::-1]],
            )
            for name, values in curve.to_dict().items()
            if name in _FORMATS
        )
        print(summary)
    terminal.save(outputs.csv, lambda path: io.write_csv(curve.to_frame(), path))
    terminal.save(outputs.save, curve.save)
    terminal.save_figure(outputs.figure, figure, curve)
