"""Means and differences of scores, with the uncertainty from test sentences and from seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import special

from fairseq_pivot.evaluation import significance
from fairseq_pivot.experiment.results.reader import Scored
from fairseq_pivot.text import FEW_LINES

LEVEL = 0.05  # a smaller p-value is significant


@dataclass(frozen=True)
class Interval:
    """A score, or the difference between two, with its 95% interval."""

    value: float
    margin: float
    p_value: float  # of a difference
    seeds: int  # of the side that has fewer; with 1, the interval misses the luck of a training
    lines: int  # of the test set

    @property
    def low(self) -> float:
        return self.value - self.margin

    @property
    def high(self) -> float:
        return self.value + self.margin

    @property
    def is_significant(self) -> bool:
        return self.lines >= FEW_LINES and self.p_value < LEVEL

    def per(self, amount: float) -> Interval:
        return replace(self, value=self.value / amount, margin=self.margin / amount)


def estimate(seeds: Sequence[Scored], metric: str, minus: Sequence[Scored] = ()) -> Interval:
    """The mean score of one system's `seeds`, less that of the seeds in `minus`.

    With one seed a side, the interval and the p-value are those of `fairseq-pivot score`. With
    more, the same test runs on draws that are widened by the spread between the seeds.
    """
    value, draws, over_seeds = 0.0, np.zeros(1), []
    sides = [(sign, side) for sign, side in ((1, seeds), (-1, minus)) if side]
    for sign, side in sides:
        scores = [scored.scores[metric] for scored in side]
        value += sign * float(np.mean(scores))
        draws = draws + sign * np.mean([scored.resamples[metric] for scored in side], axis=0)
        if len(side) > 1 and (spread := np.var(scores, ddof=1)):
            over_seeds.append((spread / len(side), len(side) - 1))
    for_margin = for_p_value = draws
    if over_seeds:
        # Few seeds measure their spread badly, so the error follows Student's t, with Welch and
        # Satterthwaite's degrees of freedom. The draws get the normal tail that matches it.
        variance = draws.var() + sum(part for part, _ in over_seeds)
        freedom = min(variance**2 / sum(part**2 / count for part, count in over_seeds), 1e9)
        error = math.sqrt(variance)
        for_margin, for_p_value = (
            _widened(draws, error * t / -special.ndtri(special.stdtr(freedom, -t)))
            for t in (special.stdtrit(freedom, 1 - LEVEL / 2), max(abs(value) / error, 1e-3))
        )
    return Interval(
        value,
        significance.margin(for_margin),
        significance.p_value(for_p_value, value),
        min(len(side) for _, side in sides),
        seeds[0].lines,
    )


def _widened(draws: np.ndarray, deviation: float) -> np.ndarray:
    """Add the normal noise that raises the draws' standard deviation to `deviation`."""
    scale = math.sqrt(max(deviation**2 - draws.var(), 0))
    # With the sign, a difference has the same p-value whichever system is named first.
    return draws + math.copysign(scale, draws.mean()) * _noise(len(draws))


@cache
def _noise(size: int) -> np.ndarray:
    """Evenly spaced quantiles of the standard normal distribution, in a fixed random order."""
    quantiles = special.ndtri((np.arange(size) + 0.5) / size)
    return np.random.default_rng(significance.SEED).permutation(quantiles)
