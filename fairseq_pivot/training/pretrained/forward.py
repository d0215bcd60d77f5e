"""The tuned step's forward pass over the parameters of transformers' models, on packed rows."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from fairseq_pivot.pretrained.network import Module
from fairseq_pivot.training.tuned.blocks import (
    Attention,
    Branch,
    Dropout,
    ReluDropout,
    Residual,
    dropout,
    last_product,
    project,
)
from fairseq_pivot.training.tuned.packing import Packed


@dataclass
class PackedPass:
    """The pass for one batch. A stack in training mode applies its dropout."""

    source: Packed
    target: Packed
    dtype: torch.dtype

    def features(self, encoder: Module, decoder: Module) -> Tensor:
        """The decoder's output: target rows x width, in fp32."""
        stack = self._t5 if encoder.config.model_type == "t5" else self._marian_or_m2m100
        memory = stack(encoder, self.source, None).to(self.dtype)
        return stack(decoder, self.target, memory)

    def _t5(self, stack: Module, batch: Packed, memory: Tensor | None) -> Tensor:
        config, source = stack.config, self.source
        rate = config.dropout_rate * stack.training
        settings = config.num_heads, rate, 1.0  # T5 does not scale its attention scores
        positions = stack.block[0].layer[0].SelfAttention.compute_bias(batch.length, batch.length)
        bias = positions.detach() + (batch.padding_bias if memory is None else batch.future_bias)

        def enter(sublayer: Module) -> Tensor:
            return sublayer.layer_norm(stream).to(self.dtype)

        def leave(rows: Tensor, linear: Module) -> Tensor:
            return Residual.apply(stream, *last_product(rows, linear, rate), rate)

        stream = dropout(stack.embed_tokens(batch.tokens.clamp_min(0)), rate)
        for sublayers in (block.layer for block in stack.block):
            module = sublayers[0].SelfAttention
            own = project(enter(sublayers[0]), module.q, module.k, module.v)
            stream = leave(Attention.apply(own, None, batch, batch, bias, *settings), module.o)
            if memory is not None:
                module = sublayers[1].EncDecAttention
                own = project(enter(sublayers[1]), module.q)
                other = project(memory, module.k, module.v)
                rows = Attention.apply(own, other, batch, source, source.padding_bias, *settings)
                stream = leave(rows, module.o)
            module, rows = sublayers[-1].DenseReluDense, enter(sublayers[-1])
            first = project(rows, module.wi_0 if config.is_gated_act else module.wi)
            hidden = _activate(first, module.act, config.dense_act_fn, rate)
            if config.is_gated_act:
                hidden = hidden * project(rows, module.wi_1)
            stream = leave(hidden, module.wo)
        return dropout(stack.final_layer_norm(stream), rate)

    def _marian_or_m2m100(self, stack: Module, batch: Packed, memory: Tensor | None) -> Tensor:
        config, source, norm_first = stack.config, self.source, hasattr(stack, "layer_norm")
        rates = config.dropout, config.attention_dropout, config.activation_dropout
        rate, attention_rate, hidden_rate = rates if stack.training else (0, 0, 0)
        bias = batch.padding_bias if memory is None else batch.future_bias

        def enter(norm: Module) -> Tensor:
            return (norm(stream) if norm_first else stream).to(self.dtype)

        def leave(norm: Module, branch: Branch) -> Tensor:
            total = Residual.apply(stream, *branch, rate)
            return total if norm_first else norm(total)

        def attend(module: Module, own: Tensor, other: Tensor | None) -> Branch:
            keys = (batch, bias) if other is None else (source, source.padding_bias)
            rows = Attention.apply(own, other, batch, *keys, module.num_heads, attention_rate)
            return last_product(rows, module.out_proj, attention_rate)

        stream = dropout(_embed_with_positions(stack, batch), rate)
        for layer in stack.layers:
            norm, module = layer.self_attn_layer_norm, layer.self_attn
            own = project(enter(norm), module.q_proj, module.k_proj, module.v_proj)
            stream = leave(norm, attend(module, own, None))
            if memory is not None:
                norm, module = layer.encoder_attn_layer_norm, layer.encoder_attn
                other = project(memory, module.k_proj, module.v_proj)
                stream = leave(norm, attend(module, project(enter(norm), module.q_proj), other))
            first = project(enter(layer.final_layer_norm), layer.fc1)
            hidden = _activate(first, layer.activation_fn, config.activation_function, hidden_rate)
            stream = leave(layer.final_layer_norm, last_product(hidden, layer.fc2, hidden_rate))
        return stack.layer_norm(stream) if norm_first else stream


def _embed_with_positions(stack: Module, batch: Packed) -> Tensor:
    rows, positions = stack.embed_tokens(batch.tokens.clamp_min(0)), stack.embed_positions
    place = batch.positions.clamp_min(0)
    if stack.config.model_type == "marian":
        return rows * stack.embed_scale + positions.weight[place]
    return rows + positions.weights[place + positions.offset]  # its table applies the scale


def _activate(rows: Tensor, activation: Module, name: str, rate: float) -> Tensor:
    """The activation, and dropout without its scale."""
    if name == "relu":
        return ReluDropout.apply(rows, rate)
    # transformers spells this one out in seven passes over the rows.
    rows = functional.gelu(rows, approximate="tanh") if name == "gelu_new" else activation(rows)
    return Dropout.apply(rows, rate) if rate else rows
