"""The two stock models that the plugin trains, and the options that give each its shape."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fairseq.models import ARCH_MODEL_REGISTRY, BaseFairseqModel, lstm, transformer

from fairseq_pivot.errors import PivotError
from fairseq_pivot.pretrained.defaults import ARCH as PRETRAINED_ARCH


@dataclass(frozen=True)
class Family:
    name: str  # fairseq's
    model: type[BaseFairseqModel]
    complete: Callable[[Namespace], None]  # fills in the options that are left out
    shape: dict[str, set[str]]  # by side: what decides its tensors and what they compute
    describe: Callable[[Namespace], str]

    @property
    def options(self) -> list[str]:
        return sorted(self.shape["encoder"] | self.shape["decoder"])

    def note_given_shape(self, args: Namespace) -> None:
        """Record which shape options the user typed, before an architecture fills in the rest."""
        if not hasattr(args, "given_shape"):
            args.given_shape = [n for n in self.options if getattr(args, n, False) is not False]


def _both(*names: str, encoder: tuple[str, ...], decoder: tuple[str, ...]) -> dict[str, Any]:
    """`{}` in a name stands for the side."""
    own = {"encoder": encoder, "decoder": decoder}
    return {side: {name.format(side) for name in (*names, *own[side])} for side in own}


TRANSFORMER = Family(
    "transformer",
    transformer.TransformerModel,
    transformer.base_architecture,
    _both(
        *("{}_embed_dim", "{}_ffn_embed_dim", "{}_layers", "{}_attention_heads"),
        *("{}_normalize_before", "{}_learned_pos", "activation_fn", "layernorm_embedding"),
        *("no_scale_embedding", "no_token_positional_embeddings"),
        "encoder_embed_dim",  # the decoder's cross-attention is built for it
        encoder=(),
        decoder=(
            *("decoder_input_dim", "decoder_output_dim", "share_decoder_input_output_embed"),
            *("cross_self_attention", "no_cross_attention", "no_decoder_final_norm"),
        ),
    ),
    lambda args: (
        f"{args.encoder_layers}+{args.decoder_layers} layers, width {args.encoder_embed_dim}, "
        f"feed-forward {args.encoder_ffn_embed_dim}, {args.encoder_attention_heads} heads, "
        f"{args.activation_fn}, {'pre' if args.encoder_normalize_before else 'post'}-norm"
    ),
)

LSTM = Family(
    "lstm",
    lstm.LSTMModel,
    lstm.base_architecture,
    _both(
        *("{}_embed_dim", "{}_hidden_size", "{}_layers"),
        # The decoder starts from the encoder's last state.
        *("encoder_hidden_size", "encoder_layers", "encoder_bidirectional"),
        encoder=("reverse_source",),
        decoder=("decoder_out_embed_dim", "decoder_attention", "share_decoder_input_output_embed"),
    ),
    lambda args: (
        f"{args.encoder_layers}+{args.decoder_layers} LSTM layers, "
        f"states of {args.encoder_hidden_size} and {args.decoder_hidden_size}"
    ),
)


def family_of(arch: str | None) -> Family:
    """An architecture that is not registered here may be a transformer: its tensors will tell."""
    model = ARCH_MODEL_REGISTRY.get(arch, transformer.TransformerModelBase)
    if arch == "pivot_transfer_lstm" or issubclass(model, lstm.LSTMModel):
        return LSTM
    if issubclass(model, transformer.TransformerModelBase):
        return TRANSFORMER
    if arch == PRETRAINED_ARCH:
        raise PivotError(f"A fine-tuned public model can only be a parent under --arch {arch}.")
    raise PivotError(f"The task pivot_transfer works with transformers and LSTMs, not {arch}.")
