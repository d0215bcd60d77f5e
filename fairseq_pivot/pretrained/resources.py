"""Refusing a model that this machine has no room for, before any work on it."""

from pathlib import Path

from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import shown_path
from fairseq_pivot.room import free_disk_bytes, memory_bytes, shown_bytes

# Copies of the fp32 weights that are held at once.
COPIES_TO_EXPORT = 2  # transformers' and CTranslate2's
COPIES_TO_TRAIN = 5  # with the gradients, Adam's two moments and a batch's activations


def check_memory(name: str, needed: int, job: str, available: int | None = None) -> None:
    """`job` completes "needs 5 GB of memory to"."""
    if needed > (available := available or memory_bytes()):
        raise PivotError(
            f"{name} needs about {shown_bytes(needed)} of memory to {job}, and there are "
            f"{shown_bytes(available)}. Choose a smaller model or a larger machine."
        )


def check_disk(name: str, needed: int, folder: Path) -> None:
    """`folder` need not exist yet."""
    if needed > (free := free_disk_bytes(folder)):
        raise PivotError(
            f"{name} needs about {shown_bytes(needed)} in {shown_path(folder)}, and that disk has "
            f"{shown_bytes(free)} free. Make room, or choose a smaller model."
        )
