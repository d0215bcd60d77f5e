"""Asking Slurm for the user's jobs, and calling its commands as from outside any job."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import submitit

_ENDED = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED"),
    *("NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"),
}
# These come from the user or the site, not from a job. submitit would hide them too.
_SETTINGS = ("SBATCH_", "SLURM_CONF", "SLURM_CLUSTERS", "SLURM_ACCOUNT")
_FILTERS = ("SQUEUE_", "SCANCEL_")


class Listed(NamedTuple):
    """A job as squeue lists it. One that has ended stays there for some minutes."""

    number: str
    state: str
    preempted_at: str
    name: str

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDED

    @property
    def was_taken_away(self) -> bool:
        """Whether the cluster ended it. Within a grace time, a pre-empted job ends as any other."""
        preempted = self.preempted_at[:1].isdigit() and self.state != "CANCELLED"
        return preempted or self.state in ("PREEMPTED", "NODE_FAIL")


@contextmanager
def outside_any_job() -> Iterator[None]:
    """Hide the variables of the allocation that we may run in: a new job would inherit them."""
    settings = {name: value for name, value in os.environ.items() if name.startswith(_SETTINGS)}
    with submitit.helpers.clean_env([name for name in os.environ if name.startswith(_FILTERS)]):
        os.environ.update(settings)
        yield


def list_jobs() -> list[Listed] | None:
    """The user's jobs, also in hidden partitions. None while the controller does not answer."""
    columns = "--Format=JobID:|,State:|,PreemptTime:|,Name:"
    ask = ["squeue", "--me", "--all", "--states=all", "--noheader", columns]
    with outside_any_job():
        answer = subprocess.run(ask, capture_output=True, text=True, errors="replace", check=False)
    rows = (line.split("|", 3) for line in answer.stdout.splitlines())
    jobs = [Listed(*map(str.strip, row)) for row in rows if len(row) == len(Listed._fields)]
    return None if answer.returncode else jobs


def cancel(jobs: list[str]) -> None:
    with outside_any_job():
        subprocess.run(["scancel", *jobs], check=False)
