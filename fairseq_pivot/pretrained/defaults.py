"""The settings with which a public model is fine-tuned."""

from fairseq_pivot.pretrained.hub import Located

ARCH = "pivot_transfer_pretrained"
BATCH_TOKENS = 800  # on a CPU, where many small updates are worth more than a few large ones
FLAGS = ("--label-smoothing", "0", "--clip-norm", "1")


def learning_rate(model: Located) -> float:
    """Adam's peak rate. T5's weights are far larger than those of the other families."""
    return 1e-3 if model.description.config["model_type"] == "t5" else 5e-5
