"""Means and differences of scores, with 95% intervals over test sentences and seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from fairseq_pivot.experiment.results.report.findings import Result


@dataclass(frozen=True)
class Interval:
    value: float
    margin: float
    p_value: float  # of the value against zero, two-sided
    seeds: int  # of the side that has fewer; with 1, the interval misses the luck of a training
    lines: int  # of the test set

    @property
    def low(self) -> float:
        return self.value - self.margin

    @property
    def high(self) -> float:
        return self.value + self.margin

    def per(self, amount: float) -> "Interval":
        return replace(self, value=self.value / amount, margin=self.margin / amount)


def estimate(
    systems: Sequence[Result], test: str, metric: str = "bleu", minus: Sequence[Result] = ()
) -> Interval:
    """The mean score of `systems`, which differ in their seed, less that of `minus`.

    The variance is that of the paired bootstrap over sentences, plus that of each side's mean over
    its seeds. Few seeds widen the interval through Student's t (Welch and Satterthwaite).
    """
    value, resampled, over_seeds = 0.0, np.zeros(1), []
    sides = [(sign, side) for sign, side in ((1, systems), (-1, minus)) if side]
    for sign, side in sides:
        scores = [system.tests[test].scores[metric] for system in side]
        value += sign * float(np.mean(scores))
        resampled = resampled + sign * np.mean([s.tests[test].resamples[metric] for s in side], 0)
        if len(side) > 1:
            over_seeds.append((np.var(scores, ddof=1) / len(side), len(side) - 1))
    variance = resampled.var() + sum(part for part, _ in over_seeds)
    doubt = sum(part**2 / freedom for part, freedom in over_seeds)
    freedom, error = variance**2 / doubt if doubt else math.inf, math.sqrt(variance)
    p_value = 2 * special.stdtr(freedom, -abs(value) / error) if error else float(value == 0)
    margin = special.stdtrit(min(freedom, 1e9), 0.975) * error
    seeds, lines = min(len(side) for _, side in sides), systems[0].tests[test].lines
    return Interval(value, float(margin), float(p_value), seeds, lines)
