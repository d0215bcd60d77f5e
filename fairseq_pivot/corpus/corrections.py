"""The text that a finished model is adapted to: cleaned, with some pairs held out."""

from dataclasses import dataclass
from pathlib import Path

from fairseq_pivot.corpus.cleaning import staged
from fairseq_pivot.corpus.drawing import held_out_rows, sampled_rows
from fairseq_pivot.corpus.given import write_tests
from fairseq_pivot.corpus.languages import Pair
from fairseq_pivot.corpus.leakage import Guard, Protected
from fairseq_pivot.corpus.settings import HELD_OUT_TEST, DataSettings, Languages
from fairseq_pivot.corpus.texts import kept_lines, write_rows
from fairseq_pivot.corpus.training_text import read_training
from fairseq_pivot.errors import PivotError
from fairseq_pivot.text import FEW_LINES

NEW, SAMPLE, TESTS = "new", "sample", "test"
_MOST_HELD_OUT, _SAMPLE_SIZE = 1000, 200


@dataclass(frozen=True)
class Corrections:
    """A folder with `new.LANG` to learn, some of that in `sample.LANG`, and `test/NAME.LANG`."""

    folder: Path
    size: int
    held_out: bool  # whether one of the tests is a part of the new pairs
    tests: list[str]
    notes: list[str]


def write_corrections(pair: Pair, data: DataSettings, hold_out: bool, folder: Path) -> Corrections:
    """Clean `data.source_target`, and keep `data.test` and maybe a tenth of itself out of it."""
    languages = Languages.model_construct(source=pair[0], pivot=(), target=pair[1])
    with staged(folder) as (scratch, out):
        test_reports, protected = write_tests(languages, data, out / TESTS)
        [(key, text)] = read_training(languages, data, scratch).items()
        notes = [line for report in (*text.reports, *test_reports) for line in report.lines()]
        guard = Guard(())
        guard.watch(NEW, text)
        guard.remove_equal(protected, bridge=False)
        if hold_out := hold_out and bool(text.keep.sum() >= FEW_LINES):
            keys, seed = guard.keys[NEW], data.heldout_seed
            rows = held_out_rows(keys, text.keep, "test", _MOST_HELD_OUT, seed, key.name)
            protected |= kept_lines(write_rows(text, rows, out / TESTS / HELD_OUT_TEST))
            text.keep &= ~rows
        guard.remove_all(Protected(direct=protected).matcher())
        if leaked := guard.leaked.total():
            notes.append(f"Left out {leaked:,} pairs that share a sentence with a test set.")
        if not text.keep.any():
            raise PivotError(
                "Every new pair shares a sentence with a test set, so none is left to learn. "
                "Name other pairs with --test, or add --learn-all."
            )
        new = write_rows(text, text.keep, out / NEW)
        write_rows(new, sampled_rows(len(new.keep), _SAMPLE_SIZE, 1, key.name), out / SAMPLE)
    tests = [HELD_OUT_TEST] * hold_out + list(data.test)
    return Corrections(folder, len(new.keep), hold_out, tests, notes)
