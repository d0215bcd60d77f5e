"""On the real Slurm of shell/with-slurm.sh, and never on any other."""

import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from filelock import FileLock
from runs import rows, run, running, wait_for
from toy import ENVIRONMENT, call, same, weights

from fairseq_pivot.experiment.config import SlurmSettings
from fairseq_pivot.experiment.execution.machine import Machine
from fairseq_pivot.experiment.execution.runner import run_steps
from fairseq_pivot.experiment.steps.step import Step

CONF = os.environ.get("SLURM_CONF")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not CONF or "ClusterName=loopback" not in Path(CONF).read_text(),
        reason="start this with shell/with-slurm.sh",
    ),
]
TRAINING = ["methods=direct", "training.max_updates=1200", "training.validate_every=20"]
SLURM = "slurm={partition: main, cpus: 1, minutes: 30, options: {comment: ours}}"


def jobs(fields="%i"):
    return call("squeue", "--noheader", "--partition=main", f"--format={fields}").split()


@pytest.fixture(autouse=True)
def alone():
    """Each test takes every job in the queue for its own."""
    with FileLock(f"{CONF}.lock"):
        yield


def test_a_job_beyond_the_clusters_limit_is_submitted_later(config, tmp_path):
    (sbatch := tmp_path / "sbatch").write_text(f"""#!/bin/sh
if squeue --noheader | grep -q .; then echo refused >>{tmp_path}/refusals; exit 1; fi
exec {shutil.which("sbatch")} "$@"
""")
    sbatch.chmod(0o755)
    limited = {"PATH": os.pathsep.join([str(tmp_path), ENVIRONMENT["PATH"]])}
    run(config, tmp_path / "run", "methods=cascade", SLURM, env=limited)
    assert (tmp_path / "refusals").read_text() == "refused\n"
    assert [row["method"] for row in rows(tmp_path / "run")] == ["cascade"]


def test_a_job_survives_its_run_a_pre_emption_and_its_time_limit(config, tmp_path):
    out = tmp_path / "Mes données (l'été)"

    def resumes():
        return "".join(log.read_text() for log in out.glob("steps/train.*/log.txt")).count(
            "Loaded checkpoint"
        )

    with running(config, out, *TRAINING, SLURM):
        wait_for(lambda: list(out.glob("steps/train.*/checkpoint_last.pt")))
    (job,) = jobs()
    assert jobs("%l %C %k") == ["30:00", "1", "ours"]

    with running(config, out, *TRAINING, SLURM) as second:
        call("srun", "--partition=urgent", "--cpus-per-task=2", "true")
        wait_for(lambda: resumes() == 1)
        assert jobs() == [job]
        call("scancel", "--signal=USR2", job)  # as Slurm does before the limit
        wait_for(lambda: resumes() == 2)
        assert jobs() == [job]
        assert second.wait() == 0

    run(config, tmp_path / "here", *TRAINING)
    assert rows(out) == rows(tmp_path / "here")
    model = Path(rows(out)[0]["models"][0], "model.pt")
    assert same(weights(out / model), weights(tmp_path / "here" / model))

    # Ctrl-C takes the jobs with it, and a job that is cancelled or refused is an error.
    longer = [*TRAINING, SLURM, "training.max_updates=99999"]
    with running(config, out, *longer) as third:
        wait_for(lambda: jobs("%T") == ["RUNNING"])
        third.send_signal(signal.SIGINT)
        assert third.wait() != 0
    wait_for(lambda: not jobs(), seconds=60)
    with running(config, out, *longer, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as fourth:
        call("scancel", *wait_for(jobs))
        assert b"error: train.direct.fr-de failed" in fourth.communicate()[0]
    refusal = run(config, out, *longer, "slurm.partition=none", fails=True)
    assert "Slurm refused train.direct.fr-de" in refusal
    assert "Traceback" not in refusal


class Sleeper(Step):
    """Notes each start and its variables, and sleeps through the first."""

    version = 1

    def command(self, resources):
        program = """import os, time
first = not os.path.exists("started")
print(os.environ.get("SLURM_MEM_PER_GPU"), file=open("started", "a"), flush=True)
time.sleep(600 * first)"""
        return ["timeit", "-n1", "-r1", program]


def test_from_an_allocation_a_job_that_is_cancelled_by_pre_emption_goes_on(tmp_path, monkeypatch):
    allocation = {"SLURM_JOB_ID": "999", "SLURM_MEM_PER_GPU": "8000", "SLURM_NTASKS": "64"}
    for name, value in (allocation | {"SQUEUE_PARTITION": "urgent"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("SBATCH_PARTITION", "spot")  # the user's own default, which must stay
    step = Sleeper(label="sleep", work=1)
    started, machine = step.folder(tmp_path) / "started", Machine(1, (), SlurmSettings(cpus=1))
    clean = {"env": {"PATH": os.environ["PATH"], "SLURM_CONF": CONF}, "check": True}

    def pre_empt():
        wait_for(started.exists, seconds=300)
        subprocess.run(["srun", "--partition=urgent", "--cpus-per-task=2", "true"], **clean)

    with ThreadPoolExecutor() as pool:
        pre_emption = pool.submit(pre_empt)
        assert run_steps([step], tmp_path, machine) == []
        pre_emption.result()
    assert started.read_text() == "None\nNone\n"
    assert "It is submitted again" in (step.folder(tmp_path) / "log.txt").read_text()
