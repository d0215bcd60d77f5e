"""How much text a step will read, also where other steps have yet to write it."""

import math
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from fairseq_pivot.experiment.layout import STEPS
from fairseq_pivot.experiment.steps.splitting import Sample
from fairseq_pivot.experiment.steps.step import File
from fairseq_pivot.experiment.steps.translation import Translate

_BYTES_PER_TOKEN = 4  # in ASCII


class Amount(NamedTuple):
    lines: float = 0
    bytes: float = 0
    tokens: float = 0

    def times(self, factor: float) -> Amount:
        return Amount(*(factor * value for value in self))


def total(amounts: Iterable[Amount]) -> Amount:
    return Amount(*map(sum, zip(*amounts, strict=True)))


def tokens_in(text: bytes) -> float:
    """About how many subwords. A letter of several bytes says more than one of ASCII."""
    return math.sqrt(len(text) * len(text.decode(errors="ignore"))) / _BYTES_PER_TOKEN


class Amounts:
    """Traces each text back to the clean text of the run. A translation counts as its original."""

    def __init__(self, run: Path) -> None:
        self._steps = run.absolute() / STEPS
        self._counted = cache(_counted)

    def of(self, side: Iterable[File]) -> Amount:
        return total(map(self._of_file, side))

    def shard(self, step: Translate) -> Amount:
        whole = self.of(step.text)
        return whole.times(min(whole.lines - step.start, step.lines) / max(whole.lines, 1))

    def origin(self, file: File) -> Path:
        """The clean text that `file` is, or is drawn or translated from."""
        if isinstance(file.step, Sample):
            return self.origin(file.step.sides[file.path.suffix[1:]])
        if isinstance(file.step, Translate):
            return self.origin(file.step.text[0])
        return self._steps.joinpath(*file.path.parts[1:])

    def _of_file(self, file: File) -> Amount:
        if isinstance(file.step, Translate):
            return self.shard(file.step)
        whole = self._counted(self.origin(file))
        if isinstance(file.step, Sample):
            return whole.times(file.step.size / max(whole.lines, 1))
        return whole


def _counted(path: Path) -> Amount:
    if not path.is_file():  # that of a kind of step which is not traced
        return Amount()
    with path.open("rb") as file:
        blocks = iter(partial(file.read, 1 << 20), b"")
        return total(Amount(block.count(b"\n"), len(block), tokens_in(block)) for block in blocks)
