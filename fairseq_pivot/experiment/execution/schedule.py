"""Which step runs when and on what: for the run itself, and to foresee how it will go."""

import math
import os
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from fairseq_pivot.experiment.execution.costs import Cost, Pace
from fairseq_pivot.experiment.execution.graph import longest_chains, share_cores
from fairseq_pivot.experiment.execution.machine import Machine
from fairseq_pivot.experiment.steps.step import Resources, Step

OWN_MEMORY = 6e8  # of the run's own process and the one that steps are forked from

Running = Mapping[Step, Resources]


class Outlook(NamedTuple):
    """How long steps will take, and the most bytes that they will use at once."""

    seconds: float
    memory: float  # of this machine
    disk: float


class Schedule:
    """Shares this machine's cores, memory and GPUs, or a cluster's queue, among a plan's steps."""

    def __init__(
        self,
        plan: Sequence[Step],
        machine: Machine,
        costs: Mapping[Step, Cost] | None = None,
        pace: Pace | None = None,
    ) -> None:
        self.machine, self.pace = machine, pace or Pace()
        self.costs = costs or {step: Cost.rough(step) for step in plan}
        self._threads = share_cores(plan, machine.cores)
        ahead = longest_chains(plan, {step: step.work for step in plan})
        trains = longest_chains(plan, {step: step.updates for step in plan})
        # The longest chain first, but a trained system is scored at once, for a report halfway.
        self._urgency = {step: ahead[step] if trains[step] else math.inf for step in plan}

    def in_turn(self, steps: Iterable[Step]) -> list[Step]:
        """`steps` in the order in which they get a free place."""
        return sorted(steps, key=lambda step: -self._urgency[step])

    def is_job(self, step: Step) -> bool:
        return bool(self.machine.slurm and step.work)

    def resources(self, step: Step) -> Resources:
        """What the step runs on. Only a long step gets a GPU, and it has that GPU to itself."""
        machine = self.machine
        if step.work and (slurm := machine.slurm):
            on_a_node = min(slurm.gpus, step.most_gpus)
            gpus = on_a_node and on_a_node * min(slurm.nodes, step.most_gpus // on_a_node)
            return Resources(slurm.cpus, gpus, visible=None if gpus else "")
        if step.work and machine.gpus:
            return Resources(max(machine.cores // len(machine.gpus), 1), 1, machine.gpus[0])
        limit = os.environ.get("OMP_NUM_THREADS", "")
        threads = int(limit) if limit.isdigit() and int(limit) else self._threads.get(step, 1)
        return Resources(min(threads, machine.most_threads))

    def offer(self, step: Step, running: Running) -> Resources | None:
        """The step's resources, or None while the `running` steps leave no room for it."""
        machine, wanted = self.machine, self.resources(step)
        if self.is_job(step):
            return None if self._is_full(True, running) else wanted
        here = {other: taken for other, taken in running.items() if not self.is_job(other)}
        if here and self._memory([step, *here]) > machine.memory:
            return None
        if wanted.gpus:
            used = {taken.visible for taken in here.values()}
            return next((replace(wanted, visible=g) for g in machine.gpus if g not in used), None)
        busy = sum(taken.threads for taken in here.values() if not taken.gpus)
        return wanted if not busy or busy + wanted.threads <= machine.cores else None

    def seconds(self, step: Step, resources: Resources) -> float:
        return self.pace.seconds(self.costs[step], resources)

    def outlook(
        self,
        unfinished: Collection[Step],
        running: Running,
        seconds: Callable[[Step, Resources], float],
    ) -> Outlook:
        """Play the rest of the run through. `seconds` is the time that a step still needs."""
        running, order = dict(running), self.in_turn(unfinished)
        turn = {step: number for number, step in enumerate(order)}
        lacks = {step: {need for need in step.needs if need in turn} for step in order}
        readers = defaultdict(list)
        for step in order:
            for need in lacks[step]:
                readers[need].append(step)
        ready = [step for step in order if not lacks[step] and step not in running]
        ends = {step: seconds(step, resources) for step, resources in running.items()}
        now = memory = written = disk = 0.0
        while True:
            full = set()  # only to save time, with thousands of steps
            for step in list(ready):
                if (apart := self._runs_apart(step)) in full:
                    continue
                if resources := self.offer(step, running):
                    ready.remove(step)
                    running[step], ends[step] = resources, now + seconds(step, resources)
                    written += self.costs[step].disk
                elif self._is_full(apart, running):
                    full.add(apart)
            if not running:
                return Outlook(now, memory, disk)
            memory = max(memory, self._memory(step for step in running if not self.is_job(step)))
            disk = max(disk, written + sum(self.costs[step].passing_disk for step in running))
            first = min(ends, key=ends.__getitem__)
            now, _ = ends.pop(first), running.pop(first)
            for step in readers[first]:
                lacks[step].remove(first)
                if not lacks[step]:
                    insort(ready, step, key=turn.__getitem__)

    def _memory(self, steps: Iterable[Step]) -> float:
        return OWN_MEMORY + sum(self.costs[step].memory for step in steps)

    def _runs_apart(self, step: Step) -> bool:
        """Whether it takes a GPU or a place in the queue, and so none of this machine's cores."""
        return bool(step.work and (self.machine.gpus or self.machine.slurm))

    def _is_full(self, apart: bool, running: Running) -> bool:
        machine = self.machine
        alike = [taken for step, taken in running.items() if self._runs_apart(step) == apart]
        if apart:
            return len(alike) >= (machine.slurm.max_jobs if machine.slurm else len(machine.gpus))
        return sum(taken.threads for taken in alike) >= machine.cores
