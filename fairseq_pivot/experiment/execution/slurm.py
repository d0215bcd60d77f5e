"""Running steps as Slurm jobs, through submitit."""

import hashlib
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import submitit

from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.config import SlurmSettings
from fairseq_pivot.experiment.execution.ending import Ending, ending_of
from fairseq_pivot.experiment.execution.slurm_queue import cancel, list_jobs, outside_any_job
from fairseq_pivot.experiment.layout import COMMAND, LOG, SLURM
from fairseq_pivot.experiment.steps.step import Resources, Step
from fairseq_pivot.files import read_json, write_json
from fairseq_pivot.gpus import find_gpus

_EXIT = f"{SLURM}/exit.json"
_POLL_SECONDS = (1, 30)  # the wait grows while nothing happens
_WARNING_SECONDS = 30  # before the time limit, to requeue in


@dataclass
class _Job(submitit.helpers.Checkpointable):
    """What a node runs. Being checkpointable, it is requeued at its time limit."""

    folder: Path
    on_gpus: bool = False

    def __call__(self) -> None:
        started = time.monotonic()
        with (self.folder / LOG).open("a", encoding="utf-8") as log:
            # With a driver that is too old, fairseq would train on the CPU without a word.
            if problems := self.on_gpus and find_gpus().problems:
                print(*problems, sep="\n", file=log)
                ending: Ending | None = Ending(1)
            else:
                process = subprocess.Popen(["sh", self.folder / COMMAND], stdout=log, stderr=log)
                ending = ending_of(process, wait=True)
        if submitit.JobEnvironment().global_rank == 0:
            write_json(self.folder / _EXIT, [ending, time.monotonic() - started])


class _Submitted(NamedTuple):
    number: str
    resources: Resources
    since: float


class SlurmExecutor:
    """Runs steps as jobs. Each is known by its name, so a run that was killed finds them again."""

    def __init__(self, run: Path, settings: SlurmSettings) -> None:
        if not shutil.which("sbatch"):
            raise PivotError("there is no sbatch here. To run on this machine, add slurm=null.")
        self._run, self._settings = run.resolve(), settings
        self._prefix = hashlib.sha256(bytes(self._run)).hexdigest()[:8]
        self._running: dict[Step, _Submitted] = {}
        self._changed = self._polled = time.monotonic()
        if (jobs := list_jobs()) is None:
            raise PivotError("Slurm does not answer: squeue failed.")
        self._left_behind = {job.name: job.number for job in jobs if not job.has_ended}
        self.is_full = False

    def adopt(self, step: Step, resources: Resources) -> bool:
        if number := self._left_behind.get(self._name(step)):
            self._running[step] = _Submitted(number, resources, time.monotonic())
        return step in self._running

    def start(self, step: Step, resources: Resources) -> bool:
        if refusal := self._submit(step, resources):
            if not self._running:
                raise PivotError(f"Slurm refused {step.label}: {refusal}".strip())
            self.is_full = True  # perhaps a limit on jobs: try again when one has ended
        return not refusal

    def ended(self) -> list[tuple[Step, Ending, float]]:
        now, (shortest, longest) = time.monotonic(), _POLL_SECONDS
        if now - self._polled < min(shortest + (now - self._changed) / 20, longest):
            return []
        self._polled = now
        if (jobs := list_jobs()) is None:
            return []
        listed, ended = {job.number: job for job in jobs}, []
        for step, (number, resources, since) in list(self._running.items()):
            if (job := listed.get(number)) and not job.has_ended:
                continue
            del self._running[step]
            self._changed, self.is_full = now, False
            outcome = self._outcome(step)
            succeeded = outcome and not outcome[0].status
            if job and job.was_taken_away and not succeeded:  # and the cluster requeues nothing
                self._log(step, f"The cluster has ended job {number}. It is submitted again.")
                if not (refusal := self._submit(step, resources)):
                    continue
                self._log(step, f"Slurm refused it: {refusal}")
            elif not outcome:
                state, folder = job.state if job else "unknown", step.folder(self._run) / SLURM
                self._log(step, f"Job {number} has ended in the state {state}. See {folder}.")
            ended.append((step, *(outcome or (Ending(1), now - since))))
        return ended

    def close(self) -> None:
        if self._running:
            cancel([job.number for job in self._running.values()])

    def _name(self, step: Step) -> str:
        return f"{step.name}.{self._prefix}"

    def _submit(self, step: Step, resources: Resources) -> str | None:
        """Returns what sbatch said, if it refused the job."""
        settings, folder, gpus = self._settings, step.folder(self._run), resources.gpus
        (folder / _EXIT).unlink(missing_ok=True)
        (folder / LOG).touch()
        nodes = max(gpus // (settings.gpus or 1), 1)
        options = {
            "job_name": self._name(step),
            "partition": settings.partition,
            "nodes": nodes,
            "ntasks_per_node": 1,  # fairseq starts a process for each GPU
            "cpus_per_task": settings.cpus,
            "gpus_per_node": gpus // nodes,
            "mem": settings.memory_gb and f"{settings.memory_gb}G",
            "time": settings.minutes,
            "signal_delay_s": _WARNING_SECONDS,
            "stderr_to_stdout": True,
            "additional_parameters": {"requeue": True} | settings.options,
        }
        executor = submitit.SlurmExecutor(folder / SLURM, max_num_timeout=1000)
        executor.update_parameters(**{key: value for key, value in options.items() if value})
        self._changed = time.monotonic()
        try:
            with outside_any_job():
                job = executor.submit(_Job(folder, bool(gpus)))
        except submitit.core.utils.FailedJobError as error:
            return str(error) or "it gave no reason."
        self._running[step] = _Submitted(job.job_id, resources, self._changed)
        return None

    def _outcome(self, step: Step) -> tuple[Ending, float] | None:
        """How the job's command ended and its seconds, if the job lived to tell."""
        folder = step.folder(self._run)
        if folder / _EXIT not in (folder / SLURM).iterdir():  # listing makes NFS look again
            return None
        ending, seconds = read_json(folder / _EXIT)
        return Ending(*ending), seconds

    def _log(self, step: Step, line: str) -> None:
        with (step.folder(self._run) / LOG).open("a", encoding="utf-8") as log:
            print(line, file=log)
