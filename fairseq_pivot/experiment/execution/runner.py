"""Running each step once those that it needs are done."""

import math
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Protocol

from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.console import console
from fairseq_pivot.experiment.execution.ending import Ending
from fairseq_pivot.experiment.execution.graph import longest_chains, pending
from fairseq_pivot.experiment.execution.local import LocalExecutor
from fairseq_pivot.experiment.execution.machine import Machine
from fairseq_pivot.experiment.execution.progress import Progress
from fairseq_pivot.experiment.execution.step_folder import mark_done, write_command
from fairseq_pivot.experiment.layout import DONE
from fairseq_pivot.experiment.steps.step import Resources, Step, in_order


class Executor(Protocol):
    """Runs steps: on this machine, or on a cluster."""

    width: int  # about how many run at once

    def offer(self, step: Step) -> Resources | None:
        """The resources that the step would get, or None while there is no room for it."""

    def adopt(self, step: Step) -> bool:
        """Take over the step if an earlier run left it running, and say whether it did."""

    def start(self, step: Step, resources: Resources) -> bool:
        """Run the step's `command.sh`, with the output going to its log. False means: not yet."""

    def ended(self) -> list[tuple[Step, Ending, float]]:
        """The steps that have ended since the last call, and the seconds that each took."""

    def close(self) -> None:
        """End all steps."""


def run_steps(targets: Sequence[Step], run: Path, machine: Machine) -> list[Step]:
    """Run what `targets` lack and return the steps that failed. The others go on without them."""
    waiting = pending(targets, run)
    for step in waiting:
        (step.folder(run) / DONE).unlink(missing_ok=True)
    if not waiting:
        return []
    plan = in_order(targets)
    ahead = longest_chains(plan, {step: step.work for step in plan})
    # The longest chain first, but a trained system is scored at once, for a report halfway.
    waiting.sort(key=lambda step: -(ahead[step] or math.inf))
    unfinished = set(waiting)
    failed: list[Step] = []
    trains = any(step.updates for step in waiting)
    with ExitStack() as stack:
        local: Executor = stack.enter_context(closing(LocalExecutor(plan, run, machine, trains)))
        for_long_steps = local
        if machine.slurm and any(step.work for step in waiting):
            from fairseq_pivot.experiment.execution.slurm import SlurmExecutor

            for_long_steps = stack.enter_context(closing(SlurmExecutor(run, machine.slurm)))
        progress = stack.enter_context(Progress(waiting, run, for_long_steps.width))
        running = 0
        while True:
            for step in [step for step in waiting if unfinished.isdisjoint(step.needs)]:
                if _start(step, run, for_long_steps if step.work else local):
                    waiting.remove(step)
                    running += 1
                    progress.started(step)
            if not running:
                return failed
            while not (ended := [end for one in {local, for_long_steps} for end in one.ended()]):
                time.sleep(0.05)
                progress.refresh()
            for step, ending, seconds in ended:
                running -= 1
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


def _start(step: Step, run: Path, executor: Executor) -> bool:
    if executor.adopt(step):
        return True
    if not (resources := executor.offer(step)):
        return False
    if note := step.prepare_folder(step.folder(run), resources):
        console.print(note)
    write_command(step, run, resources)
    return executor.start(step, resources)
