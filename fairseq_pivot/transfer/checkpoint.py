"""Reading fairseq checkpoints safely, and what ours hold beyond a stock one."""

import argparse
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypedDict

import numpy as np
import torch

from fairseq_pivot.errors import PivotError, check_format

FORMAT_VERSION = 1
PRETRAINED_FORMAT_VERSION = 2  # of a fine-tuned public model, and the newest that is read
RECORD_KEY = "pivot_transfer"  # in a checkpoint's `task_state`

Side = Literal["encoder", "decoder"]
SIDES: tuple[Side, Side] = ("encoder", "decoder")
# The tensors of a side that have a row for each token of its dictionary.
ROW_PER_TOKEN = ("embed_tokens.weight", "output_projection.weight", "fc_out.weight", "fc_out.bias")


class Stage(TypedDict):
    """One training, and through `parents` those before it."""

    source_lang: str | None
    target_lang: str | None
    frozen: list[Side]
    updates: int
    parents: dict[Side, Stage]


class _OfPretrained(TypedDict, total=False):
    pretrained: dict[str, torch.Tensor]  # the bytes of each file of a public model's description
    pretrained_source: dict[str, str]  # the `name` after --pretrained, and its `identity`


class Record(_OfPretrained):
    """Our addition to a checkpoint: plain values only, so that it loads with no plugin."""

    format: int
    source_lang: str
    target_lang: str
    symbols: dict[Side, list[str]]  # each side's dictionary in id order, specials included
    frozen: list[Side]
    parents: dict[Side, Stage]
    parent_digests: dict[Side, str]  # SHA-256 of each parent's file
    first_step: int  # the step of the schedule at which this stage began
    best_score: float | None  # of --best-checkpoint-metric
    stale_validations: int  # since that score


def allow_fairseq_checkpoints() -> None:
    """Let torch's `weights_only` loader read the few plain types that fairseq stores."""
    rebuild_array = np.empty(0).__reduce__()[0]
    torch.serialization.add_safe_globals(
        [
            argparse.Namespace,
            # --eval-bleu leaves numpy arrays in the meters; numpy 1 and 2 name them differently.
            (rebuild_array, "numpy.core.multiarray._reconstruct"),  # type: ignore[list-item]
            (rebuild_array, "numpy._core.multiarray._reconstruct"),  # type: ignore[list-item]
            np.ndarray,
            np.dtype,
            np.dtypes.Int64DType,
            np.dtypes.Float64DType,
        ]
    )


@dataclass(frozen=True)
class Checkpoint:
    """A fairseq checkpoint, ours or a stock one. `state` is the file's content, unchanged."""

    path: Path
    state: dict[str, Any]

    @classmethod
    def read(cls, path: str | Path) -> Checkpoint:
        """Load with `weights_only=True`: no code in the file is run."""
        path = Path(path)
        if not path.is_file():
            raise PivotError(f"There is no checkpoint file at {path}.")
        allow_fairseq_checkpoints()
        try:
            state = torch.load(path, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError) as error:
            raise PivotError(
                f"{path} is damaged, is no checkpoint, or holds objects that are unsafe to load."
            ) from error
        if not isinstance(state, dict) or "model" not in state or {"args", "cfg"}.isdisjoint(state):
            raise PivotError(f"{path} is not a fairseq checkpoint.")
        checkpoint = cls(path, state)
        if checkpoint.record:
            check_format(checkpoint.record["format"], PRETRAINED_FORMAT_VERSION, path)
        return checkpoint

    @property
    def record(self) -> Record | None:
        """What the task `pivot_transfer` added; None in a stock checkpoint."""
        return (self.state.get("task_state") or {}).get(RECORD_KEY)

    @property
    def is_pretrained(self) -> bool:
        """Whether it holds a fine-tuned public model."""
        return "pretrained" in (self.record or {})

    @property
    def arch(self) -> str | None:
        options = self.options("model")
        return options.get("arch") or options.get("_name")

    @property
    def updates(self) -> int:
        return self.state.get("optimizer_history", [{}])[-1].get("num_updates", 0)

    @property
    def last_step(self) -> int:
        """The step of the learning-rate schedule that its training had reached."""
        return self.updates + (self.record["first_step"] if self.record else 0)

    @property
    def stage(self) -> Stage:
        """The training that wrote this checkpoint, with its ancestry."""
        task, record = self.options("task"), self.record
        languages = record or task
        return Stage(
            source_lang=languages.get("source_lang"),
            target_lang=languages.get("target_lang"),
            frozen=record["frozen"] if record else [],
            updates=self.updates,
            parents=record["parents"] if record else {},
        )

    def options(self, group: str) -> dict[str, Any]:
        """The stored options of `model`, `task` or another group of fairseq's config."""
        options = self.state.get("args") or self.state["cfg"].get(group) or {}
        return dict(vars(options) if isinstance(options, argparse.Namespace) else options)
