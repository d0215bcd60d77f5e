"""sacreBLEU's scores and signatures, computed on all cores."""

import multiprocessing
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

import numpy as np
from joblib import cpu_count
from sacrebleu.metrics.base import Metric

from fairseq_pivot.errors import PivotError
from fairseq_pivot.evaluation import METRIC_NAMES
from fairseq_pivot.evaluation.metrics import Tokenization, build_metric
from fairseq_pivot.text.normalise import normalise

METRICS = tuple(METRIC_NAMES)
MAX_LINE_WORDS = 10_000
MAX_LINE_CHARACTERS = 200_000
_CHUNK_LINES = 250


@dataclass(frozen=True)
class Scores:
    """Each from 0 to 100, or None if it was not asked for. For TER, lower is better."""

    bleu: float | None = None
    chrf: float | None = None
    ter: float | None = None
    signatures: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Statistics:
    """One metric's counts, (lines, counts). The score of any lines follows from their sum."""

    metric: Metric
    counts: np.ndarray

    def score_of(self, total: np.ndarray) -> float:
        return float(self.metric._compute_score_from_stats(total.tolist()).score)

    @property
    def score(self) -> float:
        return self.score_of(self.counts.sum(axis=0))


def score(
    hypotheses: Sequence[str],
    references: Sequence[Sequence[str]],
    target_lang: str | None = None,
    metrics: Sequence[str] = METRICS,
    workers: int | None = None,
) -> Scores:
    """Score raw text against one or more sets of references, each as long as `hypotheses`.

    The script of the references chooses the tokenizers; `target_lang` adds what it cannot tell.
    """
    return scores_of(gather_statistics(hypotheses, references, target_lang, metrics, workers))


def check_scoring(language: str | None) -> None:
    """Raise PivotError now for anything that scoring text in `language` would lack later."""
    score(["a"], [["a"]], language, workers=1)


def scores_of(found: dict[str, Statistics]) -> Scores:
    signatures = {name: str(found[name].metric.get_signature()) for name in found}
    return Scores(**{name: found[name].score for name in found}, signatures=signatures)


def gather_statistics(
    hypotheses: Sequence[str],
    references: Sequence[Sequence[str]],
    target_lang: str | None,
    metrics: Sequence[str],
    workers: int | None,
) -> dict[str, Statistics]:
    """Each metric's counts for each line. Text that differs only in its encoding is equal."""
    _check(hypotheses, references)
    given = [hypotheses, *references]
    texts = [list(map(_canonical, text)) for text in given]
    # sacreBLEU itself takes any run of white space for one space.
    normalised = any(
        raw != line and raw.split() != line.split()
        for raw, line in zip(chain(*given), chain(*texts), strict=True)
    )
    tokenization = Tokenization.choose(target_lang, "\n".join(chain(*texts[1:])))
    scorers = {name: build_metric(name, tokenization) for name in metrics}
    for scorer in scorers.values():
        scorer.num_refs, scorer.normalised = len(references), normalised  # for the signature
    chunks = [
        [text[start : start + _CHUNK_LINES] for text in texts]
        for start in range(0, len(hypotheses), _CHUNK_LINES)
    ]
    count = partial(_count, list(scorers), tokenization)
    workers = min(workers or cpu_count(), len(chunks))
    # Any other way to start a process would run the caller's script again, unless it is guarded.
    if workers > 1 and sys.platform == "linux":
        with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
            counted = list(pool.map(count, chunks))
    else:
        counted = list(map(count, chunks))
    return {
        name: Statistics(scorer, np.concatenate([chunk[name] for chunk in counted]))
        for name, scorer in scorers.items()
    }


def _canonical(line: str) -> str:
    """`line` normalised, and without the zero-width spaces that only some writers put in."""
    line = normalise(line)
    return normalise(line.replace("\u200b", "")) if "\u200b" in line else line


def _check(hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> None:
    if not references or any(isinstance(text, str) for text in (hypotheses, *references)):
        raise PivotError(
            "Give a list of hypotheses, and a list of one or more lists of references."
        )
    for number, reference in enumerate(references, 1):
        if len(reference) != len(hypotheses):
            raise PivotError(
                f"There are {len(hypotheses):,} hypotheses, "
                f"but {len(reference):,} lines in reference {number}."
            )
    if not hypotheses:
        raise PivotError("There is no line to score.")
    for text in (hypotheses, *references):
        for number, line in enumerate(text, 1):
            if len(line) > MAX_LINE_CHARACTERS or len(line.split()) > MAX_LINE_WORDS:
                raise PivotError(
                    f"Line {number:,} has over {MAX_LINE_WORDS:,} words or "
                    f"{MAX_LINE_CHARACTERS:,} characters. Score one sentence a line."
                )


def _count(
    names: list[str], tokenization: Tokenization, chunk: list[list[str]]
) -> dict[str, np.ndarray]:
    hypotheses, *references = chunk
    return {
        name: np.array(build_metric(name, tokenization).counts(hypotheses, references))
        for name in names
    }
