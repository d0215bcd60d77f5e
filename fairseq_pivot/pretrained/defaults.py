"""The flags with which `fairseq-train` adapts a public model well."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairseq_pivot.pretrained.hub import Located

ARCH = "pivot_transfer_pretrained"
BATCH_TOKENS = 800  # on a CPU, where many small updates are worth more than a few large ones


def adaptation_flags(parent: "Located", updates: int) -> list[str]:
    """Flags that fine-tune the public model `parent` for this many updates.

    The data, the task, the batch size, validation and saving are left to the caller.
    """
    rate = 1e-3 if parent.description.config["model_type"] == "t5" else 5e-5
    flags = [
        *("--arch", ARCH, "--pretrained", parent.folder, "--dropout", 0),
        *("--criterion", "label_smoothed_cross_entropy", "--label-smoothing", 0),
        *("--optimizer", "adam", "--adam-betas", "(0.9, 0.98)", "--clip-norm", 1, "--lr", rate),
        *("--lr-scheduler", "polynomial_decay", "--warmup-updates", updates // 20),
        *("--total-num-update", updates, "--max-update", updates),
    ]
    return list(map(str, flags))
