"""`ibcore mutate`."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ibcore_cli import options, pool, terminal

if TYPE_CHECKING:
    from ibcore.arena import MutantLadder


def mutate(
    agent: Annotated[str, typer.Argument(help=pool.HELP)],
    count: Annotated[int, typer.Option("--agents", "-n", help="Agents, the base included.")] = 6,
    gap: Annotated[
        float | None, typer.Option(help="Elo between neighbours.", show_default="up to 110")
    ] = None,
    layer: Annotated[
        list[str] | None,
        typer.Option(help="A layer to mutate; repeat for more.", show_default="all but the last"),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the agents.")] = Path("ibcore-mutants"),
    overwrite: options.Overwrite = False,
    costs: Annotated[
        Path | None, typer.Option(help="Also draw what noise costs in each layer.")
    ] = None,
    game: options.AgentBoard = None,
    temperature: options.Temperature = None,
    illegal_moves: options.IllegalMoves = None,
    seed: options.Seed = 0,
    device: options.Device = "cpu",
    threads: options.Threads = None,
    figure: options.FigurePath = None,
    json: options.Json = False,
) -> None:
    """Breed mutants that are evenly spaced in strength. Exits with 1 if that is not confirmed."""
    from ibcore import arena

    bases: list[Any] = list(pool.load([agent], game, temperature, illegal_moves)[1].values())
    if len(bases) > 1:
        raise ValueError(f"{agent} names {len(bases)} agents: give one to mutate")
    options.check_outputs(pool.files([agent]), costs)
    earlier = sorted(out.glob("*.safetensors"))
    options.check_outputs(pool.files([agent]), figure, costs, *earlier)
    options.check_new(earlier, overwrite)
    shared: dict[str, Any] = {"layers": layer, "seed": seed, "device": device, "threads": threads}
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the verdict is printed
        ladder = arena.mutant_ladder(
            bases[0], count, gap=gap, progress=terminal.show_progress(), **shared
        )
    if json:
        rungs = terminal.records(ladder.to_frame().reset_index())
        terminal.print_json(
            {"confirmed": ladder.confirmed, "is_ordered": ladder.is_ordered, "agents": rungs}
        )
    else:
        _show(ladder)
    for name, rung in ladder.agents.items():
        rung.save(out / f"{name}.safetensors")
    terminal.remark(f"Wrote {count} agents to {out}")
    terminal.save_figure(figure, "mutant_ladder", ladder)
    if costs:
        table = arena.mutation_costs(bases[0], progress=terminal.show_progress(), **shared)
        terminal.save_figure(costs, "mutation_costs", table)
    if not ladder.confirmed:
        raise typer.Exit(1)


def _show(ladder: "MutantLadder") -> None:
    table = ladder.to_frame()
    mutants = list(table.iloc[1:].itertuples())
    terminal.print_table(
        [
            ("agent", table.index),
            ("layer", ["", *(row.layer for row in mutants)]),
            ("relative SD", ["", *(f"{row.relative_sd:.3g}" for row in mutants)]),
            ("Elo", [f"{elo:z.0f}" for elo in table["elo"]]),
            ("gap", ["", *(f"{row.gap:.0f}" for row in mutants)]),
            (
                "95% interval",
                ["", *(f"{row.gap_low:.0f} to {row.gap_high:.0f}" for row in mutants)],
            ),
        ],
        left=["agent", "layer"],
    )
    print(ladder.verdict())
