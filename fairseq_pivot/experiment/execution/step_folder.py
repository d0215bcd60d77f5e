"""What is written into a step's folder before it starts and after it ends."""

import os
import shlex
import sys
from pathlib import Path

from fairseq_pivot.experiment.execution.ending import Ending
from fairseq_pivot.experiment.layout import ARGUMENTS, COMMAND, DONE, LOG, SLURM
from fairseq_pivot.experiment.steps.step import Resources, Step
from fairseq_pivot.files import sync, write_json, write_whole

_NO_OUTPUTS = (LOG, COMMAND, ARGUMENTS, DONE, SLURM, "tensorboard")


def write_command(step: Step, run: Path, resources: Resources) -> None:
    """Write `command.sh`, which runs the step or replays it."""
    command = shlex.quote(sys.executable) + " -m"
    for word in step.command(resources):
        command += (" \\\n  " if word.startswith("--") else " ") + shlex.quote(word)
    variables = thread_variables(resources.threads)
    if resources.visible is not None:
        variables["CUDA_VISIBLE_DEVICES"] = resources.visible
    exported = " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())
    lines = ["#!/bin/sh", 'cd "$(dirname "$0")" || exit', f"export {exported}", f"exec {command}\n"]
    script = step.folder(run) / COMMAND
    write_whole(script, os.fsencode("\n".join(lines)))
    script.chmod(0o755)


def mark_done(step: Step, run: Path, seconds: float, ending: Ending) -> None:
    """Record the step's outputs once they are on the disk, and then delete its leftovers."""
    folder = step.folder(run)
    leftovers = step.leftovers(folder)
    outputs = [
        path
        for path in sorted(folder.rglob("*"))
        if path not in leftovers
        and path.relative_to(folder).parts[0] not in _NO_OUTPUTS
        and path.suffix != ".tmp"
    ]
    for path in (*outputs, folder):
        sync(path)
    sizes = {p.relative_to(folder).as_posix(): p.stat().st_size for p in outputs if p.is_file()}
    used = {
        "seconds": round(seconds, 1),
        "cpu_seconds": round(ending.cpu_seconds, 1),
        "peak_bytes": ending.peak_bytes,
    }
    write_json(folder / DONE, used | {"outputs": [*sizes], "sizes": sizes})
    sync(folder)
    for path in leftovers:
        path.unlink()


def thread_variables(threads: int) -> dict[str, str]:
    """Environment variables that set the thread count."""
    # Both, since torch prefers MKL's, which clusters often set.
    return dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))
