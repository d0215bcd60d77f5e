"""Running steps side by side on this machine's cores or GPUs."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fairseq_pivot.experiment.execution.ending import Ending, ending_of
from fairseq_pivot.experiment.execution.fork_server import ForkServer, Poll
from fairseq_pivot.experiment.layout import COMMAND, LOG
from fairseq_pivot.experiment.steps.step import Resources, Step


class _Running(NamedTuple):
    poll: Poll
    started: float


class LocalExecutor:
    """Runs steps on this machine."""

    is_full = False

    def __init__(self, run: Path, fork: bool) -> None:
        """With `fork`, fairseq is imported once and each step is forked from that process."""
        self._run = run
        self._running: dict[Step, _Running] = {}
        self._processes: list[subprocess.Popen[bytes]] = []
        # The steps join this shell's process group. However the run ends, even by SIGKILL, the
        # pipe closes and the shell ends the group, with every process that a step has started.
        self._watchdog = subprocess.Popen(
            ["sh", "-c", "read -r _; kill -s KILL 0"], stdin=subprocess.PIPE, preexec_fn=os.setpgrp
        )
        self._server = ForkServer(self._watchdog.pid) if fork and sys.platform == "linux" else None

    def adopt(self, step: Step, resources: Resources) -> bool:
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
        self._running[step] = _Running(poll, time.monotonic())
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
