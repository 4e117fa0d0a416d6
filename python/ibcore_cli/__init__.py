"""The `ibcore` command. Commands import the library when they run, so that `--help` is instant."""

import atexit
import gc
import logging
import os
import sys
import traceback
import warnings
from typing import Annotated

import typer

import ibcore
from ibcore_cli import (
    arena_options,
    audit,
    demo,
    explain,
    groups,
    ib,
    match,
    mutate,
    reproduce,
    rollouts,
    solve,
    study,
    terminal,
    tournament,
    train,
    watch,
)

app = typer.Typer(
    help="Information Bottleneck curves, explanations of rewards, and tournaments of agents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    ib.ib,
    explain.explain,
    rollouts.rollouts,
    solve.solve,
    tournament.tournament,
    tournament.rank,
    match.match,
    match.gate,
    tournament.results,
    audit.audit,
    watch.watch,
    train.train,
    train.dataset,
    mutate.mutate,
):
    takes_opponents = command in (tournament.tournament, match.gate)
    parser = arena_options.WithOpponents if takes_opponents else None
    app.command(cls=parser)(groups.expanded(command))
app.add_typer(study.app, name="study")
app.add_typer(reproduce.app, name="reproduce")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"ibcore {ibcore.__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def run() -> None:
    """Run the command as a whole process, sparing it what would take a fifth of a short one."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # ibcore brings its own threads
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    main()


def _show_warning(message: Warning | str, *origin: object, **stream: object) -> None:
    terminal.remark(str(message))


def main() -> None:
    """Run the command. Bad input ends it with one message and the exit status 2."""
    reader_log = logging.getLogger("ibcore.io")
    reader_log.handlers = [logging.StreamHandler()]
    reader_log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            app()
    except (ValueError, TypeError, OSError, ModuleNotFoundError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}"
        print(f"ibcore: {message}", file=sys.stderr)
        sys.exit(2)
    except Exception:  # Python's own status, 1, would read as a verdict of `gate`
        traceback.print_exc()
        sys.exit(2)
