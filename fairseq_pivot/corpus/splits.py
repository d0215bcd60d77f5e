"""From the `data` section of a config to training, validation and test files."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from fairseq_pivot.corpus.cleaning import Corpus, Report, copy_rows, staged
from fairseq_pivot.corpus.drawing import held_out_rows, sampled_rows
from fairseq_pivot.corpus.folding import key_set
from fairseq_pivot.corpus.given import locate_set, read_validation, write_tests
from fairseq_pivot.corpus.joined import joined_rows
from fairseq_pivot.corpus.leakage import Guard, Protected
from fairseq_pivot.corpus.matching import Matcher
from fairseq_pivot.corpus.reader import locate
from fairseq_pivot.corpus.sentences import tidy
from fairseq_pivot.corpus.settings import HELD_OUT_TEST, CorpusKey, DataSettings, Languages
from fairseq_pivot.corpus.texts import Text, blocks, kept_lines, write_rows
from fairseq_pivot.corpus.training_text import locate_training, read_training
from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import read_json, write_json
from fairseq_pivot.text import FEW_LINES

COUNTS = "counts.json"
USUAL_TEST_SIZE = 2000
_FEWEST_FOR_TEST, _FEWEST_FOR_VALIDATION = 10, 5  # pairs in a corpus


@dataclass(frozen=True)
class Splits:
    """A folder written by `write_splits`, with the number of rows in each of its sets."""

    folder: Path
    train: dict[CorpusKey, int]
    valid: dict[str, int]  # by language pair, such as "fr-en"
    tests: dict[str, int]
    notes: list[str]

    @classmethod
    def read(cls, folder: Path) -> Splits:
        counts = read_json(folder / COUNTS)
        sizes = counts["train"] | counts["extra"]
        train = {CorpusKey.from_name(name): size for name, size in sizes.items()}
        return cls(folder, train, counts["valid"], counts["tests"], counts["notes"])


def input_files(languages: Languages, data: DataSettings) -> list[Path]:
    """Every local file that `write_splits` reads, in a fixed order. Fetches OPUS corpora."""
    named = [*chain(*data.corpora(languages).values()), *data.valid, *data.test.values()]
    for key in data.columns:
        # The columns of a file that is left out for now, as in a variant, are no mistake.
        if data.path_of(key) not in map(data.path_of, named) and not data.path_of(key).is_file():
            raise PivotError(f"data.columns: '{key}' is not one of the corpora, as written there.")
    files = list(locate_training(languages, data))
    for entry in data.test.values():
        files += locate(entry, (languages.source, languages.target), data)
    for entry in (*data.valid, *data.test.values()):
        files += (file for found in locate_set(entry, languages, data).values() for file in found)
    return list(dict.fromkeys(files))


def write_splits(
    languages: Languages, data: DataSettings, folder: Path, earlier_tests: Sequence[Path] = ()
) -> None:
    """Write `train.CORPUS.LANG`, `valid.A-B.LANG`, `test/NAME.LANG` and `counts.json`.

    The lines of `earlier_tests` are kept out of training and validation like those of the test
    sets, and have no say in what is held out for testing.
    """
    with staged(folder) as (scratch, out):
        splitter = _Splitter(languages, data, scratch, out)
        if data.join_on_pivot:  # after the given sets, so that no row that holds one is joined
            splitter.join()
        splitter.hold_out_test()
        splitter.protect_earlier_tests(earlier_tests)
        splitter.write_validation()
        splitter.write_training()
        splitter.write_counts()


def write_sample(
    files: Sequence[Path], size: int, seed: int, corpus: str, outputs: Sequence[Path]
) -> None:
    """Copy `size` random rows of line-aligned `files`, in their order, to `outputs` in one folder.

    Each `corpus` name draws independently. With one seed, a larger sample holds a smaller.
    """
    total = sum(block.count(b"\n") for block in blocks(files[0]))
    with staged(outputs[0].parent) as (_, finished):
        staged_outputs = [finished / output.name for output in outputs]
        copy_rows(files, sampled_rows(total, size, seed, corpus), staged_outputs)


class _Splitter:
    """The steps of `write_splits`. Making one reads all the text and protects the given sets."""

    def __init__(self, languages: Languages, data: DataSettings, scratch: Path, out: Path) -> None:
        self._languages, self._data, self._scratch, self._out = languages, data, scratch, out
        self._direct = CorpusKey((languages.source, languages.target))
        # The small given sets come first, so that a mistake in one shows at once.
        tests, test_lines = write_tests(languages, data, out / "test")
        self._given = read_validation(languages, data, scratch)
        self._texts = read_training(languages, data, scratch)
        self._splits = Splits(out, {}, {}, {test.name: test.read for test in tests}, [])
        self._reports: list[Report] = []
        for text in [*self._texts.values(), *self._given]:
            self._report(*text.reports)
        self._report(*tests)
        self._guard = Guard(languages.pivot)
        for key, text in self._texts.items():
            self._guard.watch(key.name, text)
        self._tested, self._held_out = Protected(), Protected()  # the second includes the first
        self._protect_test(test_lines)
        for corpus in self._given:
            self._protect_validation(corpus)

    def join(self) -> None:
        """Add a source-target pair for each sentence that both corpora of a pivot hold."""
        source, target = pair = self._languages.source, self._languages.target
        direct = self._texts.get(self._direct)
        if not isinstance(direct, Corpus):
            direct = Corpus(self._scratch / self._direct.name, pair, self._data)
        joined_on: list[str] = []
        for pivot in self._languages.pivot:
            first, second = CorpusKey((source, pivot)), CorpusKey((pivot, target))
            if first in self._texts and second in self._texts:
                keys = self._guard.keys[first.name][1], self._guard.keys[second.name][0]
                rows = list(joined_rows(self._texts[first], self._texts[second], *keys))
                direct.add(f"{direct.name}, joined on {pivot}", (row[::2] for row in rows))
                joined_on += (row[1] for row in rows)
                self._report(direct.reports[-1])
        if not direct.reports:
            raise PivotError("data.join_on_pivot needs source_pivot and pivot_target for a pivot.")
        direct.require_pairs()
        self._texts[self._direct] = direct
        self._guard.watch(direct.name, direct, joined_on)

    def hold_out_test(self) -> None:
        size = self._data.test_size or (0 if self._splits.tests else USUAL_TEST_SIZE)
        direct, name = self._texts.get(self._direct), self._direct.name
        if not size or direct is None or direct.keep.sum() < _FEWEST_FOR_TEST:
            return
        keys, seed = self._guard.keys[name], self._data.heldout_seed
        rows = held_out_rows(keys, direct.keep, "test", size, seed, name)
        test = write_rows(direct, rows, self._out / "test" / HELD_OUT_TEST)
        direct.keep &= ~rows
        self._protect_test(kept_lines(test))
        self._splits.tests[HELD_OUT_TEST] = len(test.keep)
        self._note(f"{name}: held out {len(test.keep):,} pairs for testing.")

    def protect_earlier_tests(self, files: Sequence[Path]) -> None:
        lines = _lines_of(files) - _lines_of(list((self._out / "test").iterdir()))
        if lines:
            self._protect_test(set(map(tidy, lines)))
            self._note(f"{len(lines):,} lines of earlier test sets stay out of training too.")

    def write_validation(self) -> None:
        """Write the given sets, and hold one out of each real corpus that is left without."""
        tested = self._tested.matcher()
        for corpus in self._given:
            removed = self._write_validation_set(corpus.name, corpus, tested)
            if corpus.name not in self._splits.valid:
                self._note(f"warning: all {corpus.name} text in data.valid is test text: not used.")
            elif removed:
                self._note(
                    f"{corpus.name}: removed {removed:,} validation pairs that overlap a test set."
                )
        # The scarce direct pairs choose first.
        for key in sorted(self._texts, key=lambda key: key != self._direct):
            if key.origin == "real" and key.name not in self._splits.valid:
                self._hold_out_validation(key, tested)
        sets = {f"the test set {name}": size for name, size in self._splits.tests.items()}
        if size := self._splits.valid.get(self._direct.name):
            sets[f"the {self._direct.name} validation set"] = size
        for name, size in sets.items():
            if size < FEW_LINES:
                self._note(
                    f"warning: {name} has only {size} of the {FEW_LINES} pairs that a useful "
                    "score needs."
                )

    def write_training(self) -> None:
        self._guard.remove_all(self._held_out.matcher())
        for key in sorted(self._texts, key=lambda key: key.origin != "real"):
            self._write_corpus(key, self._texts[key])
        if self._data.upper_bound and self._direct.name not in self._splits.valid:
            raise PivotError(f"data.upper_bound needs {self._direct.name} text in data.valid.")

    def write_counts(self) -> None:
        train = self._splits.train
        counts = {
            "train": {key.name: size for key, size in train.items() if key.origin == "real"},
            "valid": self._splits.valid,
            "tests": self._splits.tests,
            "extra": {key.name: size for key, size in train.items() if key.origin != "real"},
            "leaked": self._guard.leaked,
            "leaked_through_pivot": self._guard.bridged,
            "inputs": [asdict(report) for report in self._reports],
            "notes": self._splits.notes,
        }
        write_json(self._out / COUNTS, counts)

    def _protect_test(self, lines: set[str]) -> None:
        translations = self._guard.remove_equal(lines, bridge=True)
        for protected in (self._tested, self._held_out):
            protected.direct |= lines
            protected.translations |= translations

    def _protect_validation(self, text: Text) -> None:
        lines, is_direct = kept_lines(text), text.languages == self._direct.languages
        self._held_out.translations |= self._guard.remove_equal(lines, bridge=is_direct)
        (self._held_out.direct if is_direct else self._held_out.pivot).update(lines)

    def _hold_out_validation(self, key: CorpusKey, tested: Matcher) -> None:
        corpus, keys, data = self._texts[key], self._guard.keys[key.name], self._data
        if _clean_size(corpus) < _FEWEST_FOR_VALIDATION or corpus.keep.sum() < 2:
            return
        costly = None
        if key != self._direct and self._direct in self._texts:
            keep = self._texts[self._direct].keep
            scarce = key_set(*(side[keep] for side in self._guard.keys[self._direct.name]))
            costly = scarce.holds(keys[0]) | scarce.holds(keys[1])
        rows = held_out_rows(
            keys, corpus.keep, "valid", data.valid_size, data.heldout_seed, key.name, costly
        )
        held = write_rows(corpus, rows, self._scratch / f"held.{key.name}")
        corpus.keep &= ~rows
        self._guard.leaked[key.name] += self._write_validation_set(key.name, held, tested)
        self._protect_validation(held)
        if size := self._splits.valid.get(key.name):
            self._note(f"{key.name}: held out {size:,} pairs for validation.")

    def _write_validation_set(self, name: str, text: Text, tested: Matcher) -> int:
        """Write the rows that give no test line away, if any. Returns how many others there are."""
        guard = Guard(self._languages.pivot)
        guard.watch(name, text)
        guard.remove_all(tested)
        if text.keep.any():
            write_rows(text, text.keep, self._out / f"valid.{name}")
            self._splits.valid[name] = int(text.keep.sum())
        return guard.leaked[name] + guard.bridged[name]

    def _write_corpus(self, key: CorpusKey, text: Text) -> None:
        name, unit, size = key.name, text.reports[0].unit, int(np.count_nonzero(text.keep))
        if not _clean_size(text):
            raise PivotError(f"nothing of {name} is left. {text.reports[0].lines()[0]}")
        if not size:
            raise PivotError(
                f"every {name} training {unit[:-1]} shares a sentence with the validation or test "
                "sets, so none is left. Give data.valid and data.test text that is not in the "
                "training corpora."
            )
        write_rows(text, text.keep, self._out / f"train.{name}")
        self._splits.train[key] = size
        leaked, bridged = self._guard.leaked[name], self._guard.bridged[name]
        through = f", and {bridged:,} that hold the pivot translation of one" if bridged else ""
        self._note(
            f"{name}: {size:,} training {unit}, after removing {leaked:,} that hold a "
            f"validation or test sentence{through}."
        )
        if leaked + bridged > _clean_size(text) / 2:
            self._note(f"warning: most of {name} overlaps the validation or test sets.")
        if key.origin == "real" and name not in self._splits.valid:
            write_rows(text, text.keep, self._out / f"valid.{name}")
            self._splits.valid[name] = size
            self._note(
                f"warning: {name} has too few pairs to hold any out, so it validates on its "
                "training text and its validation scores mean nothing. Set data.valid."
            )

    def _report(self, *reports: Report) -> None:
        self._reports += reports
        self._splits.notes.extend(line for report in reports for line in report.lines())

    def _note(self, note: str) -> None:
        self._splits.notes.append(note)


def _clean_size(text: Text) -> int:
    return sum(report.kept for report in text.reports)


def _lines_of(files: Sequence[Path]) -> set[str]:
    return {line for file in files for line in file.read_bytes().decode().split("\n") if line}
