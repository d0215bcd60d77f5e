"""Four sizes of fairseq's pre-norm `transformer`, and its `lstm`. Decoders are tied."""

from argparse import Namespace
from importlib.util import find_spec

from fairseq.models import register_model_architecture

from fairseq_pivot.models.families import LSTM, TRANSFORMER, Family
from fairseq_pivot.models.sizes import SIZES


def _apply(family: Family, args: Namespace, defaults: dict[str, float]) -> None:
    family.note_given_shape(args)
    if getattr(args, "bf16", False) and not find_spec("torch_xla"):
        args.tpu = False  # fairseq takes --bf16 to mean a TPU; only an architecture can undo that
    for name, value in defaults.items():
        setattr(args, name, getattr(args, name, value))
    family.complete(args)


def _transformer(args: Namespace, name: str, **dropouts: float) -> None:
    layers, width, feed_forward, heads = SIZES[name]
    defaults: dict[str, float] = {
        "encoder_embed_dim": width,
        "encoder_ffn_embed_dim": feed_forward,
        "share_decoder_input_output_embed": True,
        **dropouts,
    }
    for side in ("encoder", "decoder"):
        defaults[f"{side}_layers"] = layers
        defaults[f"{side}_attention_heads"] = heads
        defaults[f"{side}_normalize_before"] = True
    _apply(TRANSFORMER, args, defaults)


def _opennmt_dropouts(args: Namespace, default: float) -> dict[str, float]:
    """In OpenNMT, which the thesis used, `dropout` also follows the activation."""
    dropout = getattr(args, "dropout", default)
    return {"dropout": dropout, "activation_dropout": dropout, "attention_dropout": 0.1}


@register_model_architecture("transformer", "pivot_transfer")
def low_resource(args: Namespace) -> None:
    """The model of Tauscher (2024)."""
    dropouts = _opennmt_dropouts(args, 0.3)
    _transformer(args, "pivot_transfer", **dropouts)


@register_model_architecture("transformer", "pivot_transfer_compact")
def compact(args: Namespace) -> None:
    """For CPUs and small corpora. It is as large as the tiny model, but wider and shallower."""
    _transformer(args, "pivot_transfer_compact", dropout=0.1)


@register_model_architecture("transformer", "pivot_transfer_tiny")
def tiny(args: Namespace) -> None:
    """The thesis's depth at half its width."""
    _transformer(args, "pivot_transfer_tiny", dropout=0.15)


@register_model_architecture("transformer", "pivot_transfer_base")
def base(args: Namespace) -> None:
    """Transformer base (Vaswani et al. 2017), with the thesis's placing of norms and dropout."""
    dropouts = _opennmt_dropouts(args, 0.1)
    _transformer(args, "pivot_transfer_base", **dropouts)


@register_model_architecture("lstm", "pivot_transfer_lstm")
def recurrent(args: Namespace) -> None:
    """An encoder that reads both ways, or only backwards with `--reverse-source`."""
    both_ways = not getattr(args, "reverse_source", False)
    width = getattr(args, "decoder_embed_dim", getattr(args, "encoder_embed_dim", 128))
    layers = getattr(args, "encoder_layers", getattr(args, "decoder_layers", 1))
    defaults = {
        **dict.fromkeys(("encoder_embed_dim", "decoder_embed_dim", "decoder_out_embed_dim"), width),
        **dict.fromkeys(("encoder_layers", "decoder_layers"), layers),
        "encoder_bidirectional": both_ways,
        "encoder_hidden_size": width if both_ways else 2 * width,
        "decoder_hidden_size": 2 * width,
        "dropout": 0.2,
    }
    _apply(LSTM, args, defaults)
    args.share_decoder_input_output_embed |= args.decoder_out_embed_dim == args.decoder_embed_dim
