"""`--arch pivot_transfer_pretrained`: a fairseq model round one of transformers'.

It takes and gives the ids of the data's dictionaries, and maps them to the public model's by
piece. It also adds the prompt that names the languages, so the text holds none.
"""

import inspect
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.models import (
    FairseqEncoder,
    FairseqEncoderDecoderModel,
    FairseqIncrementalDecoder,
    register_model,
    register_model_architecture,
)
from torch import Tensor, nn

from fairseq_pivot.errors import PivotError
from fairseq_pivot.pretrained import network
from fairseq_pivot.pretrained.defaults import ARCH
from fairseq_pivot.pretrained.description import UNKNOWN, Description
from fairseq_pivot.pretrained.network import Module

PADDING = -1  # among the public model's ids, since T5 and Marian start from their own padding
EncoderOut = dict[str, Tensor]


class Ids(nn.Module):
    """Maps one side's sentences from a fairseq dictionary to the public model's ids."""

    rows: Tensor
    first: Tensor

    def __init__(self, dictionary: Dictionary, model: Description, first: Sequence[int]) -> None:
        """`first` are the ids that stand before each sentence.

        `dictionary` gains the model's other pieces, so that a search can write any of them.
        """
        super().__init__()
        text = {piece: model.ids[piece] for piece in model.text_pieces}
        for piece in text:
            dictionary.add_symbol(piece, n=0)
        rows = [text.get(symbol, model.ids[UNKNOWN]) for symbol in dictionary.symbols]
        rows[dictionary.eos()], rows[dictionary.pad()] = model.special("eos"), PADDING
        self.register_buffer("rows", torch.tensor(rows), persistent=False)
        self.register_buffer("first", torch.tensor(first, dtype=torch.long), persistent=False)

    def padded_right(self, tokens: Tensor) -> Tensor:
        """The ids of `tokens`, sentences x length. Marian's positions would count left padding."""
        ids = self.rows[tokens]
        return ids.gather(1, (ids == PADDING).byte().argsort(dim=1, stable=True))

    def after_first(self, ids: Tensor) -> Tensor:
        return torch.cat([self.first.expand(len(ids), -1), ids], dim=1)


class Encoder(FairseqEncoder):
    def __init__(self, stack: Module, dictionary: Dictionary, ids: Ids, positions: int) -> None:
        super().__init__(dictionary)
        self.stack, self.ids, self._positions = stack, ids, positions - len(ids.first)

    def inputs(self, src_tokens: Tensor) -> Tensor:
        return self.ids.after_first(self.ids.padded_right(src_tokens))

    def forward(self, src_tokens: Tensor, src_lengths: Tensor | None = None, **_: Any) -> Any:
        ids = self.inputs(src_tokens)
        mask = ids != PADDING
        output = self.stack(input_ids=ids.clamp_min(0), attention_mask=mask)
        return {"states": output.last_hidden_state, "mask": mask}

    def reorder_encoder_out(self, encoder_out: EncoderOut, new_order: Tensor) -> EncoderOut:
        return {name: tensor[new_order] for name, tensor in encoder_out.items()}

    def max_positions(self) -> int:
        return self._positions


class Decoder(FairseqIncrementalDecoder):
    output_bias: Tensor | None
    unwritable: Tensor

    def __init__(self, model: Module, dictionary: Dictionary, ids: Ids, of: Description) -> None:
        super().__init__(dictionary)
        _, self.stack = network.stacks(model)
        self.ids, self._positions = ids, of.max_positions - len(ids.first)
        self.output_projection, self.output_scale = model.lm_head, network.output_scale(model)
        bias = getattr(model, "final_logits_bias", None)
        self.register_buffer("output_bias", None if bias is None else bias[0])
        unwritable = (ids.rows == of.ids[UNKNOWN]) | (ids.rows == PADDING)
        unwritable[dictionary.unk()] = False
        self.register_buffer("unwritable", unwritable, persistent=False)
        renamed = "cache" in inspect.signature(self.stack.forward).parameters
        self._cache_name = "cache" if renamed else "past_key_values"

    def inputs(self, prev_output_tokens: Tensor) -> Tensor:
        """The model's own start, in place of the </s> that fairseq puts first."""
        return self.ids.after_first(self.ids.padded_right(prev_output_tokens)[:, 1:])

    def extract_features(
        self,
        prev_output_tokens: Tensor,
        encoder_out: EncoderOut,
        incremental_state: dict[str, Any] | None = None,
        **_: Any,
    ) -> tuple[Tensor, None]:
        ids = self.inputs(prev_output_tokens).clamp_min(0)
        cache = incremental_state.get("cache") if incremental_state else None
        output = self.stack(
            input_ids=ids if cache is None else ids[:, -1:],
            encoder_hidden_states=encoder_out["states"],
            encoder_attention_mask=encoder_out["mask"],
            use_cache=incremental_state is not None,
            **{self._cache_name: cache},
        )
        if incremental_state is not None:
            incremental_state["cache"] = output[self._cache_name]
        return output.last_hidden_state[:, -prev_output_tokens.size(1) :], None

    def logits(self, features: Tensor) -> Tensor:
        """Scores in the order of the public model's ids."""
        table = self.output_projection.weight
        return nn.functional.linear(features * self.output_scale, table, self.output_bias)

    def output_layer(self, features: Tensor, **_: Any) -> Tensor:
        """Scores in the order of the dictionary."""
        logits = self.logits(features)[..., self.ids.rows]
        return logits.masked_fill(self.unwritable, -torch.inf)

    def forward(self, prev_output_tokens: Tensor, encoder_out: EncoderOut, **options: Any) -> Any:
        features, _ = self.extract_features(prev_output_tokens, encoder_out, **options)
        return self.output_layer(features), None

    def reorder_incremental_state(self, incremental_state: dict[str, Any], order: Tensor) -> None:
        incremental_state["cache"].reorder_cache(order)

    def max_positions(self) -> int:
        return self._positions


@register_model("pivot_transfer_transformers")
class PretrainedModel(FairseqEncoderDecoderModel):
    """Its weights are unset until `adopt` or a checkpoint gives them."""

    def __init__(self, encoder: Encoder, decoder: Decoder, description: Description) -> None:
        super().__init__(encoder, decoder)
        self.description = description

    @staticmethod
    def add_args(parser: ArgumentParser) -> None:
        parser.add_argument("--dropout", type=float, help="in place of the model's own rates")

    @classmethod
    def build_model(cls, args: Namespace, task: Any) -> PretrainedModel:
        description: Description | None = getattr(task, "pretrained", None)
        if description is None:
            raise PivotError(f"--arch {ARCH} needs --task pivot_transfer.")
        model = network.empty_model(description, getattr(args, "dropout", None))
        prompt = description.prompt(task.cfg.source_lang, task.cfg.target_lang)
        before_source = [description.ids[piece] for piece in prompt.source]
        before_target = [description.ids[piece] for piece in prompt.target]
        source = Ids(task.src_dict, description, before_source)
        target = Ids(
            task.tgt_dict, description, [description.special("decoder_start"), *before_target]
        )
        encoder = Encoder(
            network.stacks(model)[0], task.src_dict, source, description.max_positions
        )
        return cls(encoder, Decoder(model, task.tgt_dict, target, description), description)

    def adopt(self, tensors: Mapping[str, Tensor]) -> None:
        """Take `tensors` as the weights, with no copy. Those that are one tensor stay tied."""
        nn.Module.load_state_dict(self, network.as_parameters(tensors), strict=True, assign=True)

    def forward(
        self, *inputs: Tensor, step: Callable[[PretrainedModel], Any] | None = None, **named: Any
    ) -> Any:
        """`step` stands in for the pass, where a distributed training's wrapper must see it."""
        return step(self) if step else super().forward(*inputs, **named)

    @property
    def overflows_in_fp16(self) -> bool:
        return self.description.config["model_type"] == "t5"

    def half(self) -> PretrainedModel:
        """What `fairseq-generate --fp16` calls."""
        return self.bfloat16() if self.overflows_in_fp16 else super().half()


@register_model_architecture("pivot_transfer_transformers", ARCH)
def mixed_precision(args: Namespace) -> None:
    """Turn fairseq's flags for half precision into mixed precision over fp32 weights.

    Rounded weights would lose the small updates of fine-tuning, and T5 overflows in fp16.
    """
    if hasattr(args, "mixed_precision"):
        return
    flags = ("fp16", "bf16", "amp", "memory_efficient_fp16", "memory_efficient_bf16")
    args.mixed_precision = any(getattr(args, flag, False) for flag in flags)
    if not find_spec("torch_xla"):
        args.tpu = False  # fairseq takes --bf16 to mean a TPU
    vars(args).update(dict.fromkeys(flags, False))
    # A GPU without bf16 computes in fp16, whose loss needs the scaling that --amp brings.
    args.amp = args.mixed_precision and not args.cpu and torch.cuda.is_available()
