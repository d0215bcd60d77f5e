"""Questions about a graph of steps: what is left to do, and how the work is spread."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from fairseq_pivot.experiment.layout import is_done
from fairseq_pivot.experiment.steps.step import Step, in_order


def pending(targets: Sequence[Step], run: Path) -> list[Step]:
    """The steps that must run for `targets`, in order.

    A finished training stays, whatever became of its inputs. Any other step runs again with the
    step that it reads, so that no score outlives its model.
    """
    plan = in_order(targets)
    missing = {step for step in plan if not is_done(step.folder(run))}
    while True:
        steps = in_order(targets, skip=lambda step: step not in missing)
        running = set(steps)
        stale = {step for step in plan if not step.updates and running.intersection(step.needs)}
        if stale <= missing:
            return steps
        missing.update(stale)


def longest_chains(steps: Iterable[Step], work: Mapping[Step, float]) -> dict[Step, float]:
    """For each step, the work on the longest chain of `steps` that starts with it."""
    after: dict[Step, float] = {}
    longest = {}
    for step in reversed(in_order(steps)):
        longest[step] = after.get(step, 0) + work.get(step, 0)
        for need in step.needs:
            after[need] = max(after.get(need, 0), longest[step])
    return longest


def share_cores(plan: Sequence[Step], cores: int) -> dict[Step, int]:
    """The threads of each long step: its share of all the work that can run beside it.

    Small models gain more from running side by side than from threads. The share looks at the
    whole plan, not at what is left of it: the number of threads affects how sums are rounded.
    """
    index = {step: number for number, step in enumerate(plan)}
    follows = np.zeros((len(plan), len(plan)), np.bool_)
    for number, step in enumerate(plan):
        for need in map(index.__getitem__, step.needs):
            follows[number] |= follows[need]
            follows[number, need] = True
    work = np.array([step.work for step in plan])
    threads = {}
    for number in np.flatnonzero(work).tolist():
        beside = ~(follows[number] | follows[:, number])
        share = cores * work[number] / work[beside].sum()
        threads[plan[number]] = max(int(share + 0.25), 1)
    return threads
