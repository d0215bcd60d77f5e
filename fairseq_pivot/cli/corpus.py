"""The `clean` subcommand."""

from pathlib import Path
from typing import Annotated

import typer

from fairseq_pivot.errors import PivotError

commands = typer.Typer()


@commands.command()
def clean(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT...",
            help="The prefix of two line-aligned files; a TSV, CSV, Excel, JSON, Parquet, TMX, "
            "XLIFF, PO, MO or zip file; or opus:NAME/VERSION. Several make one corpus.",
        ),
    ],
    languages: Annotated[tuple[str, str], typer.Option(help="The two languages, such as fr de.")],
    out: Annotated[Path, typer.Option(metavar="PREFIX", help="Writes PREFIX.fr and PREFIX.de.")],
    columns: Annotated[
        tuple[str, str] | None,
        typer.Option(
            help="The two languages' columns or keys, by heading or by number from 1.",
            show_default="found by the header",
        ),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="For files with no byte-order mark.", show_default="utf-8")
    ] = None,
    max_length: Annotated[
        int | None, typer.Option(help="Most characters on a side.", show_default="1000")
    ] = None,
    max_ratio: Annotated[
        float | None, typer.Option(help="Highest ratio of the two lengths.", show_default="3")
    ] = None,
    opus_url: Annotated[
        str | None, typer.Option(help="The base address of an OPUS mirror.")
    ] = None,
) -> None:
    """Clean one corpus into two line-aligned files, in input order."""
    from pydantic import ValidationError

    from fairseq_pivot.corpus import cleaning
    from fairseq_pivot.corpus.reading_settings import ReadingSettings, check_distinct, language_code

    options = {
        "columns": columns
        and {entry: dict(zip(languages, columns, strict=True)) for entry in inputs},
        "encoding": encoding,
        "max_length": max_length,
        "max_ratio": max_ratio,
        "opus_url": opus_url,
    }
    try:
        check_distinct(*map(language_code, languages))
        settings = ReadingSettings.model_validate(
            {k: v for k, v in options.items() if v is not None}
        )
    except ValidationError as error:
        first = error.errors()[0]
        flag = str(first["loc"][0]).replace("_", "-")
        raise PivotError(f"--{flag}: {first['msg'].removeprefix('Value error, ')}") from error
    except ValueError as error:
        raise PivotError(f"--languages: {error}") from error
    if out.name in ("", "..") or out.is_dir():
        raise PivotError(f"--out is a prefix, not a folder: try {out / 'clean'}.")
    for report in cleaning.clean(inputs, languages, out, settings):
        typer.echo("\n".join(report.lines()), err=True)
    typer.echo(f"Wrote {out}.{languages[0]} and {out}.{languages[1]}.", err=True)
