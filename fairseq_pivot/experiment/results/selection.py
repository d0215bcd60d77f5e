"""Group systems over their seeds, rank them on validation text, and find their baselines."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from statistics import mean

from fairseq_pivot.experiment.layout import Role
from fairseq_pivot.experiment.results.outline import Outline
from fairseq_pivot.experiment.results.reader import Setup, SystemResult

Groups = Mapping[Setup, list[SystemResult]]  # each setup's systems, one for each seed


def grouped(systems: Iterable[SystemResult]) -> Groups:
    """Group systems in the order of a table: the lower bound first and the upper bound last."""
    groups: dict[Setup, list[SystemResult]] = {}
    for system in systems:
        groups.setdefault(Setup.of(system.plan), []).append(system)
    methods, variants, pivots = (
        [getattr(setup, key) for setup in groups] for key in ("method", "variant", "pivots")
    )

    def position(setup: Setup) -> tuple[int, ...]:
        bound = (setup.role == "upper_bound") - (setup.role == "direct")
        kind = methods.index(setup.method), pivots.index(setup.pivots)
        return bound, *kind, setup.direct_size, variants.index(setup.variant), setup.pivot_size

    return {setup: groups[setup] for setup in sorted(groups, key=position)}


def valid_bleu(systems: Iterable[SystemResult]) -> float | None:
    scores = [system.valid_bleu for system in systems if system.valid_bleu is not None]
    return mean(scores) if scores else None


def best_seed(systems: Iterable[SystemResult]) -> SystemResult:
    return max(systems, key=lambda system: system.valid_bleu or 0)


def ranked(groups: Groups, setups: Iterable[Setup] | None = None) -> list[Setup]:
    """Sort setups by validation BLEU, the best first; without that, by the size of their text.

    Scores on different validation texts do not compare, so each further text's setups follow.
    """
    scores = {setup: valid_bleu(groups[setup]) for setup in (groups if setups is None else setups)}
    texts = [groups[setup][0].valid_text for setup in scores]

    def position(setup: Setup) -> tuple[float, ...]:
        score, text = scores[setup], texts.index(groups[setup][0].valid_text)
        return score is None, text, -(score or 0), -setup.pivot_size, -setup.direct_size

    return sorted(scores, key=position)


def best_of_each(groups: Groups, kind: Callable[[Setup], Hashable]) -> list[Setup]:
    """The best setup of each kind on validation text, the best first."""
    best: dict[Hashable, Setup] = {}
    for setup in ranked(groups):
        best.setdefault(kind(setup), setup)
    return list(best.values())


def best_of_each_method(groups: Groups) -> list[Setup]:
    return best_of_each(groups, lambda setup: setup.method)


def best_setup(groups: Groups) -> Setup | None:
    """The best setup on validation text, if there is any such text."""
    # The upper bound does not compete: it has the text that the others must do without.
    rivals = ranked(groups, (setup for setup in groups if setup.role != "upper_bound"))
    return next((setup for setup in rivals if valid_bleu(groups[setup]) is not None), None)


def baseline(groups: Groups, setup: Setup, role: Role) -> Setup | None:
    """The baseline of the same variant on the same text; of several, the best on validation."""
    if setup.role in (role, "upper_bound"):
        return None
    found = [other for other in groups if (other.role, other.variant) == (role, setup.variant)]
    if role == "direct" and (setup.direct_size or not groups[setup][0].plan.pretrained):
        found = [other for other in found if other.direct_size == setup.direct_size]
    if role == "cascade" and setup.pivot_size:
        found = [other for other in found if _has_same_pivot_text(other, setup, found)]
    same_direct_pairs = [other for other in found if other.direct_size == setup.direct_size]
    return next(iter(ranked(groups, same_direct_pairs or found)), None)


def _has_same_pivot_text(cascade: Setup, setup: Setup, cascades: list[Setup]) -> bool:
    if len(setup.pivots) < 2:
        return (cascade.pivots, cascade.pivot_size) == (setup.pivots, setup.pivot_size)
    # The size is that of the largest pivot corpus, and another pivot may have less text.
    sizes = (other.pivot_size for other in cascades if other.pivots == cascade.pivots)
    return cascade.pivot_size == max((s for s in sizes if s <= setup.pivot_size), default=None)


def counterpart(groups: Groups, setup: Setup, variant: str | None) -> Setup | None:
    """The same method in another variant: on the same text, or else that variant's only one."""
    if setup.variant == variant:
        return None
    found = [other for other in groups if (other.method, other.variant) == (setup.method, variant)]
    found = [other for other in found if other.pivots == setup.pivots] or found
    if len(found) > 1:
        found = [other for other in found if other == setup._replace(variant=variant)]
    return next(iter(found), None)


def series(groups: Groups) -> list[list[Setup]]:
    """The setups that differ only in their pivot size, where there are several."""
    found: dict[Setup, list[Setup]] = {}
    for setup in groups:
        if setup.pivot_size:
            found.setdefault(setup._replace(pivot_size=0), []).append(setup)
    return [setups for setups in found.values() if len(setups) > 1]


def label(setup: Setup, outline: Outline) -> str:
    """Name a setup in one line: its method, its pivots if the run has several, and its variant."""
    through = f" via {'+'.join(setup.pivots)}" * bool(setup.pivots and has_several_pivots(outline))
    variant = "" if setup.variant is None else f" ({setup.variant})"
    return one_line(f"{setup.method}{through}{variant}")


def one_line(text: str) -> str:
    """A user's text with each run of spaces and control characters as one space."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).strip()


def has_several_pivots(outline: Outline) -> bool:
    return len({pivot for system in outline.systems for pivot in system.pivots}) > 1
