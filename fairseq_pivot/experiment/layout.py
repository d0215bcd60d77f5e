"""The names of the files in a run folder, and whether a step in it has finished."""

from pathlib import Path

from fairseq_pivot.files import read_json

FORMAT_VERSION = 2

# In the run folder
MANIFEST = "run.json"
OUTLINE = "plan.json"
RESULTS = "results.json"
REPORT, REPORT_FILES = "report.html", "report"
STEPS = "steps"

# In each step's folder
LOG = "log.txt"
COMMAND = "command.sh"
ARGUMENTS = "arguments.json"
DONE = "done.json"
SLURM = "slurm"

# Outputs of particular steps
TEXT = "text"
BEST = "checkpoint_best.pt"
BUNDLE = "bundle"
HYPOTHESES = "hypotheses.txt"
SCORES = "scores.json"
RESAMPLES = "resamples.json"  # by metric, the score on each draw of the bootstrap


def is_done(folder: Path) -> bool:
    """Whether a step has finished, and all that it wrote is still there and whole."""
    try:
        done = read_json(folder / DONE)
        sizes = done.get("sizes", {})
        return all((folder / name).stat().st_size >= sizes.get(name, 1) for name in done["outputs"])
    except (OSError, ValueError, KeyError, TypeError):  # missing, or torn by a power cut
        return False


def seconds_of(folder: Path) -> float | None:
    """How long a step took, or None if it has not finished."""
    return read_json(folder / DONE)["seconds"] if is_done(folder) else None
