"""Refusing a model that this machine has no room for, before any work on it."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import shown_path

# Copies of the fp32 weights that are held at once.
COPIES_TO_EXPORT = 2  # transformers' and CTranslate2's
COPIES_TO_TRAIN = 5  # with the gradients, Adam's two moments and a batch's activations
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_bytes() -> int:
    """The machine's memory, or its container's limit if that is lower."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return min(limits)


def check_memory(name: str, needed: int, job: str, available: int | None = None) -> None:
    """`job` completes "needs 5 GB of memory to"."""
    if needed > (available := available or memory_bytes()):
        raise PivotError(
            f"{name} needs about {_shown(needed)} of memory to {job}, and there are "
            f"{_shown(available)}. Choose a smaller model or a larger machine."
        )


def check_disk(name: str, needed: int, folder: Path) -> None:
    """`folder` need not exist yet."""
    folder = folder.absolute()
    free = shutil.disk_usage(next(filter(Path.exists, (folder, *folder.parents)))).free
    if needed > free:
        raise PivotError(
            f"{name} needs about {_shown(needed)} in {shown_path(folder)}, and that disk has "
            f"{_shown(free)} free. Make room, or choose a smaller model."
        )


def _shown(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
