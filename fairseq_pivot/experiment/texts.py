"""Raw text as the input of steps: the clean corpora, samples of them, and made pairs."""

from dataclasses import dataclass
from pathlib import Path

from fairseq_pivot.corpus.splits import Splits
from fairseq_pivot.experiment import actions
from fairseq_pivot.experiment.choices import BYTES_PER_TOKEN
from fairseq_pivot.experiment.steps import Input, Output, Step
from fairseq_pivot.files import read_json

Side = tuple[Input | Output, ...]  # files that are read one after the other


@dataclass(frozen=True)
class Text:
    """Training pairs, or plain text. Each mapping is by language, the source first."""

    train: dict[str, Side]
    valid: dict[str, Side]
    size: int  # in lines
    tokens: int  # about how many its longer side has

    @property
    def source(self) -> str:
        return next(iter(self.train))

    @property
    def target(self) -> str:
        return next(reversed(self.train))

    def reversed(self) -> "Text":
        train, valid = (dict(reversed(sides.items())) for sides in (self.train, self.valid))
        return Text(train, valid, self.size, self.tokens)


class CleanText:
    """The files of a finished `split` step, as inputs of later steps."""

    def __init__(self, step: Step, run: Path) -> None:
        self.step = step
        self.place = f"{step.place}/{actions.TEXT}"  # within the run
        self.splits = Splits.read(run / self.place)
        self._digests = read_json(step.folder(run) / actions.DIGESTS)

    def sides(self, prefix: str, pair: str) -> dict[str, Side]:
        """Empty where the text has no such set."""
        names = {language: f"{prefix}.{language}" for language in pair.split("-")}
        return {
            language: (Input(f"../{self.step.name}/{actions.TEXT}/{name}", self._digests[name]),)
            for language, name in names.items()
            if name in self._digests
        }

    def whole(self, name: str, pair: str) -> Text:
        """All of the corpus `name`, whose languages are `pair`."""
        files = (self.splits.folder / f"train.{name}.{side}" for side in pair.split("-"))
        tokens = max(file.stat().st_size for file in files) // BYTES_PER_TOKEN
        train, valid = self.sides(f"train.{name}", pair), self.sides(f"valid.{pair}", pair)
        return Text(train, valid, (self.splits.train | self.splits.extra)[name], tokens)

    def sample(self, pair: str, size: int, seed: int) -> Text:
        whole = self.whole(pair, pair)
        if size == whole.size:
            return whole
        arguments = {"sides": list(whole.train.values()), "size": size, "seed": seed}
        step = Step(f"sample.{pair}", actions.sample, arguments)
        train: dict[str, Side] = {side: (step / f"sample.{side}",) for side in whole.train}
        return Text(train, whole.valid, size, whole.tokens * size // whole.size)
