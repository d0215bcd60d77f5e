"""The step that trains a stage. It builds the `fairseq-train` command for `run` and `prepare`."""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from fairseq_pivot.experiment.layout import BEST, COMMAND
from fairseq_pivot.experiment.steps.step import PLUGIN, File, Frozen, Resources, Step
from fairseq_pivot.files import shown_path

_LONGEST_SENTENCE = 1024  # in tokens; a batch must hold it
_OTHER_PRECISIONS = frozenset({"--bf16", "--memory-efficient-bf16", "--amp"})


class Hyperparameters(Frozen):
    """How a stage trains, with every automatic choice made."""

    architecture: str
    optimizer: str
    schedule: str
    max_updates: int
    batch_tokens: int
    learning_rate: float
    warmup_updates: int
    continue_schedule: bool
    validate_every: int
    dropout: float | None
    flags: tuple[str, ...]  # the user's own

    def __str__(self) -> str:
        limit = "up to " if self.schedule == "noam" else ""
        return (
            f"{limit}{self.max_updates:,} updates of {self.batch_tokens:,} tokens, "
            f"{self.optimizer}, {self.schedule} schedule peaking at {self.learning_rate:g}"
        )


class Train(Step):
    """Run fairseq-train. It goes on from its last checkpoint, and keeps only the best one."""

    version = 1

    stage: str
    languages: tuple[str, str]
    subword_size: int | None  # as asked for, to show to the user
    hyperparameters: Hyperparameters
    seed: int
    data: File
    encoder: File | None = None  # the parents' checkpoints
    decoder: File | None = None
    pretrained: File | None = None  # the bundle of a public model to start from
    freeze_encoder: bool = False
    denoise: bool = False
    adapter_data: File | None = None
    flag_files: dict[str, File]  # by the word of the user's flags that names each

    def flags(self) -> list[str]:
        """The flags for the model and its training, without files, parents and hardware."""
        chosen = self.hyperparameters
        noam = chosen.schedule == "noam"
        options: dict[str, object] = {
            "task": "pivot_transfer",
            "arch": chosen.architecture,
            "criterion": "label_smoothed_cross_entropy",
            "label-smoothing": None if "--criterion" in chosen.flags else 0.1,
            "optimizer": chosen.optimizer,
            "weight-decay": 0.2 if chosen.optimizer == "muon" else None,
            "adam-betas": "(0.9, 0.998)" if noam else "(0.9, 0.98)",
            "lr": chosen.learning_rate,
            "lr-scheduler": "noam_plateau" if noam else "polynomial_decay",
            "warmup-updates": chosen.warmup_updates,
            "total-num-update": None if noam else chosen.max_updates,
            "max-update": chosen.max_updates,
            "max-tokens": chosen.batch_tokens,
            "max-tokens-valid": max(chosen.batch_tokens, 2 * _LONGEST_SENTENCE),
            "required-batch-size-multiple": 1,  # else fairseq leaves out the last batch
            "dropout": chosen.dropout,
            "seed": self.seed,
            # Validate and save by updates alone: an epoch may last a second or a day.
            "validate-interval-updates": chosen.validate_every,
            "validate-interval": 10**9,
            "save-interval": 10**9,
            "log-format": "json",
            "log-interval": 20,
        }
        words = [str(word) for word in _as_flags(options)]
        if not noam and {"--best-checkpoint-metric", "--criterion"}.isdisjoint(chosen.flags):
            # On little text the loss turns upwards long before translations stop improving.
            words += ["--best-checkpoint-metric", "accuracy", "--maximize-best-checkpoint-metric"]
        if chosen.continue_schedule and (self.encoder or self.decoder):
            words.append("--continue-schedule")
        return [*words, "--skip-invalid-size-inputs-valid-test", *chosen.flags]

    def settings(self, render: Callable[[File], str]) -> Any:
        """The words of the command, apart from those for the hardware."""
        inherited = {
            "encoder-checkpoint": self.encoder,
            "decoder-checkpoint": self.decoder,
            "pretrained": self.pretrained,
            "adapter-data": self.adapter_data,
        }
        words = [self.data, *(self.flag_files.get(word, word) for word in self.flags())]
        words += _as_flags(inherited)
        words += ["--freeze-encoder"] * self.freeze_encoder + ["--denoise"] * self.denoise
        words += ["--save-dir", ".", "--tensorboard-logdir", "tensorboard"]
        return [render(word) if isinstance(word, File) else word for word in words]

    def command(self, resources: Resources) -> list[str]:
        hardware = self._hardware_flags(resources.gpus)
        return ["fairseq_cli.train", *self.settings(str), "--user-dir", str(PLUGIN), *hardware]

    def prepare_folder(self, folder: Path, resources: Resources) -> str | None:
        note = None
        if any(folder.glob("checkpoint*.pt")) and _was_on_a_gpu(folder) != bool(resources.gpus):
            aside = folder.rename(f"{folder}.{time.strftime('%Y%m%d-%H%M%S')}")
            note = (
                f"{self.label} starts again: fairseq cannot resume across a CPU and a GPU. "
                f"Its checkpoints are now in {shown_path(aside)}."
            )
        folder.mkdir(parents=True, exist_ok=True)
        return note

    def leftovers(self, folder: Path) -> set[Path]:
        best = folder / BEST
        return set(folder.glob("checkpoint*")) - {best} if best.exists() else set()

    @property
    def updates(self) -> int:
        return self.hyperparameters.max_updates

    @property
    def most_gpus(self) -> int:
        """GPUs share each batch, so that their number does not change the training."""
        return max(self.hyperparameters.batch_tokens // _LONGEST_SENTENCE, 1)

    def _hardware_flags(self, gpus: int) -> list[str]:
        if not gpus:
            return ["--cpu"]
        precision = ["--fp16"] * _OTHER_PRECISIONS.isdisjoint(self.hyperparameters.flags)
        if gpus == 1:  # also where Slurm shows a job all the GPUs of its node
            return [*precision, "--distributed-world-size=1"]
        share = self.hyperparameters.batch_tokens // gpus
        port = 20000 + int(self.name[-4:], 16) % 10000
        options = {"max-tokens": share, "distributed-world-size": gpus, "distributed-port": port}
        return [*precision, *(f"--{name}={value}" for name, value in options.items())]


class CheckFlags(Step):
    """Have fairseq parse each stage's flags now, not hours later when that stage starts."""

    version = 1

    stages: dict[str, list[str]]

    def run(self) -> None:
        from fairseq import options

        import fairseq_pivot.tasks  # noqa: F401

        for name, flags in self.stages.items():
            parser = options.get_training_parser()
            parser.prog, parser.usage = f"the flags of {name}", argparse.SUPPRESS
            options.parse_args_and_arch(parser, ["data", *flags])


def _as_flags(options: dict[str, Any]) -> Iterator[Any]:
    for name, value in options.items():
        if value is not None:
            yield from (f"--{name}", value)


def _was_on_a_gpu(folder: Path) -> bool:
    return (folder / COMMAND).is_file() and b"--cpu" not in (folder / COMMAND).read_bytes().split()
