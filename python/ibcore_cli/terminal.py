"""What the commands print. Results go to standard output, and remarks to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import rich.box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_CHART_WIDTH = 60  # in characters, each 2 Braille dots wide
_CHART_HEIGHT = 12  # in characters, each 4 dots high
_BLANK_BRAILLE = 0x2800  # each of the eight lowest bits adds a dot
_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))


def show_progress() -> bool:
    """Say whether someone is there to see a progress bar."""
    return sys.stderr.isatty()


def remark(text: str) -> None:
    """Print something that is not part of the result."""
    print(text, file=sys.stderr)


def print_json(record: Mapping[str, Any]) -> None:
    """Print a result whose values may be NumPy's."""
    print(json.dumps(record, default=lambda value: value.tolist()))


def records(table: Any) -> list[dict[str, Any]]:
    """Return a DataFrame's rows for `print_json`, with None for NaN, which JSON lacks."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def print_table(
    columns: Iterable[tuple[str, Iterable[str | Text]]], left: Sequence[str] = ()
) -> None:
    """Print named columns of text, aligned right but for those in `left`. Nothing is cut short."""
    table = Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    cells = []
    for name, column in columns:
        table.add_column(Text(name), justify="left" if name in left else "right")
        cells.append([Text(cell) if isinstance(cell, str) else cell for cell in column])
    for row in zip(*cells, strict=True):
        table.add_row(*row)
    Console(width=10_000).print(table)


def print_board(game: Any, cells: Sequence[str | Text]) -> None:
    """Print something for each square of a game, with the names of the rows and columns."""
    rows = "", map(str, range(1, game.rows + 1))
    columns = [
        (game.square_name(column)[0], cells[column :: game.columns])
        for column in range(game.columns)
    ]
    print_table([rows, *columns])


def print_chart(across: Sequence[float], up: Sequence[float], x_label: str, y_label: str) -> None:
    """Draw a rising curve from the origin."""
    import numpy as np

    right = max(across)
    top = max(up)
    if not (right > 0 and top > 0 and sys.stdout.encoding.lower().startswith("utf")):
        return
    steps = np.linspace(0, 1, 16 * _CHART_WIDTH)
    heights = np.interp(steps * right, [0, *sorted(across)], [0, *sorted(up)]) / top
    grid = [[_BLANK_BRAILLE] * _CHART_WIDTH for _ in range(_CHART_HEIGHT)]
    for step, height in zip(steps, heights, strict=True):
        x = round(step * (2 * _CHART_WIDTH - 1))
        y = round((1 - height) * (4 * _CHART_HEIGHT - 1))
        grid[y // 4][x // 2] |= _DOTS[y % 4][x % 2]
    print(f"{'':8}{y_label}")
    for row, line in enumerate(grid):
        tick = {0: f"{top:.3g}", _CHART_HEIGHT - 1: "0"}.get(row, "")
        print(f"{tick:>7} │{''.join(map(chr, line))}")
    print(f"{'':8}└{'─' * _CHART_WIDTH}\n{'':9}0{x_label:^{_CHART_WIDTH - 7}}{right:>6.3g}")


def save(path: Path | None, write: Callable[[Path], object]) -> None:
    """If there is a path, write to it and say so."""
    if path is not None:
        write(path)
        remark(f"Wrote {path}")


def save_figure(path: Path | None, kind: str, *results: Any) -> None:
    """The same for the figure `ibcore.plot.<kind>(*results)`. Matplotlib loads only if it must."""

    def draw(path: Path) -> None:
        import matplotlib

        matplotlib.use("Agg")
        from ibcore import plot

        plot.save(getattr(plot, kind)(*results), path)

    save(path, draw)
