"""A run's findings in sentences: the best system, pivot and variant, and the worth of more text."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from fairseq_pivot.experiment.results import selection
from fairseq_pivot.experiment.results.reader import Setup
from fairseq_pivot.experiment.results.report.intervals import Interval
from fairseq_pivot.experiment.results.report.standings import Standings
from fairseq_pivot.text import FEW_LINES

USEFUL_GAIN = 0.5  # BLEU for twice the pivot text
LOW_BLEU = 5  # below it the curve is flat because it has not yet begun to rise
_TOO_SHORT = "the test set is too short to tell"


@dataclass(frozen=True)
class Doubling:
    """The step from one pivot size to the next."""

    smaller: Setup
    larger: Setup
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


def doublings(standings: Standings, series: list[Setup]) -> list[Doubling]:
    return [
        Doubling(
            smaller,
            larger,
            standings.score(larger, minus=smaller).per(
                math.log2(larger.pivot_size / smaller.pivot_size)
            ),
            standings.score(larger).value,
        )
        for smaller, larger in pairwise(series)
    ]


def pivot_rankings(standings: Standings) -> list[list[Setup]]:
    """For each method that was built through single pivots in turn, each pivot's best setup.

    Validation text ranks them. With none, the test text does.
    """
    found: dict[tuple[str, str | None], list[Setup]] = {}
    for setup in selection.best_of_each(standings.groups, standings.label):
        if len(setup.pivots) == 1:
            found.setdefault((setup.method, setup.variant), []).append(setup)
    rankings = [ranking for ranking in found.values() if len(ranking) > 1]
    if not selection.best_setup(standings.groups):
        for ranking in rankings:
            ranking.sort(key=lambda setup: -standings.score(setup).value)
    return rankings


def statements(standings: Standings, named: Setup | None) -> Iterator[str]:
    """The findings on one test set. `named` is the setup that the page has called the best."""
    groups = standings.groups
    best = selection.best_setup(groups)
    for setup in [best] if best else selection.best_of_each_method(groups):
        score, references = standings.score(setup), standings.references(setup)
        subject = "It" if setup == named else standings.described(setup)
        yield f"{subject} scores {score.value:.1f} ± {score.margin:.1f} BLEU."
        for role in ("direct", "cascade"):
            if other := references.get(role):
                yield f"That is {_compared(standings, setup, other)}."
            elif best and best.role != role:
                yield f"There is no {role} system on the same text to compare it with."
    for first, *others in pivot_rankings(standings)[:1]:
        gains = "; and ".join(_compared(standings, first, other) for other in others)
        yield (
            f"The pivot worth most is {first.pivots[0]}, judged by {first.method} on "
            f"{'validation' if best else 'this test'} text. "
            f"Here {standings.label(first)} is {gains}."
        )
    for setup in selection.best_of_each(groups, lambda setup: setup.variant):
        if other := standings.references(setup).get("variant"):
            yield f"{standings.label(setup)} is {_compared(standings, setup, other)}."
    swept = {series[-1]: series for series in selection.series(groups)}
    for largest in selection.best_of_each_method({setup: groups[setup] for setup in swept}):
        last = doublings(standings, swept[largest])[-1]
        yield (
            f"More pivot text for {standings.described(last.larger)}: {last.verdict}. The step "
            f"from {last.smaller.pivot_size:,} pairs gave {last.gain.value:+.1f} ± "
            f"{last.gain.margin:.1f} BLEU for a doubling."
        )


def _compared(standings: Standings, setup: Setup, other: Setup) -> str:
    """How far `setup` lies above or below `other` in BLEU, and whether that is significant."""
    gain = standings.score(setup, minus=other)
    side = f"{'above' if gain.value >= 0 else 'below'} {standings.label(other)}"
    if gain.lines < FEW_LINES:
        return f"{abs(gain.value):.1f} {side}, but {_TOO_SHORT}"
    verdict = "significant" if gain.is_significant else "not significant"
    scope = "sentences and seeds" if gain.seeds > 1 else "sentences, with one seed on a side"
    return (
        f"{abs(gain.value):.1f} ± {gain.margin:.1f} {side}: "
        f"{verdict} over {scope} (p = {gain.p_value:.3f})"
    )
