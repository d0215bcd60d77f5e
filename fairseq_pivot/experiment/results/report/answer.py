"""What a run has found: the best system, and what more pivot text is worth."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import mean

from fairseq_pivot.experiment.results.report.findings import Point, Result
from fairseq_pivot.experiment.results.report.intervals import Interval, estimate
from fairseq_pivot.text import FEW_LINES

USEFUL_GAIN = 0.5  # BLEU for twice the pivot text
LOW_BLEU = 5  # below it the curve is flat because it has not yet begun to rise
_TOO_SHORT = "the test set is too short to tell"

Groups = Mapping[Point, list[Result]]


@dataclass(frozen=True)
class Doubling:
    smaller: Point
    larger: Point
    gain: Interval  # in BLEU for each doubling between the two
    bleu: float  # of the larger

    @property
    def verdict(self) -> str:
        if self.gain.lines < FEW_LINES:
            return _TOO_SHORT
        if self.gain.seeds < 2:
            return "one seed is too few to tell"
        if self.gain.high < USEFUL_GAIN:
            return "levelled off" if self.bleu >= LOW_BLEU else "BLEU is too low to tell"
        return "still gaining" if self.gain.low > 0 else "cannot tell"


def valid_bleu(results: list[Result]) -> float | None:
    scores = [result.valid_bleu for result in results if result.valid_bleu is not None]
    return mean(scores) if scores else None


def best_of_each_method(groups: Groups) -> list[Point]:
    """Chosen on validation text, the best first. With none, the most text stands for a method."""
    best: dict[str, Point] = {}
    for point in sorted(groups, key=lambda p: (valid_bleu(groups[p]) or 0, *p[1:]), reverse=True):
        best.setdefault(point.method, point)
    return list(best.values())


def best_system(groups: Groups) -> Point | None:
    """The upper bound does not compete: it has text that the others are there to do without."""
    rivals = (point for point in best_of_each_method(groups) if point.method != "upper_bound")
    return next((point for point in rivals if valid_bleu(groups[point]) is not None), None)


def baseline(groups: Groups, point: Point, method: str) -> Point | None:
    """`direct` on the same direct pairs, or `cascade` on the same pivot pairs."""
    size = "direct_size" if method == "direct" else "pivot_size"
    found = [
        other
        for other in groups
        if other.method == method and getattr(other, size) == getattr(point, size)
    ]
    found.sort(key=lambda other: other.direct_size != point.direct_size)
    return found[0] if found and point.method not in (method, "upper_bound") else None


def series(groups: Groups) -> list[list[Point]]:
    """The points that differ only in their pivot size, where there are several."""
    points = (point for point in groups if point.pivot_size)
    runs = [list(run) for _, run in groupby(points, lambda p: (p.method, p.direct_size))]
    return [run for run in runs if len(run) > 1]


def doublings(groups: Groups, points: list[Point], test: str) -> list[Doubling]:
    return [
        Doubling(
            smaller,
            larger,
            estimate(groups[larger], test, minus=groups[smaller]).per(
                math.log2(larger.pivot_size / smaller.pivot_size)
            ),
            estimate(groups[larger], test).value,
        )
        for smaller, larger in pairwise(points)
    ]


def statements(groups: Groups, test: str) -> Iterator[str]:
    """The answer on one test set, in sentences."""
    best = best_system(groups)
    for point in [best] if best else best_of_each_method(groups):
        score = estimate(groups[point], test)
        yield f"{'It' if best else point} scores {score.value:.1f} ± {score.margin:.1f} BLEU."
        for method in ("direct", "cascade"):
            if other := baseline(groups, point, method):
                yield _comparison(estimate(groups[point], test, minus=groups[other]), method)
            elif best and best.method != method:
                yield f"There is no {method} system on the same text to compare it with."
    for points in series(groups):
        last = doublings(groups, points, test)[-1]
        yield (
            f"More pivot text for {last.larger}: {last.verdict}. The step from "
            f"{last.smaller.pivot_size:,} pairs gave {last.gain.value:+.1f} ± "
            f"{last.gain.margin:.1f} BLEU for a doubling."
        )


def _comparison(gain: Interval, method: str) -> str:
    side = "above" if gain.value >= 0 else "below"
    if gain.lines < FEW_LINES:
        return f"That is {abs(gain.value):.1f} {side} {method}, but {_TOO_SHORT}."
    p_value = "p < 0.001" if gain.p_value < 0.001 else f"p = {gain.p_value:.3f}"
    verdict = "significant" if gain.p_value < 0.05 else "not significant"
    scope = "sentences and seeds" if gain.seeds > 1 else "sentences, with one seed on a side"
    return (
        f"That is {abs(gain.value):.1f} ± {gain.margin:.1f} {side} {method}: "
        f"{verdict} over {scope} ({p_value})."
    )
