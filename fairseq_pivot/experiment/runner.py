"""Running each step once those that it needs are done."""

import math
import shutil
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Protocol

from fairseq_pivot.experiment.local import Local
from fairseq_pivot.experiment.machine import Machine
from fairseq_pivot.experiment.progress import Progress, console
from fairseq_pivot.experiment.steps import COMMAND, DONE, Resources, Step, chains, in_order, is_done


class Place(Protocol):
    """Where steps run: this machine, or a cluster."""

    width: int  # about how many run at once

    def offer(self, step: Step) -> Resources | None:
        """What the step would get, or None while there is no room for it."""

    def adopt(self, step: Step) -> bool:
        """Take over the step if an earlier run left it running, and say so."""

    def start(self, step: Step, resources: Resources) -> bool:
        """Run its `command.sh`, with the output going to its log. False means: not yet."""

    def ended(self) -> list[tuple[Step, int, float]]:
        """The steps that have ended since the last call, with exit status and seconds."""

    def close(self) -> None:
        """End all steps."""


def pending(targets: Sequence[Step], run: Path) -> list[Step]:
    """The steps that must run for `targets`, in order.

    A finished training stays, whatever became of its inputs. Any other step runs again with the
    step that it reads, so that no score outlives its model.
    """
    plan = in_order(targets)
    missing = {step.name for step in plan if not is_done(step.folder(run))}
    while True:
        steps = in_order(targets, skip=lambda step: step.name not in missing)
        names = {step.name for step in steps}
        stale = {
            step.name
            for step in plan
            if not step.updates and any(need.name in names for need in step.needs)
        }
        if stale <= missing:
            return steps
        missing.update(stale)


def run_steps(targets: Sequence[Step], run: Path, machine: Machine) -> list[Step]:
    """Run what `targets` lack and return the steps that failed. The others go on without them."""
    waiting = pending(targets, run)
    for step in waiting:
        (step.folder(run) / DONE).unlink(missing_ok=True)
    if not waiting:
        return []
    plan = in_order(targets)
    ahead = chains(plan, {step.name: step.work for step in plan})
    # The longest chain first, but a trained system is scored at once, for a report halfway.
    waiting.sort(key=lambda step: -(ahead[step.name] or math.inf))
    unfinished = {step.name for step in waiting}
    failed: list[Step] = []
    trains = any(step.updates for step in waiting)
    with ExitStack() as stack:
        here: Place = stack.enter_context(closing(Local(plan, run, machine, trains)))
        heavy = here
        if machine.slurm and any(step.work for step in waiting):
            from fairseq_pivot.experiment.slurm import Cluster

            heavy = stack.enter_context(closing(Cluster(run, machine.slurm)))
        progress = stack.enter_context(Progress(waiting, run, heavy.width))
        running = 0
        while True:
            for step in [s for s in waiting if unfinished.isdisjoint(n.name for n in s.needs)]:
                if _start(step, run, heavy if step.work else here):
                    waiting.remove(step)
                    running += 1
                    progress.started(step)
            if not running:
                return failed
            while not (ended := [end for place in {here, heavy} for end in place.ended()]):
                time.sleep(0.05)
                progress.refresh()
            for step, status, seconds in ended:
                running -= 1
                if status == 0:
                    step.mark_done(run, seconds)
                    unfinished.remove(step.name)
                else:
                    failed.append(step)
                progress.ended(step, status, seconds)


def _start(step: Step, run: Path, place: Place) -> bool:
    if place.adopt(step):
        return True
    if not (resources := place.offer(step)):
        return False
    folder = step.folder(run)
    if folder.exists() and not step.updates:  # a training goes on from its last checkpoint
        shutil.rmtree(folder)
    elif any(folder.glob("checkpoint*.pt")) and _was_on_a_gpu(folder) != bool(resources.gpus):
        aside = folder.rename(f"{folder}.{time.strftime('%Y%m%d-%H%M%S')}")
        console.print(
            f"{step.label} starts again: fairseq cannot resume across a CPU and a GPU. "
            f"Its checkpoints are now in {aside}."
        )
    folder.mkdir(parents=True, exist_ok=True)
    step.write_command(run, resources)
    return place.start(step, resources)


def _was_on_a_gpu(folder: Path) -> bool:
    return (folder / COMMAND).is_file() and b"--cpu" not in (folder / COMMAND).read_bytes().split()
