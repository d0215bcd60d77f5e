"""From the `data` section of a config to training, validation and test files."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from fairseq_pivot.corpus.cleaning import Corpus, Report, copy_rows, side_files, staged
from fairseq_pivot.corpus.given import offers, read_validation, stage_pairs, write_tests
from fairseq_pivot.corpus.joined import joined_pairs
from fairseq_pivot.corpus.languages import Pair
from fairseq_pivot.corpus.leakage import Guard, file_keys, shuffled
from fairseq_pivot.corpus.plain import locate_plain, read_plain
from fairseq_pivot.corpus.reader import locate, read_pairs
from fairseq_pivot.corpus.settings import HELD_OUT_TEST, DataSettings, Languages
from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import read_json, write_json
from fairseq_pivot.text import FEW_LINES

COUNTS = "counts.json"
USUAL_TEST_SIZE = 2000
UPPER_BOUND, TARGET_TEXT = "upper_bound", "target_text"


@dataclass(frozen=True)
class Splits:
    """A folder written by `write_splits`: sizes in pairs, by "S-P" name or by test set."""

    folder: Path
    train: dict[str, int]
    valid: dict[str, int]
    tests: dict[str, int]
    extra: dict[str, int]  # of UPPER_BOUND and TARGET_TEXT, where they are given
    notes: list[str]

    @classmethod
    def read(cls, folder: Path) -> "Splits":
        counts = read_json(folder / COUNTS)
        return cls(folder, *(counts[key] for key in ("train", "valid", "tests", "extra", "notes")))


def input_files(languages: Languages, data: DataSettings) -> list[Path]:
    """Every local file that `write_splits` reads, in a fixed order. Fetches OPUS corpora."""
    files = [
        file
        for pair, entries in _training_entries(languages, data).items()
        for entry in entries
        for file in locate(entry, pair, data)
    ]
    for entry in (*data.test.values(), *data.upper_bound):
        files += locate(entry, (languages.source, languages.target), data)
    files += locate_plain(data)
    for entry in (*data.valid, *data.test.values()):
        files += (file for found in offers(entry, languages, data).values() for file in found)
    return list(dict.fromkeys(files))


def write_splits(languages: Languages, data: DataSettings, folder: Path) -> None:
    """Write `train.S-P.*`, `valid.S-P.*` and the like, `test/NAME.*` and `counts.json`."""
    with staged(folder) as (scratch, out):
        # The small given sets come first, so that a mistake in one shows at once.
        tests, test_keys = write_tests(languages, data, out / "test")
        given = read_validation(languages, data, scratch)
        corpora = _read_training(languages, data, scratch)
        reports = [report for corpus in (*corpora, *given) for report in corpus.reports] + tests
        notes = [line for report in reports for line in report.lines()]
        splits = Splits(out, {}, {}, {test.name: test.read for test in tests}, {}, notes)
        guard = Guard(*corpora)
        guard.protect(test_keys, bridge=True)
        for corpus in given:
            splits.valid[corpus.name] = corpus.write(out / f"valid.{corpus.name}")
            keys = [file_keys(file)[corpus.keep] for file in corpus.files]
            guard.protect(np.concatenate(keys), bridge=languages.pivot not in corpus.languages)
        if data.join_on_pivot:  # only now, so that no row that gives a given set away is joined
            reports.append(_join(corpora, guard, languages.pivot))
            notes += reports[-1].lines()
        _hold_out(splits, corpora, guard, data)
        for corpus in corpora:
            if corpus.reports:
                _write_training(splits, corpus, guard)
        reports += _write_extra(splits, languages, data, guard, scratch)
        counts = {
            "train": splits.train,
            "valid": splits.valid,
            "tests": splits.tests,
            "extra": splits.extra,
            "leaked": guard.leaked,
            "leaked_through_pivot": guard.bridged,
            "inputs": [asdict(report) for report in reports],
            "notes": splits.notes,
        }
        write_json(out / COUNTS, counts)


def write_sample(prefix: Path, languages: Pair, size: int, seed: int, out: Path) -> None:
    """Write `size` random pairs in their order. With one seed, a larger sample holds a smaller."""
    files = side_files(prefix, languages)
    with files[0].open("rb") as lines:
        rows = np.zeros(sum(1 for _ in lines), np.bool_)
    rows[shuffled(np.arange(len(rows)), seed)[:size]] = True
    with staged(out.parent) as (_, finished):
        copy_rows(files, rows, side_files(finished / out.name, languages))


def _training_entries(languages: Languages, data: DataSettings) -> dict[Pair, tuple[str, ...]]:
    entries = (data.source_pivot, data.pivot_target, data.source_target)
    return dict(zip(stage_pairs(languages), entries, strict=True))


def _read_training(languages: Languages, data: DataSettings, scratch: Path) -> list[Corpus]:
    corpora = []
    for pair, entries in _training_entries(languages, data).items():
        corpora.append(corpus := Corpus(scratch / "-".join(pair), pair, data))
        for entry in entries:
            corpus.add(entry, read_pairs(entry, pair, data))
        if entries:
            corpus.require_pairs()
    return corpora


def _join(corpora: list[Corpus], guard: Guard, pivot: str) -> Report:
    *halves, direct = corpora
    direct.add(f"{direct.name}, joined on {pivot}", joined_pairs(*halves))
    direct.require_pairs()
    guard.watch(direct)
    return direct.reports[-1]


def _hold_out(splits: Splits, corpora: list[Corpus], guard: Guard, data: DataSettings) -> None:
    """Take the sets that were not given: a tenth at most for each, so a fifth in all."""
    direct = corpora[-1]
    wanted = data.test_size or (0 if splits.tests else USUAL_TEST_SIZE)
    if size := min(wanted, len(direct) // 10):
        rows = guard.hold_out(direct, size, data.heldout_seed)
        splits.tests[HELD_OUT_TEST] = direct.write(splits.folder / "test" / HELD_OUT_TEST, rows)
        splits.notes.append(f"{direct.name}: held out {size:,} pairs for testing.")
    for corpus in reversed(corpora):  # the scarce direct pairs choose first
        if corpus.name not in splits.valid and corpus.clean_size >= 5 and len(corpus) > 1:
            size = min(data.valid_size, len(corpus) // 10 or 1)
            rows = guard.hold_out(corpus, size, data.heldout_seed)
            splits.valid[corpus.name] = corpus.write(splits.folder / f"valid.{corpus.name}", rows)
            splits.notes.append(f"{corpus.name}: held out {size:,} pairs for validation.")
    sets = {f"the test set {name}": size for name, size in splits.tests.items()}
    sets[f"the {direct.name} validation set"] = splits.valid.get(direct.name, FEW_LINES)
    splits.notes.extend(
        f"warning: {name} has only {size} of the {FEW_LINES} pairs that a useful score needs."
        for name, size in sets.items()
        if size < FEW_LINES
    )


def _write_extra(
    splits: Splits, languages: Languages, data: DataSettings, guard: Guard, scratch: Path
) -> list[Report]:
    """The texts that serve one method each. They have no say in what is held out."""
    pair, texts = (languages.source, languages.target), {}
    if data.upper_bound:
        if "-".join(pair) not in splits.valid:
            raise PivotError(f"data.upper_bound needs {'-'.join(pair)} text in data.valid.")
        corpus = Corpus(scratch / UPPER_BOUND, pair, data)
        for entry in data.upper_bound:
            corpus.add(entry, read_pairs(entry, pair, data))
        texts[UPPER_BOUND] = corpus.files, corpus.keep, corpus.reports
    if data.target_text:
        file = scratch / f"{TARGET_TEXT}.{languages.target}"
        report, keep = read_plain(data, file)
        texts[TARGET_TEXT] = [file], keep, [report]
    for name, (files, keep, reports) in texts.items():
        splits.notes.extend(line for report in reports for line in report.lines())
        rows = keep & ~guard.leaks(files)
        if not rows.any():
            raise PivotError(f"nothing of data.{name} is left. {splits.notes[-1]}")
        copy_rows(files, rows, [splits.folder / f"train.{file.name}" for file in files])
        splits.extra[name], guard.leaked[name] = int(rows.sum()), int((keep & ~rows).sum())
        splits.notes.append(
            f"{name}: {splits.extra[name]:,} training {reports[0].unit}, after removing "
            f"{guard.leaked[name]:,} that hold a validation or test sentence."
        )
    return [report for *_, reports in texts.values() for report in reports]


def _write_training(splits: Splits, corpus: Corpus, guard: Guard) -> None:
    name = corpus.name
    if not len(corpus):
        raise PivotError(
            f"every {name} training pair shares a sentence with the validation or test sets, so "
            "none is left. Give data.valid and data.test text that is not in the training corpora."
        )
    splits.train[name] = corpus.write(splits.folder / f"train.{name}")
    leaked, bridged = guard.leaked[name], guard.bridged[name]
    through = f", and {bridged:,} that hold the pivot translation of one" if bridged else ""
    splits.notes.append(
        f"{name}: {len(corpus):,} training pairs, after removing {leaked:,} that hold a "
        f"validation or test sentence{through}."
    )
    if leaked + bridged > corpus.clean_size / 2:
        splits.notes.append(f"warning: most of {name} overlaps the validation or test sets.")
    if name not in splits.valid:
        splits.valid[name] = corpus.write(splits.folder / f"valid.{name}")
        splits.notes.append(
            f"warning: {name} has too few pairs to hold any out, so it validates on its "
            "training text and its validation scores mean nothing. Set data.valid."
        )
