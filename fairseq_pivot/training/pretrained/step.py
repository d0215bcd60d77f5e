"""A public model's forward pass and loss, which fairseq sees as a criterion.

The loss is over the model's own vocabulary, whatever the data's dictionary holds.
"""

import logging
from dataclasses import dataclass

import torch
from fairseq.criterions.label_smoothed_cross_entropy import (
    LabelSmoothedCrossEntropyCriterion,
    label_smoothed_nll_loss,
)
from fairseq.trainer import Trainer
from torch import Tensor
from torch.nn.functional import pad

from fairseq_pivot.errors import PivotError
from fairseq_pivot.models.pretrained import PADDING, PretrainedModel
from fairseq_pivot.training.batching import Sample, StepResult, step_result
from fairseq_pivot.training.pretrained.forward import PackedPass
from fairseq_pivot.training.tuned.loss import OutputLoss
from fairseq_pivot.training.tuned.packing import Packed
from fairseq_pivot.training.tuned.step import set_up_cpu

logger = logging.getLogger(__name__)

Scores = tuple[Tensor, Tensor, Tensor]  # the loss, the negative log-likelihood, the right guesses


@dataclass
class PretrainedStep:
    """Runs the tuned step's packed pass, or transformers' own. Products are in `dtype`."""

    criterion: LabelSmoothedCrossEntropyCriterion
    dtype: torch.dtype = torch.float32
    packed: bool = False

    def __post_init__(self) -> None:
        if type(self.criterion) is not LabelSmoothedCrossEntropyCriterion:
            raise PivotError(
                "A public model needs --criterion cross_entropy or label_smoothed_cross_entropy."
            )

    @classmethod
    def for_trainer(cls, trainer: Trainer) -> PretrainedStep:
        args, criterion = trainer.cfg.model, trainer.get_criterion()
        if not (trainer.cuda or trainer.tpu or args.no_tuned_step):
            return cls(criterion, set_up_cpu(trainer), packed=True)
        dtype = torch.float32
        if args.mixed_precision:
            if not trainer.cuda or torch.cuda.is_bf16_supported(including_emulation=False):
                dtype = torch.bfloat16
            elif not trainer.get_model().overflows_in_fp16:
                dtype = torch.float16
        logger.info("training with transformers' own forward pass in %s", dtype)
        return cls(criterion, dtype)

    def __call__(self, model: PretrainedModel, sample: Sample) -> StepResult:
        """Compute a batch's loss. Validation is in fp32, as in `fairseq-validate`."""
        dtype = self.dtype if model.training else torch.float32
        scores = self._packed_scores if self.packed else self._stock_scores
        found = model(step=lambda unwrapped: scores(unwrapped, sample, dtype))
        return step_result(self.criterion, sample, *found)

    def _stock_scores(self, model: PretrainedModel, sample: Sample, dtype: torch.dtype) -> Scores:
        inputs, target = sample["net_input"], model.decoder.ids.padded_right(sample["target"])
        real = target != PADDING
        with torch.autocast(target.device.type, dtype, enabled=dtype != torch.float32):
            memory = model.encoder(inputs["src_tokens"])
            features, _ = model.decoder.extract_features(inputs["prev_output_tokens"], memory)
            log_p = model.decoder.logits(features[real]).float().log_softmax(-1)
        loss, nll = label_smoothed_nll_loss(log_p, target[real], self.criterion.eps)
        return loss, nll, (log_p.argmax(-1) == target[real]).sum()

    def _packed_scores(self, model: PretrainedModel, sample: Sample, dtype: torch.dtype) -> Scores:
        inputs, decoder = sample["net_input"], model.decoder
        source = Packed(model.encoder.inputs(inputs["src_tokens"]), PADDING)
        given = Packed(decoder.inputs(inputs["prev_output_tokens"]), PADDING)
        features = PackedPass(source, given, dtype).features(model.encoder.stack, decoder.stack)
        target = Packed(decoder.ids.padded_right(sample["target"]), PADDING)
        if forced := len(decoder.ids.first) - 1:  # the language's tag is given, and not scored
            (scored,) = torch.where(given.positions >= forced)
            features = features[pad(scored, (0, target.rows - target.count), value=given.count)]
        return OutputLoss.apply(
            features * decoder.output_scale,
            decoder.output_projection.weight,
            target.tokens.clamp_min(0),
            target.count,
            self.criterion.eps,
            dtype,
            torch.is_grad_enabled(),
            decoder.output_bias,
        )
