"""Subcommands that make one finished model from another: convert."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fairseq_pivot.cli.streams import print_lines, printable
from fairseq_pivot.files import shown_path

commands = typer.Typer()


class Format(str, Enum):
    HUGGINGFACE = "huggingface"
    ARGOS = "argos"


@commands.command()
def convert(
    bundle: Annotated[Path, Argument(help="The model to convert.")],
    to: Annotated[Format, Option(help="A folder for transformers, or an Argos package.")],
    out: Annotated[Path, Option(help="The new folder, or the new .argosmodel file.")],
) -> None:
    """Write a bundle for Hugging Face's transformers, or for Argos Translate and LibreTranslate."""
    if to is Format.ARGOS:
        from fairseq_pivot.inference.convert.argos import write_package

        write_package(bundle, out)
    else:
        from fairseq_pivot.inference.convert.huggingface import write_folder

        write_folder(bundle, out)
    print_lines(
        [
            printable(f"Wrote {shown_path(out)}"),
            "There, nothing guarantees that numbers and placeholders are kept. "
            "Its README.md lists what else it loses.",
        ]
    )
