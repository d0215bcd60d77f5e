"""Steps that translate: to make synthetic data, and to score a system."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairseq_pivot.experiment.layout import FIDELITY, HYPOTHESES, RESAMPLES, SCORES
from fairseq_pivot.experiment.steps.step import File, Step, paths, threads
from fairseq_pivot.experiment.steps.subwords import Side
from fairseq_pivot.files import write_json

if TYPE_CHECKING:
    from fairseq_pivot.inference.doubts import Translation
    from fairseq_pivot.inference.translator import Translator

_WORST_LINES = 5


class Translate(Step):
    """Translate one shard of a text, `lines` lines from `start` on, as synthetic data."""

    version = 3

    bundles: list[File]
    text: Side
    start: int
    lines: int
    beam_size: int = 5
    length_penalty: float

    def run(self) -> None:
        shard = list(islice(read_side(self.text), self.start, self.start + self.lines))
        search = {"beam_size": self.beam_size, "length_penalty": self.length_penalty}
        write_hypotheses(translate(self.bundles, shard, **search))


class Score(Step):
    """Translate as `fairseq-pivot translate` does by default, and score the result."""

    version = 3

    bundles: list[File]
    source: Side
    reference: Side
    language: str  # of the reference
    tokenizer: str  # BLEU's, which for some languages depends on what is installed
    metrics: tuple[str, ...]

    def run(self) -> None:
        from fairseq_pivot.evaluation.scores import gather_statistics, scores_of
        from fairseq_pivot.evaluation.significance import resample

        sources = list(read_side(self.source))
        reviewed = _translator(self.bundles).review(sources)
        write_hypotheses(hypotheses := [line.text for line in reviewed])
        write_json(Path(FIDELITY), _fidelity(sources, reviewed))
        references = [list(read_side(self.reference))]
        counted = gather_statistics(hypotheses, references, self.language, self.metrics, threads())
        write_json(Path(SCORES), asdict(scores_of(counted)))
        drawn = resample(list(counted.values())).round(3).tolist()
        write_json(Path(RESAMPLES), dict(zip(counted, drawn, strict=True)))


def read_side(side: Side) -> Iterator[str]:
    for path in paths(side):
        with path.open(encoding="utf-8", newline="\n") as file:
            yield from (line.removesuffix("\n") for line in file)


def translate(bundles: Sequence[File], lines: list[str], **search: Any) -> list[str]:
    return _translator(bundles, **search).translate(lines)


def _translator(bundles: Sequence[File], **search: Any) -> Translator:
    from fairseq_pivot.inference.translator import Translator

    return Translator(*paths(bundles), threads=threads(), **search)


def _fidelity(sources: list[str], reviewed: Sequence[Translation]) -> dict[str, Any]:
    """The shares, and the worst lines: those that lose something, then the least confident."""
    from fairseq_pivot.evaluation.fidelity import fidelity, kept

    ranked = []
    for number, (source, line) in enumerate(zip(sources, reviewed, strict=True), 1):
        lost = [f"lost {name}" for name, is_kept in kept(source, line.text).items() if not is_kept]
        ranked.append((-len(lost), line.confidence, number, lost + line.reasons))
    shares = fidelity(sources, [line.text for line in reviewed])
    return {
        "kept": {name: share._asdict() for name, share in shares.items()},
        "worst": [
            {"line": number, "confidence": round(confidence, 3), "reasons": reasons}
            for _, confidence, number, reasons in sorted(ranked)[:_WORST_LINES]
        ],
    }


def write_hypotheses(lines: list[str]) -> None:
    Path(HYPOTHESES).write_bytes("".join(line + "\n" for line in lines).encode())
