"""Measuring this machine's pace, with a pilot for each model of a plan."""

import shutil
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import count, islice
from pathlib import Path
from statistics import fmean
from typing import Any

from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.console import console
from fairseq_pivot.experiment.estimation import miniatures, step_costs
from fairseq_pivot.experiment.estimation.amounts import Amount
from fairseq_pivot.experiment.estimation.pilot import OUT_OF_GPU_MEMORY, TIMES, Pilot
from fairseq_pivot.experiment.estimation.step_costs import StepCosts, Translating
from fairseq_pivot.experiment.execution.costs import TEXT, Cost
from fairseq_pivot.experiment.execution.local import LocalExecutor
from fairseq_pivot.experiment.execution.runner import start_step
from fairseq_pivot.experiment.execution.schedule import OWN_MEMORY, Schedule
from fairseq_pivot.experiment.execution.time_left import log_tail
from fairseq_pivot.experiment.layout import LOG
from fairseq_pivot.experiment.steps.step import Resources, Step, in_order
from fairseq_pivot.experiment.steps.training import Train
from fairseq_pivot.files import read_json

_SCRATCH = ".pilot"
_SECONDS = (4, 20)  # for which a training is timed; between them, a hundredth of its length
_NEGLIGIBLE = 0.03  # of a run's time


def measure(steps: Sequence[Step], run: Path, schedule: Schedule, costs: StepCosts) -> bool:
    """Set the pace of `schedule` for `steps`. Returns whether every pilot came through."""
    if not (trials := list(_worth_timing(steps, schedule))):
        return True
    console.print("Timing this machine on a sample of the text.")
    scratch = run.absolute() / _SCRATCH
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    try:
        with closing(LocalExecutor(scratch, fork=not schedule.machine.gpus)) as executor:
            pilots = _Pilots(scratch, executor, schedule, costs, sum(bool(s.work) for s in steps))
            timed = [pilots.time(*trial) for trial in trials]
            return all(timed)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _worth_timing(steps: Sequence[Step], schedule: Schedule) -> Iterator[tuple[Step, Resources]]:
    """The longest step of each kind of work, at that kind's fewest and most threads, if untimed."""
    seconds = {step: schedule.seconds(step, schedule.resources(step)) for step in steps}
    negligible = _NEGLIGIBLE * sum(seconds.values())
    groups: dict[str, dict[Resources, list[Step]]] = defaultdict(lambda: defaultdict(list))
    for step in steps:
        if step.work:
            groups[_model_work(schedule.costs[step])][schedule.resources(step)].append(step)
    for kind, group in groups.items():
        weighty = [key for key in group if sum(map(seconds.__getitem__, group[key])) > negligible]
        weighty.sort(key=lambda resources: resources.threads)
        for resources in dict.fromkeys(weighty[:1] + weighty[-1:]):
            if not schedule.pace.knows(kind, resources):
                yield max(group[resources], key=seconds.__getitem__), resources


def _model_work(cost: Cost) -> str:
    """The kind of work of a step's slowest model."""
    return max(cost.seconds, key=lambda kind: (kind != TEXT, cost.seconds[kind]))


class _Pilots:
    def __init__(
        self,
        scratch: Path,
        executor: LocalExecutor,
        schedule: Schedule,
        costs: StepCosts,
        most: int,
    ) -> None:
        """At `most` so many run side by side."""
        self._scratch, self._executor, self._schedule = scratch, executor, schedule
        self._costs, self._most, self._numbers = costs, most, count()

    def time(self, step: Step, resources: Resources) -> bool:
        """Record the pace of the step's model."""
        kind, costs = _model_work(self._schedule.costs[step]), self._costs
        for other in reversed(in_order([step])):  # the step itself, or what trains its model
            if isinstance(other, Train) and step_costs.training_kind(costs.network(other)) == kind:
                return self._time_training(other, resources)
        if isinstance(step, Translating):
            return self._time_translating(step, resources)
        return True

    def _time_training(self, step: Train, resources: Resources) -> bool:
        costs, pace = self._costs, self._schedule.pace
        if not (segment := step_costs.segmenting_of(step)):
            return True
        network = costs.network(step)
        fields = miniatures.of_training(step, segment, costs.amounts, self._new_name())
        # Each copy of a public model's pilot would convert that model again.
        copies = 1 if network.public or resources.gpus else self._side_by_side(step, resources)
        if not (times := self._run(fields, step, resources, copies)):
            return False
        update, text = (fmean(one[name] for one in times) for name in ("update", "text"))
        reference = step_costs.update_seconds(step, network)
        pace.record(step_costs.training_kind(network), resources, update, reference)
        if not network.public:
            size = sum(side[0].path.stat().st_size for side in fields["segment"].train[0].sides)
            pace.record(TEXT, resources, text, step_costs.text_seconds(size))
        return True

    def _time_translating(self, step: Translating, resources: Resources) -> bool:
        costs, beam_size = self._costs, step_costs.beam_size_of(step)
        bundle = max(step_costs.bundles_of(step), key=lambda b: costs.network(b.step).products)
        if not (network := costs.network(bundle.step)).public:
            return True
        fields = miniatures.of_translating(step, bundle, costs.amounts, self._new_name())
        if not (times := self._run(fields | {"beam_size": beam_size}, step, resources, 1)):
            return False
        timed = times[0]["translation"]
        text = Amount(lines=timed["lines"], tokens=timed["tokens"])
        reference = step_costs.translating_seconds(network, text, timed["batches"], beam_size)
        kind = step_costs.translating_kind(network)
        self._schedule.pace.record(kind, resources, timed["seconds"], reference)
        return True

    def _side_by_side(self, step: Step, resources: Resources) -> int:
        """Busy cores slow each other down, so the pilots fill the machine as the run will."""
        machine, memory = self._schedule.machine, self._schedule.costs[step].memory
        fit = int((machine.memory - OWN_MEMORY) // memory)
        return max(min(machine.cores // resources.threads, fit, self._most), 1)

    def _run(
        self, fields: dict[str, Any], step: Step, resources: Resources, copies: int
    ) -> list[Any]:
        """The times of each copy of a pilot; none if one fails."""
        shortest, longest = _SECONDS
        seconds = min(max(self._schedule.seconds(step, resources) / 100, shortest), longest)
        fields = fields | {"resources": resources, "seconds": seconds}
        for number in islice(self._numbers, copies):
            pilot = Pilot(label="pilot", copy_number=number, **fields)
            start_step(pilot, self._scratch, self._executor, resources)
        ended: list[Any] = []
        while len(ended) < copies:
            time.sleep(0.05)
            ended += self._executor.ended()
        times = []
        for pilot, ending, _ in ended:
            folder = pilot.folder(self._scratch)
            if ending.status:
                reason = log_tail(folder / LOG)[-1] or f"exit status {ending.status}"
                if reason == OUT_OF_GPU_MEMORY:
                    raise PivotError(
                        f"{step.label} does not fit into the GPU's memory. Lower "
                        "training.batch_tokens, or choose a smaller model or a larger GPU."
                    )
                console.print(f"warning: a trial of {step.label} has failed: {reason[:300]}")
                return []
            times.append(read_json(folder / TIMES))
            shutil.rmtree(folder)
        return times

    def _new_name(self) -> Path:
        return self._scratch / f"sample-{next(self._numbers)}"
