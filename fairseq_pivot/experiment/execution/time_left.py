"""The time left for a whole run: the schedule's, corrected by how fast the steps really go."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from fairseq_pivot.experiment.execution.costs import TEXT
from fairseq_pivot.experiment.execution.schedule import Schedule
from fairseq_pivot.experiment.layout import LOG
from fairseq_pivot.experiment.steps.step import Resources, Step, in_order

_TRUST = 10  # seconds of a step that weigh as much as what was expected before


def log_tail(log: Path) -> list[str]:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - 20_000, 0))
        return file.read().decode(errors="replace").rstrip().split("\n")


def updates_made(step: Step, run: Path) -> int:
    """How far a training is, or was when it was interrupted."""
    if not (step.updates and (log := step.folder(run) / LOG).exists()):
        return 0
    latest = "".join(log_tail(log)).rpartition("Preparing to load")[2]
    counts = re.findall(r'(?:"num_updates": "|Loaded checkpoint [^|]*? @ )(\d+)', latest)
    return min(int(counts[-1]), step.updates) if counts else 0


class TimeLeft:
    """Follows the steps of a run as they start, advance and end."""

    def __init__(self, steps: Iterable[Step], run: Path, schedule: Schedule) -> None:
        self._schedule = schedule
        self._updates = {step: updates_made(step, run) for step in steps}  # of the unfinished
        self._running: dict[Step, Resources] = {}
        self._since: dict[Step, tuple[float, int]] = {}  # when it was first seen, and how far
        self._timed: dict[Step, tuple[float, float]] = {}  # seconds taken, and those expected

    def started(self, step: Step, resources: Resources, now: float) -> None:
        self._running[step] = resources
        if not step.updates:
            self._since[step] = now, 0

    def advanced(self, step: Step, updates: int, now: float) -> None:
        """A training is timed from its first news, which leaves out its wait in a queue."""
        if updates == self._updates[step]:
            return
        if updates < self._updates[step]:  # it has gone back to a checkpoint
            self._since.pop(step, None)
        self._updates[step] = updates
        since, first = self._since.setdefault(step, (now, updates))
        if updates > first:
            whole = self._schedule.seconds(step, self._running[step])
            self._timed[step] = now - since, whole * (updates - first) / step.updates

    def ended(self, step: Step, seconds: float, failed: bool) -> None:
        resources = self._running.pop(step)
        gone = {step}
        if failed:  # those that need it will never start
            for other in in_order(self._updates):
                gone |= set() if gone.isdisjoint(other.needs) else {other}
        elif not step.updates:
            self._timed[step] = seconds, self._schedule.seconds(step, resources)
        for other in gone:
            self._updates.pop(other, None)

    def seconds(self, now: float) -> float:
        ratios = self._ratios()

        def needed(step: Step, resources: Resources) -> float:
            ratio = ratios[self._schedule.costs[step].kind]
            if step in self._timed:
                ratio = _blended([self._timed[step]], ratio)
            whole = self._schedule.seconds(step, resources) * ratio
            if step.updates:
                return whole * (1 - self._updates[step] / step.updates)
            return max(whole - (now - self._since.get(step, (now, 0))[0]), whole / 20)

        return self._schedule.outlook(self._updates, self._running, needed).seconds

    def _ratios(self) -> dict[str, float]:
        """For each kind of work, the seconds that an expected one takes."""
        by_kind = defaultdict(list)
        for step, times in self._timed.items():
            by_kind[self._schedule.costs[step].kind].append(times)
        text = _blended(by_kind.pop(TEXT, []), 1)
        models = _blended([times for timed in by_kind.values() for times in timed], 1)
        ratios = {kind: _blended(timed, models) for kind, timed in by_kind.items()}
        return defaultdict(lambda: models, ratios | {TEXT: text})


def _blended(timed: list[tuple[float, float]], before: float) -> float:
    taken, expected = (sum(times[side] for times in timed) for side in (0, 1))
    return (taken + _TRUST) / (expected + _TRUST / before)
