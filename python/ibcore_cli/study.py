"""`ibcore study`."""

import contextlib
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import typer

from ibcore_cli import options, pool, terminal

app = typer.Typer(help="Run and analyse studies with people, in a browser.", no_args_is_help=True)

File = Annotated[Path, typer.Argument(help="The study file.")]
_USUAL = Path("study.toml")
_ELSEWHERE = "Rankings collected elsewhere"


@app.command()
def new(
    file: File = _USUAL,
    agents: Annotated[
        list[str] | None,
        typer.Argument(help="Agents to rank.", metavar="[AGENT]...", show_default="a new ladder"),
    ] = None,
    kind: Annotated[str, typer.Option(help="ranking or abstraction.")] = "ranking",
) -> None:
    """Write a commented study file."""
    from ibcore import io

    web = _web()
    web.template(kind)
    if file.suffix != ".toml" or file.exists():
        raise ValueError(f"{file} must be the name of a new .toml file")
    if agents and kind != "ranking":
        raise ValueError("only a ranking study has agents")
    if kind == "ranking" and not agents:
        agents = _new_ladder(file.with_name(f"{file.stem}-agents"))
    pool.files(agents or [])
    from_there = [pool.relative(text, file.parent) for text in agents or []]
    with io.atomic_write(file) as out:
        out.write(web.template(kind, from_there).encode())
    terminal.remark(f"Wrote {file}. Edit it, then run: ibcore study serve {file}")


@app.command()
def serve(
    file: File = _USUAL,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(help="The port to listen on; 0 takes any free one.", min=0, max=65535)
    ] = 8000,
) -> None:
    """Run a study, and print the link that invites participants."""
    web = _web()
    settings = web.Settings.read(file)
    players = _players(settings) if settings.ranking else ()

    def announce(link: str) -> None:
        terminal.remark(f"Answers go to {settings.database}. Ctrl-C stops. The invitation:")
        print(link, flush=True)
        if parameter := settings.study.recruiter_parameter:
            terminal.remark(f"Each participant's link must end in ?{parameter}= and their id.")

    web.serve(settings, *players, host=host, port=port, announce=announce)


@app.command()
def report(
    file: Annotated[
        Path, typer.Argument(help="A study file, or a table of rankings or trials.")
    ] = _USUAL,
    out: Annotated[
        Path | None,
        typer.Option(
            help="The HTML report to write, with figures.", show_default="FILE-report.html, here"
        ),
    ] = None,
    truth: Annotated[
        str | None,
        typer.Option(
            help="The agents, best first, with commas between.", rich_help_panel=_ELSEWHERE
        ),
    ] = None,
    games: Annotated[
        Path | None,
        typer.Option(
            help="A table of the games that participants watched.", rich_help_panel=_ELSEWHERE
        ),
    ] = None,
    events: Annotated[
        Path | None,
        typer.Option(help="A table of what was on their screens.", rich_help_panel=_ELSEWHERE),
    ] = None,
    json: options.Json = False,
) -> None:
    """Analyse a study's answers."""
    import matplotlib

    matplotlib.use("Agg")
    from ibcore_web import report

    options.check_outputs(filter(None, [file, _database(file), games, events]), None, out)
    study, joined = _analysis(file, truth, games, events)
    sections = report.sections(study, joined)
    parts = [(part, part.table) for part in sections if part.table is not None]
    if json:
        terminal.print_json({part.title: terminal.records(t.reset_index()) for part, t in parts})
    else:
        for part, table in parts:
            print(f"{part.title}. {part.remark}")
            terminal.print_table(report.as_text(table).items())
    target = out or (None if json else options.unused_name(f"{file.stem}-report", ".html"))
    terminal.save(target, lambda path: report.write_report(study, path, file.stem, joined))


@app.command()
def export(
    file: File = _USUAL,
    out: Annotated[
        Path | None,
        typer.Option(help="The folder to write the tables to.", show_default="FILE-tables, here"),
    ] = None,
    kind: Annotated[str, typer.Option("--format", help="csv, xlsx or parquet.")] = "csv",
    overwrite: options.Overwrite = False,
) -> None:
    """Write all the answers as tables."""
    from ibcore import io

    tables = _web().tables(_database(file))
    folder = out or Path(f"{file.stem}-tables")
    paths = {name: folder / f"{name}.{kind}" for name in tables}
    options.check_tables(*paths.values())
    options.check_new(paths.values(), overwrite)
    for name, table in tables.items():
        io.write_table(table, paths[name])
    terminal.remark(f"Wrote {', '.join(tables)} to {folder}")
    if kind == "csv":
        terminal.remark(
            "In CSV, text that starts with = + - or @ gets an apostrophe first, and Excel may "
            "garble accents. With --format xlsx, all text stays as it was typed."
        )


@app.command()
def participants(file: File = _USUAL) -> None:
    """List the participants, with the links that let them go on."""
    rows = _web().participants(_database(file))
    names = ["participant", "recruiter", "joined", "state", "link"]
    terminal.print_table(
        ((name, [ascii(row[name] or "")[1:-1] for row in rows]) for name in names), names
    )


@app.command()
def delete(
    file: File,
    who: Annotated[str, typer.Argument(help="A name such as P007, or a recruiter's id.")],
    kind: Annotated[
        str | None,
        typer.Option(
            help="What WHO is: participant (a name such as P007) or recruiter.",
            show_default="whichever it can only be",
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Erase one participant's data for good. Tables and reports that you wrote are not changed."""
    web = _web()
    person = web.find(_database(file), who, kind)
    recruiter = f"the recruiter's id {person['recruiter']!a}" if person["recruiter"] else "no id"
    terminal.remark(
        f"{person['participant']} has {recruiter}, joined at {person['joined']}, "
        f"and is {person['state']}."
    )
    if not yes and sys.stdin.isatty():
        typer.confirm("Erase all their data?", abort=True, err=True)
    terminal.remark(f"Erased {web.delete(_database(file), person['participant'], 'participant')}.")


@app.command()
def plan(
    file: Annotated[
        Path, typer.Argument(help="A ranking study's file, or a pilot's table of rankings.")
    ] = _USUAL,
    difference: Annotated[
        list[float] | None,
        typer.Option(
            help="The difference in mean ranking loss to detect; repeat for more.",
            show_default="1, 2, 3 and 4",
        ),
    ] = None,
    power: Annotated[
        float, typer.Option(help="The wanted chance of detecting the difference.")
    ] = 0.8,
    alpha: Annotated[
        float, typer.Option(help="The chance of finding a difference where there is none.")
    ] = 0.05,
    simulate: Annotated[
        bool, typer.Option("--simulate", help="Use simulated readers, even if there is a pilot.")
    ] = False,
    games: Annotated[int, typer.Option(help="The games that a simulated reader watches.")] = 20,
    truth: Annotated[
        str | None, typer.Option(help="For a table: the agents, best first, with commas between.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Say how many participants a difference between two conditions needs."""
    from ibcore_cli import study_plan

    if file.suffix.lower() != ".toml":
        basis = study_plan.from_pilot(_analysis(file, truth, None, None)[0])
    elif (settings := _web().Settings.read(file)).ranking is None:
        raise ValueError(f"{file} is not a ranking study, which is the kind that can be planned")
    elif not simulate and _has_rankings(file):
        basis = study_plan.from_pilot(_analysis(file, None, None, None)[0])
    else:
        game, players = _players(settings)
        basis = study_plan.from_simulation(game, players, games)
    study_plan.give(basis, difference or [1, 2, 3, 4], power, alpha, json)


def _has_rankings(file: Path) -> bool:
    return _database(file).exists() and len(_web().tables(_database(file))["rankings"]) > 0


def _players(settings: Any) -> tuple:
    task = settings.ranking
    with contextlib.chdir(settings.file.parent):
        return pool.load(task.agents, task.game, task.temperature, task.illegal_moves)


def _web() -> ModuleType:
    from ibcore import io

    return io.import_extra("ibcore_web.study", "A study", "study")


def _database(file: Path) -> Path:
    return file.resolve().with_suffix(".sqlite")


def _new_ladder(folder: Path) -> list[str]:
    from ibcore import agents, arena

    options.check_new([folder], overwrite=False)
    base = agents.pretrained(options.parse_game(options.PAPER_GAME))
    ladder = arena.mutant_ladder(base, progress=terminal.show_progress())
    paths = [folder / f"{name}.safetensors" for name in ladder.agents]
    for agent, path in zip(ladder.agents.values(), paths, strict=True):
        agent.save(path)
    terminal.remark(f"Wrote the pretrained agent and {len(paths) - 1} mutants to {folder}")
    return list(map(os.fspath, paths))


def _analysis(file: Path, truth: str | None, games: Path | None, events: Path | None) -> tuple:
    """Return a study's analysis, and its table of participants if it has one."""
    from ibcore import io, study

    if file.suffix.lower() in (".toml", ".sqlite"):
        if truth or games or events:
            raise ValueError("--truth, --games and --events go with a table collected elsewhere")
        web = _web()
        found = web.tables(_database(file))
        people = found["participants"]
        counts = f"{people['finished'].sum()} finished, {people['excluded'].sum()} failed a check"
        terminal.remark(f"{len(people)} joined, {counts}.")
        return web.analysis(found), people
    if truth:
        names = [name.strip() for name in truth.split(",")]
        return study.RankingStudy(file, names, games=games, events=events), _exported_people(file)
    if "distortion" not in map(str.casefold, io.header_of(file)):
        raise ValueError(
            f"{file} has no column distortion, as trials do: for rankings, give --truth"
        )
    return study.AbstractionStudy(file), _exported_people(file)


def _exported_people(file: Path) -> Any:
    """Return the table of participants that `export` wrote beside this one, if it did."""
    from ibcore import io

    path = file.with_stem("participants")
    if not path.exists() or not {"last_page", "excluded", "finished"} <= set(io.header_of(path)):
        return None
    return io.read_columns(path, options=io.Options(totals="keep"))
