"""The systems that were scored on one test text, and so can be compared with each other."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from fairseq_pivot.experiment.results import selection
from fairseq_pivot.experiment.results.outline import Outline
from fairseq_pivot.experiment.results.reader import Results, Setup, TestSet
from fairseq_pivot.experiment.results.report.intervals import Interval, estimate
from fairseq_pivot.experiment.results.selection import Groups


@dataclass(frozen=True)
class Standings:
    test: TestSet
    name: str  # for files
    title: str
    groups: Groups
    outline: Outline

    @classmethod
    def all_of(cls, results: Results) -> list[Standings]:
        found, texts = [], Counter[tuple[str, ...]]()
        for test in results.test_sets:
            groups = selection.grouped(s for s in results.systems if test in s.tests)
            name, title, pair = test.name, test.name, "-".join(test.direction)
            if test.direction[0] != results.outline.source:
                name += f"@{pair}"  # no test set has an @ in its own name
            if has_both_directions(results.outline):
                title += f", {pair}"
            texts[test.name, pair] += 1
            if (number := texts[test.name, pair]) > 1:
                name, title = f"{name}@{number}", f"{title}, text {number}"
            found.append(cls(test, name, title, groups, results.outline))
        return found

    def score(self, setup: Setup, metric: str = "bleu", minus: Setup | None = None) -> Interval:
        """A setup's mean score over its seeds, or its difference from that of `minus`."""
        own, other = (
            [system.tests[self.test] for system in self.groups[side]] if side else []
            for side in (setup, minus)
        )
        return estimate(own, metric, other)

    @cached_property
    def first_variant(self) -> str | None:
        present = {setup.variant for setup in self.groups}
        return next(s.variant for s in self.outline.systems if s.variant in present)

    def references(self, setup: Setup) -> dict[str, Setup]:
        """What a setup is measured against: two baselines, and itself in the first variant."""
        found = {
            "direct": selection.baseline(self.groups, setup, "direct"),
            "cascade": selection.baseline(self.groups, setup, "cascade"),
            "variant": selection.counterpart(self.groups, setup, self.first_variant),
        }
        return {kind: other for kind, other in found.items() if other}

    def label(self, setup: Setup) -> str:
        return selection.label(setup, self.outline)

    def described(self, setup: Setup) -> str:
        return described(setup, self.outline)


def described(setup: Setup, outline: Outline) -> str:
    """A setup's label, with the amount of text that it was trained on."""
    sizes = {"pivot": setup.pivot_size, "direct": setup.direct_size}
    given = " and ".join(f"{size:,} {kind}" for kind, size in sizes.items() if size)
    return selection.label(setup, outline) + (f" with {given} pairs" if given else "")


def has_both_directions(outline: Outline) -> bool:
    return any(system.source != outline.source for system in outline.systems)
