"""The paired bootstrap (Koehn, 2004), with sacreBLEU's resamples, interval and p-value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sacrebleu.significance import estimate_ci

from fairseq_pivot.errors import PivotError
from fairseq_pivot.evaluation.scores import METRICS, Statistics, gather_statistics

SEED = 12345
RESAMPLES, MAX_RESAMPLES = 1000, 100_000


@dataclass(frozen=True)
class Estimate:
    """One system's score in one metric, and how sure it is."""

    score: float
    mean: float  # over the resamples
    margin: float  # half the width of the 95% interval
    p_value: float | None  # of the difference from the baseline; None for the baseline itself
    signature: str


def paired_bootstrap(
    systems: Sequence[Sequence[str]],
    references: Sequence[Sequence[str]],
    target_lang: str | None = None,
    metrics: Sequence[str] = METRICS,
    workers: int | None = None,
    resamples: int = RESAMPLES,
) -> list[dict[str, Estimate]]:
    """For each system's hypotheses, an estimate by metric. The first system is the baseline."""
    if not 100 <= resamples <= MAX_RESAMPLES:
        raise PivotError(f"Use from 100 to {MAX_RESAMPLES:,} resamples, not {resamples:,}.")
    counted = [gather_statistics(s, references, target_lang, metrics, workers) for s in systems]
    estimates: list[dict[str, Estimate]] = [{} for _ in systems]
    for name, baseline in counted[0].items():
        baseline.metric.n_bootstrap, baseline.metric.seed = resamples, str(SEED)
        signature = str(baseline.metric.get_signature())
        samples = resample([system[name] for system in counted], resamples)
        for index, sample in enumerate(samples):
            score = counted[index][name].score
            p = p_value(sample - samples[0], score - baseline.score) if index else None
            mean = float(sample.mean())
            estimates[index][name] = Estimate(score, mean, margin(sample), p, signature)
    return estimates


def resample(systems: list[Statistics], resamples: int = RESAMPLES) -> np.ndarray:
    """Score random draws of lines, as (systems, resamples). Every system meets the same draws."""
    random = np.random.default_rng(SEED)
    lines = len(systems[0].counts)
    scores = np.empty((len(systems), resamples))
    for draw in range(resamples):
        drawn = np.bincount(random.choice(lines, size=lines), minlength=lines)
        scores[:, draw] = [system.score_of(drawn @ system.counts) for system in systems]
    return scores


def margin(resampled: np.ndarray) -> float:
    """Half the width of the interval that holds 95% of the resampled values."""
    return float(estimate_ci(resampled)[1])


def p_value(resampled_gaps: np.ndarray, gap: float) -> float:
    """sacreBLEU's p-value for the `gap` between two systems, given the gap in each resample."""
    if gap == 0:  # sacreBLEU calls two identical systems significantly different
        return 1.0
    sizes = np.abs(resampled_gaps)
    return float((np.sum(sizes - sizes.mean() > abs(gap)) + 1) / (len(sizes) + 1))
