"""From a config entry to sentence pairs: the one reader behind `clean` and `run`."""

import glob
import zipfile
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import TypeVar

from fairseq_pivot.corpus import units
from fairseq_pivot.corpus.languages import (
    MissingLanguageError,
    Pair,
    find_language,
    missing_language,
)
from fairseq_pivot.corpus.lines import COMPRESSIONS, File, open_zip, read_lines
from fairseq_pivot.corpus.reading_settings import DOWNLOADED, ReadingSettings
from fairseq_pivot.corpus.tables import read_table
from fairseq_pivot.errors import PivotError

AnyFile = TypeVar("AnyFile", Path, zipfile.Path)

_TABLES = (".tsv", ".tab", ".txt", ".csv")
_UNITS = {
    ".jsonl": units.jsonl_units,
    ".ndjson": units.jsonl_units,
    ".json": units.jsonl_units,
    ".tmx": units.tmx_units,
    ".xlf": units.xliff_units,
    ".xliff": units.xliff_units,
    ".sdlxliff": units.xliff_units,
    ".po": units.po_units,
    ".mo": units.mo_units,
}


def locate(entry: str, languages: Pair, settings: ReadingSettings) -> list[Path]:
    """The local files of a corpus: one, the two sides of a prefix, or those of a pattern."""
    if matches := _matches(entry, settings):
        return [file for match in matches for file in locate(match, languages, settings)]
    if entry.startswith("opus:"):
        from fairseq_pivot.corpus.opus import fetch

        return [fetch(entry, languages, settings.opus_url)]
    if entry.startswith("sacrebleu:"):
        from fairseq_pivot.corpus.wmt import fetch_test_set

        return fetch_test_set(entry, languages)
    path = settings.root / Path(entry).expanduser()
    if path.is_file() and _format(path) in (*_TABLES, *_UNITS, ".zip"):
        return [path]
    beside = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
    candidates = [
        f for f in beside if _bare_name(f).rpartition(".")[0] == path.name and f.is_file()
    ]
    sides = _sides(path, candidates, languages)
    if len(sides) == 2:
        return sides
    first, second = (f"{path}.{language}" for language in languages)
    if path.is_file():
        raise PivotError(
            f"{path} is not a TSV, CSV, JSON Lines, TMX, XLIFF, PO, MO or zip file. For line-"
            f"aligned files, give the PREFIX of PREFIX.{languages[0]} and PREFIX.{languages[1]}."
        )
    found = f" Found only {', '.join(file.name for file in candidates[:5])}." if candidates else ""
    raise MissingLanguageError(
        f"no corpus at {path}: expected that file, or {first} and {second}.{found}"
    )


def read_pairs(
    entry: str, languages: Pair, settings: ReadingSettings, guess: bool = True
) -> Iterator[Pair]:
    """The pairs of a corpus, as written. `guess` lets unlabelled text count as `languages`."""
    if matches := _matches(entry, settings):
        return chain.from_iterable(read_pairs(m, languages, settings, guess) for m in matches)
    files = locate(entry, languages, settings)
    file, kind = files[0], _format(files[0])
    encoding = "utf-8" if entry.startswith(DOWNLOADED) else settings.encoding
    if len(files) == 2:
        return _aligned(files, encoding)
    if kind == ".zip":
        return _moses_zip(file, languages, encoding)
    if kind in _UNITS:
        return units.pairs_of(file, _UNITS[kind](file, encoding), languages, guess)
    return read_table(file, languages, encoding, comma=kind == ".csv", guess=guess)


def _matches(entry: str, settings: ReadingSettings) -> list[str]:
    """The files that an entry with `*` stands for. No other character is special."""
    path = (settings.root / Path(entry).expanduser()).absolute()
    if "*" not in entry or entry.startswith(DOWNLOADED) or path.exists():
        return []
    return sorted(glob.glob(glob.escape(str(path)).replace("[*]", "*")))  # noqa: PTH207


def _bare_name(file: File) -> str:
    stem, dot, suffix = file.name.rpartition(".")
    return stem if (dot + suffix).lower() in COMPRESSIONS else file.name


def _format(file: File) -> str:
    return "." + _bare_name(file).rpartition(".")[2].lower()


def _sides(where: Path, files: Sequence[AnyFile], languages: Pair) -> list[AnyFile]:
    """Those of `files` that end in the two languages."""
    tags = tuple(_format(file)[1:] for file in files)
    try:
        places = [find_language(tags, code) for code in languages]
    except ValueError as error:
        names = ", ".join(file.name for file in files[:8])
        raise PivotError(f"{where}: {error} (files: {names}).") from error
    return [files[place] for place in places if place is not None]


def _moses_zip(file: Path, languages: Pair, encoding: str) -> Iterator[Pair]:
    with open_zip(file) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        sides = _sides(file, [zipfile.Path(archive, name) for name in names], languages)
        if len(sides) < 2:
            raise missing_language(file, languages, names)
        yield from _aligned(sides, encoding)


def _aligned(files: Sequence[File], encoding: str) -> Iterator[Pair]:
    """Two files line by line. They may differ in length only by blank lines at their ends."""
    for pair in zip_longest(read_lines(files[0], encoding), read_lines(files[1], encoding)):
        if None in pair:
            break
        yield pair
    else:
        return
    first, second = (
        max((n for n, line in enumerate(read_lines(file, encoding), 1) if line.strip()), default=0)
        for file in files
    )
    if first != second:
        raise PivotError(
            f"{files[0]} has {first} lines but {files[1]} has {second}. "
            "Line-aligned files need one line each for every pair."
        )
