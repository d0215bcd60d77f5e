"""Which trainings the tuned step computes as fairseq would."""

import logging
from collections.abc import Mapping

from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.models.transformer import TransformerModel
from fairseq.trainer import Trainer

logger = logging.getLogger(__name__)

# Any of these, when set, changes the computation in a way that only the stock step knows.
_STOCK_ONLY = (
    *("no_tuned_step", "amp", "tpu", "use_bmuf", "base_layers", "checkpoint_activations"),
    *("adaptive_input", "adaptive_softmax_cutoff", "cross_self_attention", "no_cross_attention"),
    *("encoder_layerdrop", "decoder_layerdrop"),
    *("encoder_xformers_att_config", "decoder_xformers_att_config"),
    *("quant_noise_pq", "quant_noise_scalar", "quantization_config_path"),
    *("ignore_prefix_size", "left_pad_target", "num_batch_buckets"),
)


def is_covered(trainer: Trainer, obstacles: Mapping[str, bool]) -> bool:
    """Whether nothing calls for the stock step, the caller's `obstacles` included."""
    args, model = trainer.cfg.model, trainer.get_model()
    reasons = [name for name, holds in obstacles.items() if holds]
    reasons += ["--" + name.replace("_", "-") for name in _STOCK_ONLY if getattr(args, name, None)]
    if type(trainer.get_criterion()) is not LabelSmoothedCrossEntropyCriterion:
        reasons.append(f"--criterion {args.criterion}")
    if type(model) is not TransformerModel:
        reasons.append(f"--arch {args.arch}")
    elif model.decoder.project_in_dim or model.decoder.project_out_dim:
        reasons.append("--decoder-input-dim or --decoder-output-dim")
    if args.zero_sharding != "none":
        reasons.append("--zero-sharding")
    if reasons:
        logger.info("training with fairseq's stock step, because of %s", ", ".join(reasons))
    return not reasons
