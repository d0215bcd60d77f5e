"""Cleaning in two passes: write every tidied pair to scratch, then copy out the chosen rows.

Only a few bytes for each pair stay in memory, and both sides are always cut by one mask.
"""

import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fairseq_pivot.corpus import checks, sentences
from fairseq_pivot.corpus.languages import Pair
from fairseq_pivot.corpus.reader import locate, read_pairs
from fairseq_pivot.corpus.reading_settings import ReadingSettings
from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import shown_path, sync

Mask = NDArray[np.bool_]

REASONS = ("empty", "copied", "too long", "length ratio", "duplicate")  # the first that fits counts
_KEPT = len(REASONS)
_SHORTEST = 10  # for the ratio, so that "Hi." may stand beside "Guten Morgen!"
_BATCH_CHARACTERS = 1 << 20


@dataclass
class Report:
    """What became of one input."""

    name: str
    read: int = 0
    kept: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    unit: str = "pairs"

    def lines(self) -> list[str]:
        reasons = ", ".join(
            f"{count:,} {reason}" for reason, count in self.dropped.items() if count
        )
        summary = f"{self.name}: kept {self.kept:,} of {self.read:,} {self.unit}"
        warnings = [f"warning: {self.name}: {warning}" for warning in self.warnings]
        return [f"{summary}; dropped {reasons}." if reasons else f"{summary}.", *warnings]


class Corpus:
    """The tidied pairs of one language pair in scratch files, and a mask of those to keep."""

    def __init__(
        self, prefix: Path, languages: Pair, settings: ReadingSettings, word_list: bool = False
    ) -> None:
        """In a `word_list`, an entry whose two sides are equal is kept."""
        self._word_list = word_list
        self.languages = languages
        self.name = "-".join(languages)
        self.files = side_files(prefix, languages)
        self.keep: Mask = np.zeros(0, np.bool_)
        self.reports: list[Report] = []
        self._settings = settings
        self._hashes: sentences.Hashes = np.zeros(0, np.uint64)
        for file in self.files:
            file.write_bytes(b"")

    def __len__(self) -> int:
        return int(self.keep.sum())

    @property
    def clean_size(self) -> int:
        """The pairs that cleaning kept, whatever was taken out later."""
        return sum(report.kept for report in self.reports)

    def add(self, name: str, pairs: Iterator[Pair]) -> None:
        """Append one input. A pair that an earlier input held counts as a duplicate."""
        report = Report(name)
        verdicts, hashes = self._append(pairs, report)
        self._hashes = np.concatenate([self._hashes, hashes])
        is_first = np.zeros(len(self._hashes), np.bool_)
        is_first[np.unique(self._hashes, return_index=True)[1]] = True
        verdicts[(verdicts == _KEPT) & ~is_first[len(self.keep) :]] = REASONS.index("duplicate")
        self.keep = np.concatenate([self.keep, verdicts == _KEPT])
        *dropped, report.kept = np.bincount(verdicts, minlength=_KEPT + 1).tolist()
        report.dropped = dict(zip(REASONS, dropped, strict=True))
        if report.kept < report.read / 2:
            report.warnings.append("most of it was dropped. Check its languages and alignment.")
        self.reports.append(report)

    def require_pairs(self) -> None:
        if not len(self):
            told = " ".join(report.lines()[0] for report in self.reports)
            raise PivotError(f"no {self.name} pairs are left. {told}")

    def write(self, prefix: Path, rows: Mask | None = None) -> int:
        """Write `rows`, by default those kept, to `PREFIX.LANG`. Returns their number."""
        rows = self.keep if rows is None else rows
        copy_rows(self.files, rows, side_files(prefix, self.languages))
        return int(rows.sum())

    def _append(
        self, pairs: Iterator[Pair], report: Report
    ) -> tuple[NDArray[np.int8], sentences.Hashes]:
        verdicts, hashes = [np.zeros(0, np.int8)], [np.zeros(0, np.uint64)]
        swapped = misaligned = None
        with (
            self.files[0].open("ab") as first_out,
            self.files[1].open("ab") as second_out,
            ThreadPoolExecutor(1) as beside,  # the language identifier takes a while to load
        ):
            for sides in _batches(pairs):
                swapped = swapped or beside.submit(checks.look_swapped, sides, self.languages)
                texts = ["\n".join([*side, ""]).encode() for side in sides]
                first_out.write(texts[0])
                second_out.write(texts[1])
                first, second = map(sentences.hashes, texts)
                lengths = [sentences.lengths(side) for side in sides]
                verdicts.append(self._judge(first == second, *lengths))
                hashes.append(first * np.uint64(0x9E3779B97F4A7C15) + second)
                if misaligned is None and (row := checks.first_misaligned(*lengths)) is not None:
                    misaligned = report.read + row
                report.read += len(first)
        report.warnings += checks.warnings(
            misaligned, bool(swapped and swapped.result()), self.languages
        )
        return np.concatenate(verdicts), np.concatenate(hashes)

    def _judge(
        self, copied: Mask, first: NDArray[np.int64], second: NDArray[np.int64]
    ) -> NDArray[np.int8]:
        shorter, longer = np.minimum(first, second), np.maximum(first, second)
        faults = [
            shorter == 0,
            copied & (not self._word_list),
            longer > self._settings.max_length,
            longer > self._settings.max_ratio * np.maximum(shorter, _SHORTEST),
        ]
        return np.select(faults, list(range(len(faults))), _KEPT).astype(np.int8)


def clean(
    entries: Sequence[str], languages: Pair, out: Path, settings: ReadingSettings
) -> list[Report]:
    """Clean `entries` into `OUT.LANG`, in input order. On failure nothing is written."""
    inputs = [file for entry in entries for file in locate(entry, languages, settings)]
    for output in side_files(out, languages):
        if output.exists() and any(map(output.samefile, inputs)):
            raise PivotError(
                f"{shown_path(output)} is an input, and inputs are never changed. "
                "Choose another --out."
            )
    with staged(out.parent) as (scratch, finished):
        corpus = Corpus(scratch / "all", languages, settings)
        for entry in entries:
            warnings: list[str] = []
            corpus.add(entry, read_pairs(entry, languages, settings, warn=warnings.append))
            corpus.reports[-1].warnings[:0] = warnings
        corpus.require_pairs()
        corpus.write(finished / out.name)
    return corpus.reports


def side_files(prefix: Path, languages: Pair) -> list[Path]:
    return [Path(f"{prefix}.{language}") for language in languages]


def copy_rows(sources: Sequence[Path], rows: Mask, outputs: Sequence[Path]) -> None:
    for source, output in zip(sources, outputs, strict=True):
        with source.open("rb", 1 << 20) as lines, output.open("wb", 1 << 20) as out:
            out.writelines(compress(lines, rows.tobytes()))


@contextmanager
def staged(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Two temporary folders: scratch, and one whose files move into `folder` on success."""
    nearest = next(above for above in (folder, *folder.absolute().parents) if above.is_dir())
    with tempfile.TemporaryDirectory(dir=nearest, prefix=".partial-") as scratch:
        finished = Path(scratch, "finished")
        finished.mkdir()
        yield Path(scratch), finished
        moves = {f: folder / f.relative_to(finished) for f in finished.rglob("*") if f.is_file()}
        for file in moves:
            sync(file)
        for place in moves.values():  # first, so that a kill cannot pair a new side with an old one
            place.parent.mkdir(parents=True, exist_ok=True)
            place.unlink(missing_ok=True)
        for file, place in moves.items():
            file.replace(place)
        for parent in {place.parent for place in moves.values()}:
            sync(parent)


def _batches(pairs: Iterator[Pair]) -> Iterator[tuple[list[str], list[str]]]:
    """Tidied sides in batches of bounded size, however long or short the lines."""
    while True:
        firsts, seconds, size = [], [], 0
        for first, second in pairs:
            firsts.append(first)
            seconds.append(second)
            size += len(first) + len(second) + 16
            if size > _BATCH_CHARACTERS:
                break
        if not firsts:
            return
        yield sentences.tidy_all(firsts), sentences.tidy_all(seconds)
