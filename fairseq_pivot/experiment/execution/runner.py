"""Running each step once those that it needs are done."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Protocol

from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.console import console
from fairseq_pivot.experiment.execution.ending import Ending
from fairseq_pivot.experiment.execution.graph import pending
from fairseq_pivot.experiment.execution.local import LocalExecutor
from fairseq_pivot.experiment.execution.machine import Machine
from fairseq_pivot.experiment.execution.progress import Progress
from fairseq_pivot.experiment.execution.schedule import Running, Schedule
from fairseq_pivot.experiment.execution.step_folder import mark_done, write_command
from fairseq_pivot.experiment.layout import DONE
from fairseq_pivot.experiment.steps.step import Resources, Step, in_order


class Executor(Protocol):
    """Runs steps: on this machine, or on a cluster."""

    is_full: bool  # whether it has refused a step, and none has ended since

    def adopt(self, step: Step, resources: Resources) -> bool:
        """Take over the step if an earlier run left it running, and say whether it did."""

    def start(self, step: Step, resources: Resources) -> bool:
        """Run the step's `command.sh`, with the output going to its log. False means: not yet."""

    def ended(self) -> list[tuple[Step, Ending, float]]:
        """The steps that have ended since the last call, and the seconds that each took."""

    def close(self) -> None:
        """End all steps."""


def run_steps(
    targets: Sequence[Step], run: Path, machine: Machine, schedule: Schedule | None = None
) -> list[Step]:
    """Run what `targets` lack and return the steps that failed. The others go on without them.

    A `schedule` that knows the steps' costs shares the memory and tells the time left better.
    """
    steps = pending(targets, run)
    for step in steps:
        (step.folder(run) / DONE).unlink(missing_ok=True)
    if not steps:
        return []
    schedule = schedule or Schedule(in_order(targets), machine)
    waiting, unfinished = schedule.in_turn(steps), set(steps)
    running: dict[Step, Resources] = {}
    failed: list[Step] = []
    trains = any(step.updates for step in steps)
    with ExitStack() as stack:
        local: Executor = stack.enter_context(closing(LocalExecutor(run, fork=trains)))
        for_long_steps = local
        if machine.slurm and any(step.work for step in steps):
            from fairseq_pivot.experiment.execution.slurm import SlurmExecutor

            for_long_steps = stack.enter_context(closing(SlurmExecutor(run, machine.slurm)))
        progress = stack.enter_context(Progress(steps, run, schedule))
        while True:
            for step in [step for step in waiting if unfinished.isdisjoint(step.needs)]:
                executor = for_long_steps if step.work else local
                if resources := _start(step, run, executor, schedule, running):
                    waiting.remove(step)
                    running[step] = resources
                    progress.started(step, resources)
            if not running:
                return failed
            while not (ended := [end for one in {local, for_long_steps} for end in one.ended()]):
                time.sleep(0.05)
                progress.refresh()
            for step, ending, seconds in ended:
                del running[step]
                if ending.status == 0:
                    mark_done(step, run, seconds, ending)
                    unfinished.remove(step)
                else:
                    failed.append(step)
                progress.ended(step, ending.status, seconds)


def require_success(failed: Sequence[Step]) -> None:
    if failed:
        raise PivotError(
            f"{', '.join(step.label for step in failed)} failed; see above. "
            "Mend the cause and run again: finished steps are kept."
        )


def _start(
    step: Step, run: Path, executor: Executor, schedule: Schedule, running: Running
) -> Resources | None:
    """What the step now runs on, or None while there is no room for it."""
    if executor.adopt(step, wanted := schedule.resources(step)):
        return wanted
    if executor.is_full or not (resources := schedule.offer(step, running)):
        return None
    return resources if start_step(step, run, executor, resources) else None


def start_step(step: Step, run: Path, executor: Executor, resources: Resources) -> bool:
    if note := step.prepare_folder(step.folder(run), resources):
        console.print(note)
    write_command(step, run, resources)
    return executor.start(step, resources)
