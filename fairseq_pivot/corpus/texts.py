"""Tidied text in scratch files, in one language or two, with a mask of the rows to keep."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

import numpy as np

from fairseq_pivot.corpus.cleaning import Corpus, Mask, Report, copy_rows


@dataclass
class Rows:
    """Line-aligned files that nothing is added to, such as plain text or a held-out set."""

    languages: tuple[str, ...]
    files: list[Path]
    keep: Mask
    reports: list[Report] = field(default_factory=list)


Text = Corpus | Rows


def write_rows(text: Text, rows: Mask, prefix: Path) -> Rows:
    """Copy `rows` of `text` to the files `PREFIX.LANG`."""
    files = [Path(f"{prefix}.{language}") for language in text.languages]
    copy_rows(text.files, rows, files)
    return Rows(text.languages, files, np.ones(int(rows.sum()), np.bool_))


def read_rows(file: Path, rows: Mask) -> Iterator[str]:
    """The lines of `file` that `rows` selects, without their line feeds."""
    if rows.any():
        with file.open("rb", 1 << 20) as lines:
            yield from (line[:-1].decode() for line in compress(lines, rows.tobytes()))


def kept_lines(text: Text) -> set[str]:
    """The sentences on every side of the rows that `text` keeps."""
    return {line for file in text.files for line in read_rows(file, text.keep)}


def blocks(file: Path) -> Iterator[bytes]:
    """The content of `file` in runs of whole lines, each small enough for a processor's cache."""
    with file.open("rb") as text:
        while block := text.read(1 << 17):
            yield block + text.readline()
