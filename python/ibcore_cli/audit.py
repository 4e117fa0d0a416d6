"""`ibcore audit`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ibcore_cli import arena_options, options, pool, terminal

if TYPE_CHECKING:
    import pandas as pd

    from ibcore.arena import Audit

_MEASURES = "missed_wins", "missed_blocks", "blunders", "agreement"


def audit(
    agents: Annotated[list[str] | None, typer.Argument(help=pool.HELP, metavar="AGENT...")] = None,
    positions: Annotated[
        int, typer.Option(help="How many positions to test the agents on.")
    ] = 3000,
    nodes: Annotated[
        int | None,
        typer.Option(
            help="The most positions that the solver looks at to judge a move.",
            show_default="by the game",
        ),
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(help="Also split the table by phase, or by direction.")
    ] = None,
    page: Annotated[
        Path | None,
        typer.Option(help="Write an HTML page of positions that tell the first two agents apart."),
    ] = None,
    store: Annotated[
        Path | None,
        typer.Option(help="Use this file of games. If no agents are given, judge its moves."),
    ] = None,
    tournament: options.StoredTournament = None,
    openings: arena_options.Openings = "random",
    labels: options.Labels = "auto",
    sheet: options.Sheet = None,
    seed: options.Seed = 0,
    device: options.Device = "cpu",
    threads: options.Threads = None,
    *,
    players: arena_options.Players,
    json: options.Json = False,
) -> None:
    """Count each agent's missed wins, missed blocks and proved blunders."""
    from ibcore import arena
    from ibcore.mnk import Game

    agents = agents or []
    options.check_outputs([*pool.files(agents), Path(openings), *filter(None, [store])], None, page)
    if wrong := set(by or ()) - {"phase", "direction"}:
        raise ValueError(f'--by must be phase or direction, not "{wrong.pop()}"')
    if store:
        source = arena.Store(store, tournament)
        is_board = isinstance(source.game, Game)
        named = players.make(agents, source.game, source.names) if is_board else {}
    elif agents:
        source, named = players.load(agents)
    else:
        raise ValueError("name some agents, or give --store")
    if page and len(named) < 2:
        raise ValueError("--page compares the first two agents: name at least two")
    found = arena.audit(
        source,
        named or None,
        positions=positions,
        nodes=... if nodes is None else nodes,
        openings=arena_options.parse_openings(openings, labels, sheet),
        seed=seed,
        device=device,
        threads=threads,
        progress=terminal.show_progress(),
    )
    if json:
        splits = {"agents": None, "by_phase": "phase", "by_direction": "direction"}
        tables = {key: found.to_frame(split).reset_index() for key, split in splits.items()}
        record = {"game": str(found.game), "positions": len(found.positions), "nodes": found.nodes}
        terminal.print_json(record | {key: terminal.records(one) for key, one in tables.items()})
    else:
        _show(found, by or [], is_common=bool(named))
    if page:
        first, second = found.names[:2]
        is_first_better = found.disputes(first, second) >= found.disputes(second, first)
        write_page(page, found, *((first, second) if is_first_better else (second, first)))


def shared(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return those options of a schedule that an audit takes too."""
    return {key: settings[key] for key in ("openings", "seed", "device", "threads", "progress")}


def write_page(path: Path, found: "Audit", right: str, wrong: str) -> None:
    """Write the positions in which one agent is right and the other wrong."""
    from ibcore_web import Comparison

    terminal.save(path, Comparison(found, right, wrong).save)


def _show(found: "Audit", splits: list[str], is_common: bool) -> None:
    print(f"{found.describe()}, {found.nodes:,} nodes a move.")
    print("Each mistake is a share of the positions where it was possible, with a 95% interval.")
    _print_table(found.to_frame())
    for split in splits:
        _print_table(found.to_frame(split))
    if "phase" in splits:
        spans = [f"{name}: moves {s.start + 1} to {s.stop}" for name, s in found.phases.items()]
        print(f"{'; '.join(spans).capitalize()}.")
    if not is_common:
        print("Each agent had its own positions. To compare them, name the agents too.")
    print("Blunders explain; they do not rank. For the order, play a tournament.")


def _print_table(table: "pd.DataFrame") -> None:
    keys = [str(key) for key in table.index.names]
    table = table.reset_index()
    columns = [(key, list(table[key])) for key in keys]
    for measure in _MEASURES:
        if table[measure].notna().any():
            figures = table[measure], table[f"{measure}_low"], table[f"{measure}_high"]
            columns.append((measure.replace("_", " "), list(map(_with_interval, *figures))))
    unproved = [f"{share:.0%}" if share == share else "" for share in table["unproved"]]
    terminal.print_table([*columns, ("not proved", unproved)], left=keys)


def _with_interval(share: float, low: float, high: float) -> str:
    return f"{share:.0%} ({100 * low:.0f} to {100 * high:.0f})" if share == share else ""
