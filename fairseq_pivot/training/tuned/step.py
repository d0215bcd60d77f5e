"""The tuned step as fairseq sees it: a criterion, used where it covers the run's options."""

import logging

import torch
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.models.transformer import TransformerModel
from fairseq.optim import FairseqOptimizer
from fairseq.optim.adam import Adam, FairseqAdam
from fairseq.trainer import Trainer

from fairseq_pivot.installation import check_private_parts
from fairseq_pivot.training.batching import Sample, StepResult
from fairseq_pivot.training.tuned.adam import FusedUpdate
from fairseq_pivot.training.tuned.forward import Forward
from fairseq_pivot.training.tuned.hardware import has_bf16, keep_freed_memory
from fairseq_pivot.training.tuned.kernels import USES_ONEDNN
from fairseq_pivot.training.tuned.loss import OutputLoss
from fairseq_pivot.training.tuned.packing import Packed

logger = logging.getLogger(__name__)

# Any of these, when set, changes the computation in a way that only the stock step knows.
_STOCK_ONLY = (
    "no_tuned_step",
    "fp16",
    "bf16",
    "amp",
    "tpu",
    "use_bmuf",
    "adaptive_input",
    "adaptive_softmax_cutoff",
    "base_layers",
    "checkpoint_activations",
    "cross_self_attention",
    "no_cross_attention",
    "encoder_layerdrop",
    "decoder_layerdrop",
    "encoder_xformers_att_config",
    "decoder_xformers_att_config",
    "quant_noise_pq",
    "quant_noise_scalar",
    "quantization_config_path",
    "ignore_prefix_size",
    "left_pad_target",
    "num_batch_buckets",
)


class TunedStep:
    """Stands in for the model's forward pass and `label_smoothed_cross_entropy`."""

    def __init__(self, criterion: LabelSmoothedCrossEntropyCriterion, dtype: torch.dtype) -> None:
        self.criterion = criterion
        self.dtype = dtype

    @classmethod
    def for_trainer(cls, trainer: Trainer) -> "TunedStep | None":
        """The tuned step, or None where the run needs the stock one. The log says which."""
        if reasons := _uncovered(trainer):
            logger.info("training with fairseq's stock step, because of %s", ", ".join(reasons))
            return None
        return cls(trainer.get_criterion(), set_up_cpu(trainer))

    @staticmethod
    def speed_up(optimizer: FairseqOptimizer) -> None:
        if type(optimizer) is FairseqAdam and type(optimizer.optimizer) is Adam:
            FusedUpdate(optimizer)
        else:
            logger.info("updating with the stock %s", type(optimizer).__name__)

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


def step_result(
    criterion: LabelSmoothedCrossEntropyCriterion,
    sample: Sample,
    loss: torch.Tensor,
    nll: torch.Tensor,
    correct: torch.Tensor,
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


def _uncovered(trainer: Trainer) -> list[str]:
    args, model = trainer.cfg.model, trainer.get_model()
    reasons = ["--" + name.replace("_", "-") for name in _STOCK_ONLY if getattr(args, name, None)]
    if trainer.cuda:
        reasons.append("the GPU")
    if type(trainer.get_criterion()) is not LabelSmoothedCrossEntropyCriterion:
        reasons.append(f"--criterion {args.criterion}")
    if type(model) is not TransformerModel:
        reasons.append(f"--arch {args.arch}")
    elif model.decoder.project_in_dim or model.decoder.project_out_dim:
        reasons.append("--decoder-input-dim or --decoder-output-dim")
    # The other backends exchange gradients only after the stock forward pass.
    if trainer.use_distributed_wrapper and args.ddp_backend not in ("legacy_ddp", "no_c10d"):
        reasons.append(f"--ddp-backend {args.ddp_backend}")
    if args.zero_sharding != "none":
        reasons.append("--zero-sharding")
    return reasons
