"""Validation and test sets that the user gives. One set may hold two or more of the languages."""

from contextlib import suppress
from pathlib import Path

from fairseq_pivot.corpus import checks
from fairseq_pivot.corpus.cleaning import Corpus, Report, side_files
from fairseq_pivot.corpus.languages import MissingLanguageError, Pair
from fairseq_pivot.corpus.reader import locate, read_pairs
from fairseq_pivot.corpus.reading_settings import DOWNLOADED
from fairseq_pivot.corpus.sentences import lengths, tidy
from fairseq_pivot.corpus.settings import DataSettings, Languages
from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import shown_path


def stage_pairs(languages: Languages) -> list[Pair]:
    """Source-pivot and pivot-target for each pivot, and last source-target."""
    source, target = languages.source, languages.target
    halves = [pair for pivot in languages.pivot for pair in ((source, pivot), (pivot, target))]
    return [*halves, (source, target)]


def locate_set(entry: str, languages: Languages, data: DataSettings) -> dict[Pair, list[Path]]:
    """The files of a given set, for each language pair that it may hold."""
    *_, direct = pairs = stage_pairs(languages)
    found = {}
    for pair in [direct] if entry.startswith(DOWNLOADED) else pairs:
        with suppress(MissingLanguageError):
            found[pair] = locate(entry, pair, data)
    return found or {direct: locate(entry, direct, data)}  # which says what is missing


def read_validation(languages: Languages, data: DataSettings, scratch: Path) -> list[Corpus]:
    """The given validation text by language pair, cleaned like training text."""
    given: dict[Pair, Corpus] = {}
    for entry in data.valid:
        for pair, rows in _read(entry, languages, data).items():
            if pair not in given:
                given[pair] = Corpus(scratch / f"valid.{'-'.join(pair)}", pair, data)
            given[pair].add(f"{entry} ({given[pair].name})", iter(rows))
    for corpus in given.values():
        corpus.require_pairs()
    return list(given.values())


def write_tests(
    languages: Languages, data: DataSettings, folder: Path
) -> tuple[list[Report], set[str]]:
    """Write the test sets as they are. Returns a report on each, and all their lines, tidied."""
    folder.mkdir()
    direct = (languages.source, languages.target)
    reports, sentences = [], set[str]()
    for name, entry in data.test.items():
        by_pair = _read(entry, languages, data)
        rows = by_pair.get(direct, [])
        if not any(source.strip() and reference.strip() for source, reference in rows):
            raise PivotError(
                f"the test set {shown_path(data.root / entry)} holds no {'-'.join(direct)} pairs."
            )
        sides = list(zip(*rows, strict=True))
        for side, file in zip(sides, side_files(folder / name, direct), strict=True):
            lines = (line.replace("\r", " ").replace("\n", " ") + "\n" for line in side)
            file.write_bytes("".join(lines).encode(errors="replace"))
        tidied = [list(map(tidy, side)) for side in sides]
        misaligned = checks.first_misaligned(*map(lengths, tidied))
        warnings = checks.warnings(misaligned, checks.look_swapped(tidied, direct), direct)
        reports.append(Report(name, len(rows), len(rows), warnings=warnings))
        sentences.update(tidy(line) for rows in by_pair.values() for row in rows for line in row)
    return reports, sentences


def _read(entry: str, languages: Languages, data: DataSettings) -> dict[Pair, list[Pair]]:
    """The rows of a set by language pair. Unlabelled columns are source and target."""
    by_pair, direct = {}, (languages.source, languages.target)
    for pair in locate_set(entry, languages, data):
        try:
            by_pair[pair] = list(read_pairs(entry, pair, data, guess=pair == direct))
        except MissingLanguageError as error:
            missing = error
    if not by_pair:
        raise missing
    return by_pair
