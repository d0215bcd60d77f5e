"""sacreBLEU's scores and signatures, computed on all cores."""

import multiprocessing
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from joblib import cpu_count
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from fairseq_pivot.errors import PivotError
from fairseq_pivot.evaluation import METRIC_NAMES
from fairseq_pivot.evaluation.ter import FastTER

METRICS = tuple(METRIC_NAMES)
MAX_LINE_WORDS = 10_000  # TER's time and memory grow with the square of a line's length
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

    `target_lang` chooses BLEU's tokenizer for Chinese, Japanese and Korean.
    """
    return scores_of(gather_statistics(hypotheses, references, target_lang, metrics, workers))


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
    _check(hypotheses, references)
    scorers = {name: _metric(name, target_lang) for name in metrics}
    for scorer in scorers.values():
        scorer.num_refs = len(references)  # for the signature; the workers see the references
    chunks = [
        [text[start : start + _CHUNK_LINES] for text in (hypotheses, *references)]
        for start in range(0, len(hypotheses), _CHUNK_LINES)
    ]
    count = partial(_count, list(scorers), target_lang)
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
            if len(line) > MAX_LINE_WORDS and len(line.split()) > MAX_LINE_WORDS:
                raise PivotError(
                    f"Line {number:,} has over {MAX_LINE_WORDS:,} words. Score one sentence a line."
                )


def _metric(name: str, target_lang: str | None) -> Metric:
    if name not in METRICS:
        raise PivotError(f"There is no metric '{name}'; choose from {', '.join(METRICS)}.")
    if name != "bleu":
        return CHRF() if name == "chrf" else FastTER()
    try:
        return BLEU(trg_lang=target_lang or "", force=True)
    except RuntimeError as error:  # Japanese and Korean need a package, which the message names
        raise PivotError(" ".join(str(error).split())) from error


def _count(
    names: list[str], target_lang: str | None, chunk: list[Sequence[str]]
) -> dict[str, np.ndarray]:
    hypotheses, *references = chunk
    return {
        name: np.array(
            _metric(name, target_lang)._extract_corpus_statistics(hypotheses, references)
        )
        for name in names
    }
