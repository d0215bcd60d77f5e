"""The `fairseq-pivot` command. Each subcommand imports its work late, so `--help` is instant."""

import logging
import os
import sys
from typing import Annotated

import typer

from fairseq_pivot.cli import corpus, experiment, handover, models, scoring, serving, translating
from fairseq_pivot.errors import PivotError

app = typer.Typer(
    help="Train one direct translation model through a pivot language.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (experiment, corpus, translating, models, handover, serving, scoring):
    app.add_typer(group.commands)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"fairseq-pivot {version('fairseq-pivot')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command; notes and errors go to standard error, without a traceback."""
    notes = logging.getLogger("fairseq_pivot")
    notes.addHandler(logging.StreamHandler())
    notes.setLevel(logging.INFO)
    notes.propagate = False
    logging.getLogger("fairseq").setLevel(logging.WARNING)
    os.environ.pop("MPLBACKEND", None)  # Jupyter names one that only its own Python may have
    try:
        app(prog_name="fairseq-pivot")
    except (PivotError, OSError) as error:
        sys.exit(f"error: {error}")
