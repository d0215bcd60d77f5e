"""Running steps as Slurm jobs, through submitit."""

import hashlib
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import submitit

from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.config import SlurmSettings
from fairseq_pivot.experiment.execution.ending import Ending, ending_of
from fairseq_pivot.experiment.layout import COMMAND, LOG, SLURM
from fairseq_pivot.experiment.steps.step import Resources, Step
from fairseq_pivot.files import read_json, write_json

_EXIT = f"{SLURM}/exit.json"
_POLL_SECONDS = (1, 30)  # the wait grows while nothing happens
_WARNING_SECONDS = 30  # before the time limit, to requeue in


@dataclass
class _Job(submitit.helpers.Checkpointable):
    """What a node runs. Being checkpointable, it is requeued at its time limit or pre-emption."""

    folder: Path

    def __call__(self) -> None:
        started = time.monotonic()
        with (self.folder / LOG).open("ab") as log:
            process = subprocess.Popen(["sh", self.folder / COMMAND], stdout=log, stderr=log)
        ending = ending_of(process, wait=True)
        if submitit.JobEnvironment().global_rank == 0:
            write_json(self.folder / _EXIT, [ending, time.monotonic() - started])


class SlurmExecutor:
    """Runs steps as jobs. Each is known by its name, so a run that was killed finds them again."""

    def __init__(self, run: Path, settings: SlurmSettings) -> None:
        if not shutil.which("sbatch"):
            raise PivotError("there is no sbatch here. To run on this machine, add slurm=null.")
        self._run, self._settings, self.width = run.resolve(), settings, settings.max_jobs
        self._prefix = hashlib.sha256(bytes(self._run)).hexdigest()[:8]
        self._running: dict[Step, float] = {}  # and since when
        self._changed = self._polled = time.monotonic()
        if (queue := self._queue()) is None:
            raise PivotError("Slurm does not answer: squeue failed.")
        self._left_behind, self._full = queue, False

    def offer(self, step: Step) -> Resources | None:
        settings = self._settings
        if len(self._running) >= settings.max_jobs or self._full:
            return None
        on_a_node = min(settings.gpus, step.most_gpus)
        gpus = on_a_node and on_a_node * min(settings.nodes, step.most_gpus // on_a_node)
        return Resources(settings.cpus, gpus, visible=None if gpus else "")

    def adopt(self, step: Step) -> bool:
        if self._name(step) in self._left_behind:
            self._running[step] = time.monotonic()
        return step in self._running

    def start(self, step: Step, resources: Resources) -> bool:
        settings, folder = self._settings, step.folder(self._run)
        (folder / _EXIT).unlink(missing_ok=True)
        (folder / LOG).touch()
        nodes = max(resources.gpus // (settings.gpus or 1), 1)
        options = {
            "job_name": self._name(step),
            "partition": settings.partition,
            "nodes": nodes,
            "ntasks_per_node": 1,  # fairseq starts a process for each GPU
            "cpus_per_task": settings.cpus,
            "gpus_per_node": resources.gpus // nodes,
            "mem": settings.memory_gb and f"{settings.memory_gb}G",
            "time": settings.minutes,
            "signal_delay_s": _WARNING_SECONDS,
            "stderr_to_stdout": True,
            "additional_parameters": {"requeue": True} | settings.options,
        }
        executor = submitit.SlurmExecutor(folder / SLURM, max_num_timeout=1000)
        executor.update_parameters(**{key: value for key, value in options.items() if value})
        try:
            executor.submit(_Job(folder))
        except submitit.core.utils.FailedJobError as error:
            if not self._running:
                raise PivotError(f"Slurm refused {step.label}: {error}".strip()) from error
            self._full = True  # perhaps a limit on jobs: try again when one has ended
            return False
        self._running[step] = self._changed = time.monotonic()
        return True

    def ended(self) -> list[tuple[Step, Ending, float]]:
        now, (shortest, longest) = time.monotonic(), _POLL_SECONDS
        if now - self._polled < min(shortest + (now - self._changed) / 20, longest):
            return []
        self._polled, queue = now, self._queue()
        gone = [s for s in self._running if queue is not None and self._name(s) not in queue]
        if gone:
            self._changed, self._full = now, False
        return [(step, *self._outcome(step, now - self._running.pop(step))) for step in gone]

    def close(self) -> None:
        queue = self._queue() or {}
        if jobs := [queue[name] for name in map(self._name, self._running) if name in queue]:
            subprocess.run(["scancel", *jobs], check=False)

    def _name(self, step: Step) -> str:
        return f"{step.name}.{self._prefix}"

    def _queue(self) -> dict[str, str] | None:
        """The ids of the user's jobs by name. None while the controller does not answer."""
        ask = ["squeue", "--me", "--noheader", "--format=%i %j"]
        answer = subprocess.run(ask, capture_output=True, text=True, errors="replace", check=False)
        jobs = (line.partition(" ") for line in answer.stdout.splitlines())
        return None if answer.returncode else {name: number for number, _, name in jobs}

    def _outcome(self, step: Step, seconds: float) -> tuple[Ending, float]:
        folder = step.folder(self._run)
        if folder / _EXIT in (folder / SLURM).iterdir():  # listing makes NFS look again
            ending, seconds = read_json(folder / _EXIT)
            return Ending(*ending), seconds
        with (folder / LOG).open("a", encoding="utf-8") as log:
            print(f"The job was cancelled or lost its node. See {folder / SLURM}.", file=log)
        return Ending(1), seconds
