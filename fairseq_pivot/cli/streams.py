"""Reading a subcommand's input and printing its output."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, BinaryIO, cast

from typer import Option

from fairseq_pivot.errors import PivotError

Encoding = Annotated[str, Option(help="Of the input, unless it starts with a byte-order mark.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def checked_encoding(name: str) -> str:
    """Python's own name for the value of `--encoding`."""
    from fairseq_pivot.corpus.lines import text_encoding

    try:
        return text_encoding(name)
    except ValueError as error:
        raise PivotError(f"--encoding: {error}") from error


def read_input(path: Path, encoding: str) -> Iterator[str]:
    """The lines of a file, or of standard input if `path` is `-`."""
    from fairseq_pivot.corpus.lines import read_lines
    from fairseq_pivot.inference.stream import StandardInput

    encoding = checked_encoding(encoding)
    return read_lines(cast(Path, StandardInput()) if str(path) == "-" else path, encoding)


def print_lines(lines: Iterable[str], stream: BinaryIO | None = None) -> None:
    """Print in UTF-8 with line feeds, whatever the locale; by default to standard output."""
    stream = stream or sys.stdout.buffer
    stream.write("".join(f"{line}\n" for line in lines).encode())
    stream.flush()


def printable(text: str) -> str:
    """Escape control characters, so that a terminal shows them and does not obey them."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
