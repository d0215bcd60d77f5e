"""Raw text as the input of steps: the clean corpora, samples of them, and synthetic pairs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from fairseq_pivot.corpus.settings import CorpusKey, Origin
from fairseq_pivot.corpus.splits import Splits
from fairseq_pivot.experiment.layout import TEXT
from fairseq_pivot.experiment.planning.choices import BYTES_PER_TOKEN
from fairseq_pivot.experiment.steps.splitting import DIGESTS, Sample, Split
from fairseq_pivot.experiment.steps.step import File
from fairseq_pivot.experiment.steps.subwords import Side
from fairseq_pivot.files import read_json

Sides = dict[str, Side]  # by language, the source first


@dataclass(frozen=True)
class Text:
    """Training pairs, or plain text, with the validation set of the same languages."""

    train: Sides
    valid: Sides  # empty if there is none
    size: int  # in lines
    valid_size: int
    tokens: int  # about how many its longer side has
    origin: Origin
    corpora: Mapping[str, int]  # the user's corpora that it comes from: their sizes by name

    @property
    def source(self) -> str:
        return next(iter(self.train))

    @property
    def target(self) -> str:
        return next(reversed(self.train))

    def reversed(self) -> Text:
        """The same pairs, from the target to the source."""
        return self.with_sides(self.target, self.source)

    def with_sides(self, *languages: str) -> Text:
        """The same lines in these of its languages, in this order."""
        train, valid = (
            {language: sides[language] for language in languages if sides}
            for sides in (self.train, self.valid)
        )
        return replace(self, train=train, valid=valid)


def repeats(tokens: int, largest: int) -> int:
    """How often a text is repeated in a stage whose largest text has `largest` tokens."""
    return round(math.sqrt(largest / max(tokens, 1))) or 1


class CleanText:
    """The files of a finished `Split` step, as inputs of later steps."""

    def __init__(self, step: Split, run: Path) -> None:
        self.step = step
        self.relative_folder = f"{step.relative_folder}/{TEXT}"
        self.splits = Splits.read(run / self.relative_folder)
        self._digests: dict[str, str] = read_json(step.folder(run) / DIGESTS)

    def valid(self, *languages: str) -> tuple[Sides, int]:
        """The validation set of two languages, in that order, and its size. It may be empty."""
        for pair in ("-".join(languages), "-".join(reversed(languages))):
            if pair in self.splits.valid:
                return self._sides(f"valid.{pair}", languages), self.splits.valid[pair]
        return {}, 0

    def test(self, name: str, *languages: str) -> Sides:
        return self._sides(f"test/{name}", languages)

    def corpus(self, key: CorpusKey, size: int | None = None, seed: int = 0) -> Text:
        """A training corpus, or a random sample of `size` of its lines."""
        prefix, lines = f"train.{key.name}", self.splits.train[key]
        size = lines if size is None else size
        files = (self.splits.folder / f"{prefix}.{language}" for language in key.languages)
        tokens = max(file.stat().st_size for file in files) // BYTES_PER_TOKEN * size // lines
        train = self._sides(prefix, key.languages)
        if size < lines:
            sides = {language: file for language, (file,) in train.items()}
            label = f"sample.{key.name}"
            step = Sample(label=label, corpus=key.name, sides=sides, size=size, seed=seed)
            train = {language: (step / f"sample.{language}",) for language in train}
        valid, valid_size = self.valid(*key.languages)
        return Text(train, valid, size, valid_size, tokens, key.origin, {key.name: size})

    def _sides(self, prefix: str, languages: tuple[str, ...]) -> Sides:
        names = {language: f"{prefix}.{language}" for language in languages}
        return {
            language: (File(Path("..", self.step.name, TEXT, name), self._digests[name]),)
            for language, name in names.items()
        }
