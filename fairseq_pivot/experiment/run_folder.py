"""A run's folder: its lock, the choices that it keeps, and all that it has ever tested on."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fairseq_pivot.errors import PivotError, check_format
from fairseq_pivot.experiment import layout
from fairseq_pivot.experiment.config import Model
from fairseq_pivot.experiment.layout import FORMAT_VERSION, MANIFEST, STEPS, TESTED
from fairseq_pivot.experiment.planning.choices import choose_model
from fairseq_pivot.files import digest_of, read_json, write_json, write_whole

_OWN_NAMES = (layout.RESULTS, layout.REPORT, layout.REPORT_FILES, layout.OUTLINE, TESTED)


@contextmanager
def claimed(run: Path) -> Iterator[None]:
    """Make or open the folder, for this process alone."""
    _read_manifest(run)  # a folder that is not ours is refused before anything is written
    run.mkdir(parents=True, exist_ok=True)
    lock = FileLock(run / ".lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise PivotError(f"another run is using {run}. Wait for it, or stop it.") from None
    try:
        write_json(run / MANIFEST, _migrated(run, _read_manifest(run)))
        yield
    finally:
        lock.release()


def kept_choices(run: Path, tokens: int, gpu: bool) -> tuple[Model, bool]:
    """The automatic model, and whether schedules are a GPU's. Other hardware changes neither."""
    manifest = _read_manifest(run)
    if "gpu" not in manifest or not _has_trained(run):
        manifest |= {"gpu": gpu, "models": {}}
    model = manifest["models"].setdefault(str(tokens), choose_model(tokens, manifest["gpu"]))
    write_json(run / MANIFEST, manifest)
    return model, manifest["gpu"]


def kept_effort(run: Path, key: str) -> float | None:
    """The effort that a time budget came to, for the plan and the minutes that `key` stands for."""
    return _read_manifest(run).get("efforts", {}).get(key) if _has_trained(run) else None


def keep_effort(run: Path, key: str, effort: float) -> None:
    manifest = _read_manifest(run)
    manifest.setdefault("efforts", {})[key] = effort
    write_json(run / MANIFEST, manifest)


def kept_revisions(run: Path) -> dict[str, str]:
    """The commit of each model from the hub, so that a new upload there retrains nothing."""
    return _read_manifest(run).get("revisions", {})


def keep_revisions(run: Path, revisions: Mapping[str, str]) -> None:
    if revisions:
        kept = {**revisions, **kept_revisions(run)}
        write_json(run / MANIFEST, _read_manifest(run) | {"revisions": kept})


def tested_files(run: Path) -> dict[str, Path]:
    """Each side of each test set that the folder has used, by its name in `tested/`."""
    return {file.name: file for file in (run / TESTED).glob("*") if file.suffix != ".tmp"}


def tested_name(file: Path) -> str:
    """A test file's name in `tested/`, which follows from its content and language."""
    return digest_of(file)[:16] + file.suffix


def record_tests(run: Path, files: Mapping[str, Path]) -> None:
    """Keep a copy of test files, so that no later training in this folder sees their text."""
    for name in files.keys() - tested_files(run):
        (run / TESTED).mkdir(exist_ok=True)
        write_whole(run / TESTED / name, files[name].read_bytes())


def _has_trained(run: Path) -> bool:
    """Until then no choice is kept: a dry run may be on a cluster's login node."""
    return any(run.glob(f"{STEPS}/train.*"))


def _read_manifest(run: Path) -> dict[str, Any]:
    path = run / MANIFEST
    if not path.exists():
        for name in _OWN_NAMES:
            if (run / name).exists():
                raise PivotError(f"{run} holds a {name} that is no run's. Choose another --out.")
        return {"format": FORMAT_VERSION}
    try:
        manifest = read_json(path)
        check_format(manifest["format"], FORMAT_VERSION, run)
    except ValueError, KeyError, TypeError:
        raise PivotError(f"{path} is not that of a run. Choose another --out.") from None
    return manifest


def _migrated(run: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    """The manifest in today's format. Format 1 kept one model, and had no `tested/`."""
    if manifest["format"] == 1:
        tests = run.glob(f"{STEPS}/split.*/{layout.TEXT}/test/*")
        record_tests(run, {tested_name(file): file for file in tests})
        if "model" in manifest:
            manifest["models"] = {str(manifest.pop("tokens")): manifest.pop("model")}
    return manifest | {"format": FORMAT_VERSION}
