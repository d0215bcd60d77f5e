"""The scores before and after an adaptation, and what they say."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rich import box
from rich.table import Table

from fairseq_pivot.evaluation import METRIC_NAMES
from fairseq_pivot.evaluation.significance import margin
from fairseq_pivot.experiment.layout import HYPOTHESES, RESAMPLES, SCORES
from fairseq_pivot.files import read_json, read_written_lines

_DECIDING = ("bleu", "chrf")


@dataclass(frozen=True)
class Change:
    """One test set's scores, by metric."""

    test: str
    pairs: int
    before: dict[str, Any]
    after: dict[str, Any]
    margins: dict[str, float]  # half the 95% interval of each difference, by paired bootstrap

    @classmethod
    def read(cls, test: str, before: Path, after: Path) -> Change:
        """From the folders of two `Score` steps."""
        earlier, later = (read_json(folder / RESAMPLES) for folder in (before, after))
        margins = {name: margin(np.subtract(later[name], earlier[name])) for name in later}
        pairs = len(read_written_lines(after / HYPOTHESES))
        return cls(test, pairs, read_json(before / SCORES), read_json(after / SCORES), margins)

    def gain(self, metric: str) -> float:
        """The difference of the two scores as they are shown."""
        return round(self.after[metric], 1) - round(self.before[metric], 1)

    @property
    def is_worse(self) -> bool:
        """Whether BLEU or chrF fell, by however little."""
        return any(self.gain(metric) < 0 for metric in _DECIDING)

    @property
    def verdict(self) -> str:
        """One sentence, for the user and the model card."""
        fell = [metric for metric in _DECIDING if self.gain(metric) < 0]
        moved = fell or [metric for metric in _DECIDING if self.gain(metric) > 0]
        if not moved:
            return f"On {self.test} it scores as before."
        steps = (
            f"{METRIC_NAMES[name]} went from {self.before[name]:.1f} to {self.after[name]:.1f}"
            for name in moved
        )
        is_clear = any(abs(self.gain(metric)) > self.margins[metric] for metric in moved)
        doubt = "" if is_clear else f", which on {self.pairs:,} pairs may be chance"
        return (
            f"On {self.test} it is {'worse' if fell else 'better'}: {' and '.join(steps)}{doubt}."
        )

    def stored(self) -> dict[str, Any]:
        """The adapted model's scores, as a manifest holds them."""
        signatures = (f"{METRIC_NAMES[m]}|{text}" for m, text in self.after["signatures"].items())
        return {name: self.after[name] for name in METRIC_NAMES} | {
            "signature": " ".join(signatures)
        }

    def cells(self) -> Iterator[str]:
        yield from (self.test, f"{self.pairs:,}")
        for name in _DECIDING:
            yield from (f"{scores[name]:.1f}" for scores in (self.before, self.after))
            yield f"{self.gain(name):+.1f} ± {self.margins[name]:.1f}"


def table(changes: list[Change]) -> Table:
    shown = Table("", box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0))
    heads = (
        f"{METRIC_NAMES[m]}\n{when}" for m in _DECIDING for when in ("before", "after", "gain")
    )
    for head in ("pairs", *heads):
        shown.add_column(head, justify="right", no_wrap=True)
    for change in changes:
        shown.add_row(*change.cells())
    return shown
