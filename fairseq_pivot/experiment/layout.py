"""The names of the files in a run folder, and whether a step in it has finished."""

from pathlib import Path
from typing import Literal

from fairseq_pivot.files import read_json

FORMAT_VERSION = 2

Role = Literal["direct", "cascade", "upper_bound"]  # the baselines that plan.json marks

# In the run folder
MANIFEST = "run.json"
OUTLINE = "plan.json"
RESULTS = "results.json"
REPORT, REPORT_FILES = "report.html", "report"
STEPS = "steps"
TESTED = "tested"  # a copy of every test set that the folder has used

# In each step's folder
LOG = "log.txt"
COMMAND = "command.sh"
ARGUMENTS = "arguments.json"
DONE = "done.json"
SLURM = "slurm"
NOTE = "NOTE: "  # starts a line of the log that the run shows, as it does a warning

# Outputs of particular steps
TEXT = "text"
BEST = "checkpoint_best.pt"
BUNDLE = "bundle"
HYPOTHESES = "hypotheses.txt"
SCORES = "scores.json"
FIDELITY = "fidelity.json"  # what the translations keep of the source, and the worst of them
RESAMPLES = "resamples.json"  # by metric, the score on each draw of the bootstrap


def is_done(folder: Path) -> bool:
    """Whether a step has finished, and all that it wrote is still there and whole."""
    try:
        done = read_json(folder / DONE)
        sizes = done.get("sizes", {})
        return all((folder / name).stat().st_size >= sizes.get(name, 1) for name in done["outputs"])
    except (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
    ):  # missing or torn
        return False


def seconds_of(folder: Path) -> float | None:
    """How long a step took, or None if it has not finished."""
    return read_json(folder / DONE)["seconds"] if is_done(folder) else None
