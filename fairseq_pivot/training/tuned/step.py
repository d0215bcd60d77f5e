"""The tuned step as fairseq sees it: a criterion, used where it covers the run's options."""

import logging

import torch
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.models.transformer import TransformerModel
from fairseq.trainer import Trainer

from fairseq_pivot.installation import check_private_parts
from fairseq_pivot.training.batching import Sample, StepResult, step_result
from fairseq_pivot.training.coverage import is_covered
from fairseq_pivot.training.tuned.forward import Forward
from fairseq_pivot.training.tuned.hardware import has_bf16, keep_freed_memory
from fairseq_pivot.training.tuned.kernels import USES_ONEDNN
from fairseq_pivot.training.tuned.loss import OutputLoss
from fairseq_pivot.training.tuned.packing import Packed

logger = logging.getLogger(__name__)


class TunedStep:
    """Stands in for the model's forward pass and `label_smoothed_cross_entropy`."""

    def __init__(self, criterion: LabelSmoothedCrossEntropyCriterion, dtype: torch.dtype) -> None:
        self.criterion = criterion
        self.dtype = dtype

    @classmethod
    def for_trainer(cls, trainer: Trainer) -> TunedStep | None:
        """The tuned step, or None where the run needs the stock one. The log says which."""
        args = trainer.cfg.model
        # The other backends exchange gradients only after the stock forward pass.
        exchanges = args.ddp_backend in ("legacy_ddp", "no_c10d")
        obstacles = {
            "a GPU": trainer.cuda,
            "--fp16": args.fp16,
            "--bf16": args.bf16,
            f"--ddp-backend {args.ddp_backend}": trainer.use_distributed_wrapper and not exchanges,
        }
        if not is_covered(trainer, obstacles):
            return None
        return cls(trainer.get_criterion(), set_up_cpu(trainer))

    def __call__(self, model: TransformerModel, sample: Sample) -> StepResult:
        """Compute a batch's loss. Validation is in fp32, to give `fairseq-validate`'s scores."""
        pad, inputs = self.criterion.padding_idx, sample["net_input"]
        dtype = self.dtype if model.training else torch.float32
        source, target = (
            Packed(inputs["src_tokens"], pad),
            Packed(inputs["prev_output_tokens"], pad),
        )
        features = Forward(source, target, dtype).features(model)
        loss, nll, correct = OutputLoss.apply(
            features,
            model.decoder.output_projection.weight,
            target.pack(sample["target"], pad),
            target.count,
            self.criterion.eps,
            dtype,
            torch.is_grad_enabled(),
        )
        return step_result(self.criterion, sample, loss, nll, correct)


def set_up_cpu(trainer: Trainer) -> torch.dtype:
    """Prepare the process for the tuned step. Return the precision of its products."""
    check_private_parts("tuned step")
    if USES_ONEDNN:
        check_private_parts("onednn")
    precision = trainer.cfg.model.cpu_precision
    if precision == "auto":
        precision = "bf16" if has_bf16() else "fp32"
    logger.info("training with the tuned step in %s", precision)
    keep_freed_memory()
    loading = trainer.cfg.dataset
    if loading.num_workers == 1:  # fairseq's default
        logger.info("loading batches in this process: a worker would stall the step's threads")
        loading.num_workers = loading.data_buffer_size = 0
    return torch.bfloat16 if precision == "bf16" else torch.float32
