"""`ibcore mutate`."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ibcore_cli import arena_options, options, pool, standings, terminal

if TYPE_CHECKING:
    from ibcore.arena import MutantLadder


def mutate(
    agent: Annotated[str, typer.Argument(help=pool.HELP)],
    count: Annotated[
        int, typer.Option("--agents", "-n", help="How many agents to make, counting the base.")
    ] = 6,
    gap: Annotated[
        float | None,
        typer.Option(
            help="The gap in Elo between one agent and the next.", show_default="up to 110"
        ),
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
    figure: options.FigurePath = None,
    *,
    players: arena_options.Players,
    playing: arena_options.Playing,
    json: options.Json = False,
) -> None:
    """Make mutants of evenly falling strength. Exits with 1 if games do not confirm that."""
    from ibcore import arena

    game, named = players.load([agent])
    bases = list(named.values())
    if len(bases) > 1:
        raise ValueError(f"{agent} names {len(bases)} agents: give one to mutate")
    options.check_outputs(pool.files([agent]), costs)
    earlier = sorted(out.glob("*.safetensors"))
    options.check_outputs(pool.files([agent]), figure, costs, *earlier)
    options.check_new(earlier, overwrite)
    with playing.opened(game, [agent], [figure, costs, *earlier]) as settings:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The order")  # the verdict is printed
            ladder = arena.mutant_ladder(bases[0], count, gap=gap, layers=layer, **settings)
        _give(ladder, json)
        for name, rung in ladder.agents.items():
            rung.save(out / f"{name}.safetensors")
        terminal.remark(f"Wrote {count} agents to {out}")
        terminal.save_figure(figure, "mutant_ladder", ladder)
        if costs:
            table = arena.mutation_costs(bases[0], layers=layer, **settings)
            terminal.save_figure(costs, "mutation_costs", table)
    if not ladder.confirmed:
        raise typer.Exit(1)


def _give(ladder: "MutantLadder", json: bool) -> None:
    table = ladder.to_frame()
    standings.say_reuse(ladder.result)
    if json:
        checks = ("confirmed", "is_ordered", "holds_from_empty_board")
        record = {name: getattr(ladder, name) for name in checks}
        terminal.print_json(record | {"agents": terminal.records(table.reset_index())})
        return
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
                ["", *(standings.interval(row.gap_low, row.gap_high) for row in mutants)],
            ),
            ("Elo from the empty board", [f"{elo:z.0f}" for elo in table["empty_board_elo"]]),
        ],
        left=["agent", "layer"],
    )
    print(*ladder.result.caveats(), ladder.verdict(), sep="\n")
