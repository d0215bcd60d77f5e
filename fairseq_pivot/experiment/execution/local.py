"""Running steps side by side on this machine's cores or GPUs."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fairseq_pivot.experiment.execution.ending import Ending, ending_of
from fairseq_pivot.experiment.execution.fork_server import ForkServer, Poll
from fairseq_pivot.experiment.execution.graph import share_cores
from fairseq_pivot.experiment.execution.machine import Machine
from fairseq_pivot.experiment.layout import COMMAND, LOG
from fairseq_pivot.experiment.steps.step import Resources, Step


class _Running(NamedTuple):
    poll: Poll
    resources: Resources
    started: float


class LocalExecutor:
    """Runs steps on this machine. Only a long step gets a GPU, and it has that GPU to itself."""

    def __init__(self, plan: Sequence[Step], run: Path, machine: Machine, fork: bool) -> None:
        """With `fork`, fairseq is imported once and each step is forked from that process."""
        self._run, self._machine = run, machine
        self._threads = share_cores(plan, machine.cores)
        self._running: dict[Step, _Running] = {}
        self._processes: list[subprocess.Popen[bytes]] = []
        self.width = len(machine.gpus) or min(machine.cores, machine.most_trainings)
        # The steps join this shell's process group. However the run ends, even by SIGKILL, the
        # pipe closes and the shell ends the group, with every process that a step has started.
        self._watchdog = subprocess.Popen(
            ["sh", "-c", "read -r _; kill -s KILL 0"], stdin=subprocess.PIPE, preexec_fn=os.setpgrp
        )
        self._server = ForkServer(self._watchdog.pid) if fork and sys.platform == "linux" else None

    def offer(self, step: Step) -> Resources | None:
        taken = [job.resources for job in self._running.values()]
        cores, gpus = self._machine.cores, self._machine.gpus
        if step.work and gpus:
            free = [gpu for gpu in gpus if gpu not in (other.visible for other in taken)]
            threads = max(cores // len(gpus), 1)
            return Resources(threads, gpus=1, visible=free[0]) if free else None
        if step.updates and sum(bool(other.updates) for other in self._running) >= self.width:
            return None
        limit = os.environ.get("OMP_NUM_THREADS", "")
        threads = int(limit) if limit.isdigit() and int(limit) else self._threads.get(step, 1)
        threads = min(threads, self._machine.most_threads)
        busy = sum(other.threads for other in taken if not other.gpus)
        return Resources(threads) if not busy or busy + threads <= cores else None

    def adopt(self, step: Step) -> bool:
        return False

    def start(self, step: Step, resources: Resources) -> bool:
        folder, group = step.folder(self._run), self._watchdog.pid
        with (folder / LOG).open("ab") as log:
            if self._server and not resources.gpus:
                poll = self._server.start(
                    step.command(resources), folder, folder / LOG, resources.threads
                )
            else:
                process = subprocess.Popen(
                    ["sh", (folder / COMMAND).absolute()],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=subprocess.STDOUT,
                    preexec_fn=lambda: os.setpgid(0, group),
                )
                self._processes.append(process)
                poll = partial(ending_of, process)
        self._running[step] = _Running(poll, resources, time.monotonic())
        return True

    def ended(self) -> list[tuple[Step, Ending, float]]:
        now = time.monotonic()
        endings = {step: job.poll() for step, job in self._running.items()}
        return [
            (step, ending, now - self._running.pop(step).started)
            for step, ending in endings.items()
            if ending
        ]

    def close(self) -> None:
        self._watchdog.communicate()
        if self._server:
            self._server.close()
        for process in self._processes:
            process.wait()
