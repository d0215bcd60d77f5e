"""Validation and test sets that the user gives. One set may hold two or all three languages."""

from contextlib import suppress
from pathlib import Path

from fairseq_pivot.corpus import checks
from fairseq_pivot.corpus.cleaning import Corpus, Report, side_files
from fairseq_pivot.corpus.languages import MissingLanguageError, Pair
from fairseq_pivot.corpus.reader import locate, read_pairs
from fairseq_pivot.corpus.reading_settings import DOWNLOADED
from fairseq_pivot.corpus.sentences import Hashes, lengths, loose_hashes, tidy
from fairseq_pivot.corpus.settings import DataSettings, Languages
from fairseq_pivot.errors import PivotError


def stage_pairs(languages: Languages) -> tuple[Pair, Pair, Pair]:
    source, pivot, target = languages.source, languages.pivot, languages.target
    return (source, pivot), (pivot, target), (source, target)


def offers(entry: str, languages: Languages, data: DataSettings) -> dict[Pair, list[Path]]:
    """The files of a set for each language pair that it may hold."""
    *_, direct = pairs = stage_pairs(languages)
    found = {}
    for pair in [direct] if entry.startswith(DOWNLOADED) else pairs:
        with suppress(MissingLanguageError):
            found[pair] = locate(entry, pair, data)
    return found or {direct: locate(entry, direct, data)}  # which says what is missing


def read_validation(languages: Languages, data: DataSettings, scratch: Path) -> list[Corpus]:
    """Cleaned like training text, because fairseq batches it in the same way."""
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
) -> tuple[list[Report], Hashes]:
    """Write the test sets as they are. Returns a report on each and the keys of all sentences."""
    folder.mkdir()
    direct = (languages.source, languages.target)
    reports, sentences = [], set[str]()
    for name, entry in data.test.items():
        by_pair = _read(entry, languages, data)
        rows = by_pair.get(direct, [])
        if not any(source.strip() and reference.strip() for source, reference in rows):
            raise PivotError(f"the test set {data.root / entry} holds no {'-'.join(direct)} pairs.")
        sides = list(zip(*rows, strict=True))
        for side, file in zip(sides, side_files(folder / name, direct), strict=True):
            lines = (line.replace("\r", " ").replace("\n", " ") + "\n" for line in side)
            file.write_bytes("".join(lines).encode(errors="replace"))
        tidied = [list(map(tidy, side)) for side in sides]
        misaligned = checks.first_misaligned(*map(lengths, tidied))
        warnings = checks.warnings(misaligned, checks.look_swapped(tidied, direct), direct)
        reports.append(Report(name, len(rows), len(rows), warnings=warnings))
        sentences.update(tidy(line) for rows in by_pair.values() for row in rows for line in row)
    return reports, loose_hashes("".join(f"{line}\n" for line in sentences if line))


def _read(entry: str, languages: Languages, data: DataSettings) -> dict[Pair, list[Pair]]:
    """The rows of a set by language pair. Unlabelled columns are source and target."""
    by_pair = {}
    for pair in offers(entry, languages, data):
        try:
            by_pair[pair] = list(read_pairs(entry, pair, data, guess=languages.pivot not in pair))
        except MissingLanguageError as error:
            missing = error
    if not by_pair:
        raise missing
    return by_pair
