"""A run's folder: its lock, its format version and the choices that it keeps."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fairseq_pivot.errors import PivotError, check_format
from fairseq_pivot.experiment.choices import choose_model
from fairseq_pivot.experiment.config import Model
from fairseq_pivot.experiment.steps import STEPS
from fairseq_pivot.files import read_json, write_json

FORMAT_VERSION = 1
MANIFEST = "run.json"
OUTLINE = "plan.json"
RESULTS = "results.json"
REPORT, REPORT_FILES = "report.html", "report"
_REPORT_FILE = re.compile(
    r"((scores|doublings)\..+|stages|inputs|corpora)\.(csv|md|tex)|(bleu|chrf|ter|training)\..+\.pdf"
)


@contextmanager
def claimed(run: Path) -> Iterator[None]:
    """Make or open the folder, for this process alone."""
    run.mkdir(parents=True, exist_ok=True)
    lock = FileLock(run / ".lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise PivotError(f"another run is using {run}. Wait for it, or stop it.") from None
    try:
        write_json(run / MANIFEST, read_manifest(run))
        yield
    finally:
        lock.release()


def kept_choices(run: Path, tokens: int, gpu: bool) -> tuple[Model, bool]:
    """The automatic model, and whether schedules are a GPU's. Other hardware changes neither."""
    manifest = read_manifest(run)
    # Until a training has begun nothing is at stake: a dry run may be on a cluster's login node.
    begun = any(run.glob(f"{STEPS}/train.*"))
    if manifest.get("tokens") != tokens or not begun:
        gpu = manifest.get("gpu", gpu) if begun else gpu
        manifest |= {"tokens": tokens, "gpu": gpu, "model": choose_model(tokens, gpu)}
        write_json(run / MANIFEST, manifest)
    return manifest["model"], manifest["gpu"]


def remove_report(run: Path) -> None:
    """Only files that a report writes go: the user may keep others beside them."""
    (run / REPORT).unlink(missing_ok=True)
    for file in (run / REPORT_FILES).glob("*"):
        if _REPORT_FILE.fullmatch(file.name):
            file.unlink()


def read_manifest(run: Path) -> dict[str, Any]:
    path = run / MANIFEST
    if not path.exists():
        for name in (RESULTS, REPORT, REPORT_FILES, OUTLINE):
            if (run / name).exists():
                raise PivotError(f"{run} holds a {name} that is no run's. Choose another --out.")
        return {"format": FORMAT_VERSION}
    try:
        manifest = read_json(path)
        check_format(manifest["format"], FORMAT_VERSION, run)
    except (ValueError, KeyError, TypeError):
        raise PivotError(f"{path} is not that of a run. Choose another --out.") from None
    return manifest
