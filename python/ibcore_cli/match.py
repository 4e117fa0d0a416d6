"""`ibcore match` and `ibcore gate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ibcore_cli import arena_options, audit, options, pool, standings, terminal

if TYPE_CHECKING:
    from ibcore.arena import Match

MaxGames = Annotated[int, typer.Option(help="The most games against an opponent.")]
_VERDICTS = {"H1": "pass", "H0": "weaker", "undecided": "undecided"}
_STATUSES = {"pass": 0, "weaker": 1, "undecided": 3}


def match(
    agents: arena_options.Agents,
    elo0: Annotated[
        float, typer.Option(help="Hypothesis H0: the first agent leads by at most this many Elo.")
    ] = 0,
    elo1: Annotated[
        float, typer.Option(help="Hypothesis H1: the first agent leads by at least this many Elo.")
    ] = 20,
    alpha: Annotated[float, typer.Option(help="The chance of wrongly rejecting H0.")] = 0.05,
    beta: Annotated[float, typer.Option(help="The chance of wrongly rejecting H1.")] = 0.05,
    max_games: MaxGames = 100_000,
    *,
    players: arena_options.Players,
    playing: arena_options.PlayingAndKeeping,
    json: options.Json = False,
) -> None:
    """Play two agents until a sequential test says whether the first is ahead."""
    from ibcore import arena

    board, entrants = players.load(agents)
    with playing.opened(board, agents) as settings:
        test = arena.match(
            board,
            entrants,
            elo0=elo0,
            elo1=elo1,
            alpha=alpha,
            beta=beta,
            max_games=max_games,
            **settings,
        )
    _give(test, {decision: decision for decision in _VERDICTS}, test.verdict(), json)


def gate(
    new: Annotated[str, typer.Argument(help=pool.HELP, metavar="NEW")],
    against: Annotated[
        list[str], typer.Option(help="The agents that NEW must keep up with.", metavar="OLD...")
    ],
    margin: Annotated[
        float, typer.Option(help="An agent that is this many Elo weaker must fail.")
    ] = 20,
    error_rate: Annotated[
        float, typer.Option(help="The highest chance of a wrong pass, and of a wrong failure.")
    ] = 0.05,
    max_games: MaxGames = 100_000,
    page: Annotated[
        Path | None, typer.Option(help="If it is weaker, write an HTML page that shows why.")
    ] = None,
    *,
    players: arena_options.Players,
    playing: arena_options.PlayingAndKeeping,
    json: options.Json = False,
) -> None:
    """Fail if a new agent is weaker. Exits with 0 pass, 1 weaker, 2 error or 3 undecided."""
    from ibcore import arena

    board, entrants = players.load([new, *against])
    if page and isinstance(board, arena.CustomGame):
        raise ValueError("--page needs proofs, so it is only for m,n,k games")
    with playing.opened(board, [new, *against], [page]) as settings:
        sides = pool.split(entrants, [new])
        test = arena.gate(
            board, *sides, margin=margin, error_rate=error_rate, max_games=max_games, **settings
        )
    name = test.result.names[0]
    verdicts = {
        "H1": f"pass: {name} is not {margin:g} Elo below any opponent.",
        "H0": f"weaker: {name} is below an opponent.",
        "undecided": test.verdict(),
    }
    _give(test, _VERDICTS, verdicts[test.decision], json)
    if page and test.decision == "H0":
        strongest = str(test.to_frame()["elo"].idxmin())
        pair = {strongest: entrants[strongest], name: entrants[name]}
        audit.write_page(page, arena.audit(board, pair, **audit.shared(settings)), strongest, name)
    raise typer.Exit(_STATUSES[_VERDICTS[test.decision]])


def _give(test: "Match", words: dict[str, str], verdict: str, json: bool) -> None:
    table = test.to_frame().reset_index().replace({"decision": words})
    standings.say_reuse(test.result)
    if json:
        record = {
            "decision": words[test.decision],
            "verdict": verdict,
            "needs_openings": test.needs_openings,
            "agent": test.result.names[0],
            "elo": test.hypotheses,
        }
        rows = {"bounds": test.bounds, "opponents": terminal.records(table)}
        terminal.print_json(record | standings.settings(test.result) | rows)
        return
    counts = ["wins", "losses", "draws"]
    print(f"{test.result.describe()}.")
    terminal.print_table(
        [
            ("opponent", table["opponent"]),
            *((name, [f"{count:,}" for count in table[name]]) for name in counts),
            ("Elo", [f"{elo:+z.0f}" for elo in table["elo"]]),
            ("95% interval", map(standings.interval, table["low"], table["high"])),
            ("log ratio", [f"{ratio:.2f}" for ratio in table["log_ratio"]]),
            ("decision", table["decision"]),
        ],
        left=["opponent", "decision"],
    )
    print(*test.result.caveats(), verdict, sep="\n")
