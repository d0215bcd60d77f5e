"""From a config entry to sentence pairs: the one reader behind `clean` and `run`."""

import glob
import logging
import zipfile
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from fairseq_pivot.corpus.formats import catalogs, delimited, records, spreadsheet, tmx, xliff
from fairseq_pivot.corpus.formats.request import Request
from fairseq_pivot.corpus.languages import MissingLanguageError, Pair, missing_language
from fairseq_pivot.corpus.lines import COMPRESSIONS, File, open_zip, read_lines, shown
from fairseq_pivot.corpus.reading_settings import DOWNLOADED, ReadingSettings
from fairseq_pivot.errors import PivotError
from fairseq_pivot.text.languages import closest_tags, find_language

logger = logging.getLogger(__name__)


_READERS: dict[str, Callable[[File, Request], Iterator[Pair]]] = {
    **dict.fromkeys((".tsv", ".tab", ".txt"), delimited.read_tsv),
    ".csv": delimited.read_csv,
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), spreadsheet.read_workbook),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), records.read_json),
    ".parquet": records.read_parquet,
    ".tmx": tmx.read_tmx,
    **dict.fromkeys((".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff"), xliff.read_xliff),
    ".po": catalogs.read_po,
    ".mo": catalogs.read_mo,
}
_RANGE = "<range>"  # eBible's mark for a verse that is translated with the one above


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
    path = settings.path_of(entry)
    if path.is_file() and _format(path) in (*_READERS, ".zip"):
        return [path]
    beside = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
    candidates = [
        f for f in beside if _bare_name(f).rpartition(".")[0] == path.name and f.is_file()
    ]
    sides = _sides(path, candidates, languages)
    if len(sides) == 2:
        return sides
    first, second = (f"{shown(path)}.{language}" for language in languages)
    if path.is_file():
        raise PivotError(
            f"{shown(path)} is not a TSV, CSV, Excel, JSON, Parquet, TMX, XLIFF, PO, MO or zip "
            f"file. For line-aligned files, give the PREFIX of PREFIX.{languages[0]} and "
            f"PREFIX.{languages[1]}."
        )
    found = f" Found only {', '.join(file.name for file in candidates[:5])}." if candidates else ""
    raise MissingLanguageError(
        f"no corpus at {shown(path)}: expected that file, or {first} and {second}.{found}"
    )


def read_pairs(
    entry: str,
    languages: Pair,
    settings: ReadingSettings,
    guess: bool = True,
    warn: Callable[[str], None] = logger.warning,
) -> Iterator[Pair]:
    """The pairs of a corpus, as written. `guess` lets unlabelled text count as `languages`."""
    encoding = "utf-8" if entry.startswith(DOWNLOADED) else settings.encoding
    request = Request(languages, encoding, _columns(entry, languages, settings), guess, warn)
    parts = [locate(part, languages, settings) for part in _matches(entry, settings) or [entry]]
    return chain.from_iterable(_join_ranges(_read(files, request)) for files in parts)


def _read(files: Sequence[Path], request: Request) -> Iterator[Pair]:
    if len(files) == 2:
        return _aligned(files, request.encoding)
    if _format(files[0]) == ".zip":
        return _read_zip(files[0], request)
    return _READERS[_format(files[0])](files[0], request)


def _columns(entry: str, languages: Pair, settings: ReadingSettings) -> Pair | None:
    """The columns that the settings name for this corpus, in the order of `languages`."""
    by_path = {settings.path_of(key): named for key, named in settings.columns.items()}
    named = by_path.get(settings.path_of(entry))
    if not named:
        return None
    first, second = (closest_tags(list(named), code) for code in languages)
    if len(first) != 1 or len(second) != 1:
        raise missing_language(f"by data.columns, {entry}", languages, list(named))
    columns = list(named.values())
    return columns[first[0]], columns[second[0]]


def _join_ranges(pairs: Iterator[Pair]) -> Iterator[Pair]:
    """Join a row that has `<range>` on either side to the row above."""
    above: Pair | None = None
    for pair in pairs:
        first, second = pair
        if (_RANGE in first or _RANGE in second) and _RANGE in (first.strip(), second.strip()):
            first, second = (text.replace(_RANGE, "") for text in pair)
            if above:
                above = f"{above[0]} {first}".strip(), f"{above[1]} {second}".strip()
                continue
            pair = first, second
        if above:
            yield above
        above = pair
    if above:
        yield above


def _matches(entry: str, settings: ReadingSettings) -> list[str]:
    """The files that an entry with `*` stands for. No other character is special."""
    path = settings.path_of(entry).absolute()
    if "*" not in entry or entry.startswith(DOWNLOADED) or path.exists():
        return []
    return sorted(glob.glob(glob.escape(str(path)).replace("[*]", "*")))  # noqa: PTH207


def _bare_name(file: File) -> str:
    stem, dot, suffix = file.name.rpartition(".")
    return stem if (dot + suffix).lower() in COMPRESSIONS else file.name


def _format(file: File) -> str:
    return "." + _bare_name(file).rpartition(".")[2].lower()


def _sides[AnyFile: (Path, zipfile.Path)](
    where: Path, files: Sequence[AnyFile], languages: Pair
) -> list[AnyFile]:
    """Those of `files` that end in the two languages."""
    tags = tuple(_format(file)[1:] for file in files)
    try:
        places = [find_language(tags, code) for code in languages]
    except ValueError as error:
        names = ", ".join(file.name for file in files[:8])
        raise PivotError(f"{shown(where)}: {error} (files: {names}).") from error
    return [files[place] for place in dict.fromkeys(places) if place is not None]


def _read_zip(file: Path, request: Request) -> Iterator[Pair]:
    """Two line-aligned members, as OPUS packs them, or else every member that is a corpus."""
    with open_zip(file) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        members = [zipfile.Path(archive, name) for name in sorted(names) if name[-1] != "/"]
        sides = _sides(file, members, request.languages)
        if len(sides) == 2:
            yield from _aligned(sides, request.encoding)
            return
        corpora = [member for member in members if _format(member) in _READERS]
        # Beside a corpus, such files describe it.
        corpora = [m for m in corpora if _format(m) not in (".txt", ".json")] or corpora
        if not corpora or (sides and sides[0] not in corpora):
            raise missing_language(shown(file), request.languages, names)
        for member in corpora:
            yield from _READERS[_format(member)](member, request)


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
            f"{shown(files[0])} has {first} lines but {shown(files[1])} has {second}. "
            "Line-aligned files need one line each for every pair."
        )
