"""`ibcore reproduce`: the results of Sanneman et al. and Dodge et al., with their numbers."""

from pathlib import Path
from typing import Annotated

import typer

from ibcore_cli import options

app = typer.Typer(
    help="Reproduce the figures of Sanneman et al. and Table 1 of Dodge et al.",
    no_args_is_help=True,
)


@app.command()
def abstractions(
    chips: Annotated[
        Path | None,
        typer.Option(
            help="The World Color Survey's cnum-vhcm-lab-new.txt.", show_default="computed colours"
        ),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path(
        "ibcore-abstractions"
    ),
) -> None:
    """Draw figures 1, 2, 6, 8, 9 and 10 of Sanneman, Tucker and Shah 2024, each with a CSV."""
    import matplotlib

    matplotlib.use("Agg")
    from ibcore import io, plot
    from ibcore.explain import domains
    from ibcore_cli import abstraction_figures, terminal

    palette = domains.palette(chips)
    print(f"Colours: {palette.source}.")
    for number, figure, table in abstraction_figures.draw_all(palette):
        plot.save(figure, picture := out / f"figure-{number}.png")
        io.write_csv(table, picture.with_suffix(".csv"))
        terminal.remark(f"Wrote {picture} and its .csv")


@app.command()
def tournament(
    folder: Annotated[
        Path,
        typer.Argument(
            help="The folder with Dodge et al.'s agent1.pth to agent6.pth.", metavar="DIR"
        ),
    ],
    seed: options.Seed = 0,
    device: options.Device = "cpu",
    threads: options.Threads = None,
) -> None:
    """Play Table 1 of Dodge et al. 2022 again, and print it beside theirs."""
    from ibcore_cli import table_one

    table_one.compare(folder, seed, device, threads)
