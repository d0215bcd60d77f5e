"""The forward and backward pass of a batch as one CUDA graph, in the precision of the model.

fairseq's own step leaves a GPU waiting while Python launches a thousand small kernels.
"""

import logging

import torch
from fairseq.criterions.label_smoothed_cross_entropy import (
    LabelSmoothedCrossEntropyCriterion,
    label_smoothed_nll_loss,
)
from fairseq.models.transformer import TransformerModel
from fairseq.optim import FairseqOptimizer
from fairseq.trainer import Trainer
from torch import Tensor

from fairseq_pivot.training.batching import Sample, StepResult, step_result
from fairseq_pivot.training.coverage import is_covered
from fairseq_pivot.training.graphed.forward import PaddedPass
from fairseq_pivot.training.graphed.replay import Replayed
from fairseq_pivot.training.updates import views_like

logger = logging.getLogger(__name__)

# Tokens of a batch times parameters, for each of the GPU's multiprocessors. A larger batch keeps
# the GPU busy anyway, and rounding up its shape would cost more than the launches do.
_MOST_WORK = 6e9


class GraphedStep:
    """Stands in for the model, `label_smoothed_cross_entropy` and the backward pass."""

    def __init__(
        self, model: TransformerModel, criterion: LabelSmoothedCrossEntropyCriterion
    ) -> None:
        self._model, self._criterion = model, criterion
        self._parameters = [p for p in model.parameters() if p.requires_grad]
        flat = torch.nn.utils.parameters_to_vector(self._parameters).detach()
        self._of_batch, self._of_update = torch.empty_like(flat), torch.empty_like(flat)
        self._gradients = views_like(self._parameters, self._of_update)
        self._loss_scale = torch.ones((), device=flat.device)
        self._run = Replayed(self._scores) if flat.is_cuda else self._scores

    @classmethod
    def for_trainer(cls, trainer: Trainer) -> GraphedStep | None:
        """The graphed step, or None where the run needs the stock one. The log says which."""
        model, tokens = trainer.get_model(), trainer.cfg.dataset.max_tokens or 0
        gpu = torch.cuda.get_device_properties(torch.cuda.current_device())
        work = tokens * sum(p.numel() for p in model.parameters())
        obstacles = {
            "several GPUs": trainer.data_parallel_world_size > 1,
            "batches that keep this GPU busy": work > _MOST_WORK * gpu.multi_processor_count,
            "no --max-tokens": not tokens,
        }
        if not is_covered(trainer, obstacles):
            return None
        logger.info("training with the tuned step, as CUDA graphs")
        return cls(model, trainer.get_criterion())

    def __call__(self, sample: Sample, optimizer: FairseqOptimizer, weight: float) -> StepResult:
        """Add the gradients of the batch's loss, times `weight`, to those of the parameters."""
        # This tells the optimizer of new gradients, and gives us the factor of --fp16 on the loss.
        probe = torch.ones((), requires_grad=True)
        optimizer.backward(probe * weight)
        self._loss_scale.fill_(float(probe.grad))  # type: ignore[arg-type]
        loss, nll, correct = self._run(self._padded(sample)).cpu()
        if self._parameters[0].grad is None:  # the update's first batch
            self._of_update.copy_(self._of_batch)
            for parameter, gradient in zip(self._parameters, self._gradients, strict=True):
                parameter.grad = gradient
        else:
            self._of_update += self._of_batch
        return step_result(self._criterion, sample, loss, nll, correct)

    def _padded(self, sample: Sample) -> Tensor:
        """The source, the decoder's input and the target, in one of a few shapes."""
        inputs = sample["net_input"]
        sides = inputs["src_tokens"], inputs["prev_output_tokens"], sample["target"]
        sentences = rounded_up(len(sides[0]), steps=8, multiple=1)
        length = rounded_up(max(side.size(1) for side in sides), steps=4, multiple=8)
        batch = sides[0].new_full((3, sentences, length), self._criterion.padding_idx)
        for place, side in zip(batch, sides, strict=True):
            place[: len(side), : side.size(1)] = side
        return batch

    def _scores(self, batch: Tensor) -> Tensor:
        """The loss, the negative log-likelihood and the right guesses. It keeps the gradients."""
        source, given, target = batch
        pad, model = self._criterion.padding_idx, self._model
        features = PaddedPass(source, given, pad, self._of_batch.dtype).features(model)
        log_p = model.decoder.output_projection(features).log_softmax(-1, dtype=torch.float32)
        loss, nll = label_smoothed_nll_loss(log_p, target, self._criterion.eps, ignore_index=pad)
        correct = ((log_p.argmax(-1) == target) & (target != pad)).sum()
        gradients = torch.autograd.grad(loss * self._loss_scale, self._parameters)
        torch.cat([gradient.flatten() for gradient in gradients], out=self._of_batch)
        return torch.stack([loss, nll, correct.float()]).detach()


def rounded_up(size: int, steps: int, multiple: int) -> int:
    """`size`, raised to a `multiple` and to one of `steps` sizes between two powers of two."""
    unit = max((1 << size.bit_length() - 1) // steps, multiple)
    return -(-size // unit) * unit
