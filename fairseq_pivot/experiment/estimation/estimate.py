"""Before a run: refuse it if it cannot fit, and say what it will take."""

from pathlib import Path

from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.console import console, rough_duration
from fairseq_pivot.experiment.estimation.amounts import Amounts
from fairseq_pivot.experiment.estimation.measuring import measure
from fairseq_pivot.experiment.estimation.step_costs import IMPORT_SECONDS, StepCosts
from fairseq_pivot.experiment.execution.costs import TEXT, Cost, Pace
from fairseq_pivot.experiment.execution.graph import pending
from fairseq_pivot.experiment.execution.machine import Machine
from fairseq_pivot.experiment.execution.schedule import OWN_MEMORY, Outlook, Schedule
from fairseq_pivot.experiment.execution.time_left import updates_made
from fairseq_pivot.experiment.planning.plan import Plan
from fairseq_pivot.experiment.steps.step import Resources, Step, in_order
from fairseq_pivot.experiment.steps.training import Train
from fairseq_pivot.files import shown_path
from fairseq_pivot.room import free_disk_bytes, shown_bytes

_CERTAIN = 0.7  # the share of the expected bytes that must be there; an estimate may be too high
_AROUND_STEPS = Cost({TEXT: IMPORT_SECONDS + 4})  # the run's own start, and its report
# Seconds on the reference machine, below which it is not worth measuring this one.
_BRIEF_DRY_RUN, _BRIEF_RUN = 20, 900
_COPIES_ON_A_GPU = 3  # of the weights, at the least


class Estimate:
    """What is left of a plan, on one machine."""

    def __init__(self, plan: Plan, run: Path, machine: Machine, pace: Pace | None = None) -> None:
        """`pace` is what is known of the machine. A measurement adds to it."""
        models = {m.located for entry in plan.entries for m in entry.trial.pretrained.values()}
        weights = {model.identity: model.weight_bytes for model in models if model.is_public}
        self._run, self._machine, self._steps = run, machine, pending(plan.steps, run)
        self._costs = StepCosts(Amounts(run), weights, machine)
        costs = {step: self._costs.of(step) for step in self._steps}
        self.schedule = Schedule(in_order(plan.steps), machine, costs, pace)
        self._updates = {step: updates_made(step, run) for step in self._steps}
        self._unmeasured = self._outlook()

    def check_room(self) -> None:
        """Refuse a run that cannot fit into the memory or onto the disk."""
        machine = self._machine
        for step in self._steps:
            is_job = self.schedule.is_job(step)
            needed = self.schedule.costs[step].memory + OWN_MEMORY
            available = machine.training_memory if is_job else machine.memory
            if _CERTAIN * needed > available:
                raise _too_large(step, needed, available, "memory", is_job)
            if machine.gpus and isinstance(step, Train):
                needed = _COPIES_ON_A_GPU * 4 * self._costs.network(step).parameters
                if needed > machine.gpu_memory > 0:
                    raise _too_large(step, needed, machine.gpu_memory, "GPU memory", is_job)
        if _CERTAIN * (needed := self._unmeasured.disk) > (free := free_disk_bytes(self._run)):
            raise PivotError(
                f"This run needs about {shown_bytes(needed)} in {shown_path(self._run)}, and that "
                f"disk has {shown_bytes(free)} free. Make room, or choose another --out."
            )

    def measure(self) -> bool:
        """Time this machine at the plan's kinds of work. Returns whether that went well."""
        return measure(self._steps, self._run, self.schedule, self._costs)

    @property
    def seconds(self) -> float:
        return self._outlook().seconds

    def show(self, dry_run: bool) -> None:
        """Measure this machine, and print the estimate. A short run just starts."""
        machine, outlook = self._machine, self._unmeasured
        if not self._steps or (not dry_run and outlook.seconds < _BRIEF_RUN):
            return
        if machine.slurm:
            jobs = (self.schedule.costs[s].memory for s in self._steps if self.schedule.is_job(s))
            console.print(
                f"Estimate: {shown_bytes(max(jobs, default=0) + OWN_MEMORY)} of memory for the "
                f"largest job, {shown_bytes(outlook.memory)} here, and {shown_bytes(outlook.disk)} "
                "of disk. For the time, make a dry run on a node, with slurm=null."
            )
            return
        time = "under a minute"
        if outlook.seconds > _BRIEF_DRY_RUN:
            measured = self.measure()
            outlook = self._outlook()
            time = f"about {rough_duration(outlook.seconds)}" if measured else "an unknown time"
        console.print(
            f"Estimate: {time} on {machine}, {shown_bytes(outlook.memory)} of memory and "
            f"{shown_bytes(outlook.disk)} of disk."
        )
        if any(isinstance(s, Train) and s.hyperparameters.schedule == "noam" for s in self._steps):
            console.print("That is the most: a `noam` stage stops once validation stalls.")

    def _outlook(self) -> Outlook:
        def seconds(step: Step, resources: Resources) -> float:
            left = 1 - self._updates[step] / step.updates if step.updates else 1
            return self.schedule.seconds(step, resources) * left

        outlook = self.schedule.outlook(self._steps, {}, seconds)
        around = self.schedule.pace.seconds(_AROUND_STEPS, Resources(threads=1))
        kept = (file for step in self._steps for file in step.folder(self._run).glob("*.pt"))
        disk = max(outlook.disk - sum(file.stat().st_size for file in kept), 0)
        return Outlook(outlook.seconds + around, outlook.memory, disk)


def _too_large(step: Step, needed: float, available: float, what: str, is_job: bool) -> PivotError:
    cure = "Raise slurm.memory_gb" if is_job else "Take a larger machine"
    smaller = "a smaller model or " + ("training.batch_tokens" if step.updates else "less text")
    return PivotError(
        f"{step.label} needs about {shown_bytes(needed)} of {what}, and there are "
        f"{shown_bytes(available)}. {cure}, or choose {smaller}."
    )
