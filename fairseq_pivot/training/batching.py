"""fairseq's batches, and what a step returns for one."""

from functools import partial
from typing import Any

import numpy as np
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.data import FairseqDataset
from torch import Tensor

Sample = dict[str, Any]
StepResult = tuple[Tensor, int, dict[str, Any]]  # the loss, the sample size and what to log


def step_result(
    criterion: LabelSmoothedCrossEntropyCriterion,
    sample: Sample,
    loss: Tensor,
    nll: Tensor,
    correct: Tensor,
) -> StepResult:
    """What `criterion` returns for a batch with this loss and number of right guesses."""
    sentences = len(sample["target"])
    sample_size = sentences if criterion.sentence_avg else sample["ntokens"]
    log = {
        "loss": loss.item(),
        "nll_loss": nll.item(),
        "ntokens": sample["ntokens"],
        "nsentences": sentences,
        "sample_size": sample_size,
        "n_correct": int(correct),
        "total": sample["ntokens"],
    }
    return loss, sample_size, log


def keep_last_batch(dataset: FairseqDataset) -> None:
    """Have `dataset` batch every sentence, so that a score or a translation covers them all.

    fairseq 0.12.3 drops the last batch, of the longest sentences, unless 8 divides its size.
    """
    dataset.batch_by_size = partial(_batch_all, dataset)  # unlike a closure, this can be pickled


def _batch_all(dataset: FairseqDataset, indices: np.ndarray, **limits: Any) -> list[np.ndarray]:
    batches = type(dataset).batch_by_size(dataset, indices, **limits)
    rest = indices[sum(map(len, batches)) :]
    return [*batches, rest] if len(rest) else batches
