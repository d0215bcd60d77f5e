"""Deciding whether a training goes on from a checkpoint, and whether it may."""

import os
from argparse import Namespace
from pathlib import Path

from fairseq_pivot.errors import PivotError
from fairseq_pivot.transfer.checkpoint import PRETRAINED_FORMAT_VERSION, SIDES, Checkpoint, Record


def checkpoint_to_resume(args: Namespace, wanted: Record) -> Checkpoint | None:
    """The checkpoint that fairseq is about to restore, if any.

    Refuses one of another training, and a save folder in which another would be overwritten.
    """
    folder, suffix = Path(args.save_dir), args.checkpoint_suffix
    last = folder / f"checkpoint_last{suffix}.pt"
    others = folder.glob(f"checkpoint*{suffix}.pt")
    saved = last if last.exists() else max(others, key=os.path.getmtime, default=None)
    if saved and saved != last:  # fairseq would start afresh, and overwrite the best checkpoint
        args.continue_once = str(saved)
    restored = saved or (Path(args.continue_once) if args.continue_once else None)
    if args.restore_file != "checkpoint_last.pt":
        restored = Path(args.restore_file.replace(".pt", f"{suffix}.pt"))

    checkpoints = {path: Checkpoint.read(path) for path in (saved, restored) if path}
    for path, checkpoint in checkpoints.items():
        if difference := _difference(checkpoint, wanted):
            raise PivotError(
                f"{path} belongs to another training: {difference}. Choose a new --save-dir; to "
                "start from that model, name it with --encoder-checkpoint and --decoder-checkpoint."
            )
    return checkpoints[restored] if restored else None


def _difference(checkpoint: Checkpoint, wanted: Record) -> str | None:
    stored = checkpoint.record
    if stored is None:
        return "it was not made by the task pivot_transfer"
    if checkpoint.is_pretrained != (wanted["format"] == PRETRAINED_FORMAT_VERSION):
        return f"its architecture is {checkpoint.arch}"
    old, new = (f"{r['source_lang']}-{r['target_lang']}" for r in (stored, wanted))
    if old != new:
        return f"its language pair is {old}, not {new}"
    old, new = (" and ".join(r["frozen"]) or "nothing" for r in (stored, wanted))
    if old != new:
        return f"it has {old} frozen, and this command has {new} frozen"
    for side in SIDES:
        if stored["symbols"][side] != wanted["symbols"][side]:
            return f"its {side} has another dictionary"
    for side, digest in wanted["parent_digests"].items():
        if stored["parent_digests"].get(side) != digest:
            return (
                f"its {side} did not start from what --{side}-checkpoint now holds "
                "(leave that flag out to resume it all the same)"
            )
    return None
