"""One forward pass over the parameters of fairseq's `transformer`, on packed rows."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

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

Module = Any  # fairseq's modules have no type information


@dataclass
class Forward:
    """The pass for one batch. Modules in training mode apply their dropout."""

    source: Packed
    target: Packed
    dtype: torch.dtype

    def features(self, model: Module) -> Tensor:
        """The decoder's output: target rows x width, in fp32."""
        memory = self._stack(model.encoder, self.source, None).to(self.dtype)
        return self._stack(model.decoder, self.target, memory)

    def _stack(self, side: Module, batch: Packed, memory: Tensor | None) -> Tensor:
        stream = _embed(side, batch)
        bias = batch.padding_bias if memory is None else batch.future_bias
        for layer in side.layers:
            rows = self._enter(layer, layer.self_attn_layer_norm, stream)
            branch = self._attend(layer.self_attn, rows, None, batch, batch, bias)
            stream = _leave(layer, layer.self_attn_layer_norm, stream, branch)
            if memory is not None:
                rows = self._enter(layer, layer.encoder_attn_layer_norm, stream)
                keys = self.source
                branch = self._attend(
                    layer.encoder_attn, rows, memory, batch, keys, keys.padding_bias
                )
                stream = _leave(layer, layer.encoder_attn_layer_norm, stream, branch)
            branch = _feed_forward(layer, self._enter(layer, layer.final_layer_norm, stream))
            stream = _leave(layer, layer.final_layer_norm, stream, branch)
        return side.layer_norm(stream) if side.layer_norm else stream

    def _enter(self, layer: Module, norm: Module, stream: Tensor) -> Tensor:
        return (norm(stream) if layer.normalize_before else stream).to(self.dtype)

    @staticmethod
    def _attend(
        module: Module,
        rows: Tensor,
        memory: Tensor | None,
        queries: Packed,
        keys: Packed,
        bias: Tensor,
    ) -> Branch:
        if memory is None:
            own, other = project(rows, module.q_proj, module.k_proj, module.v_proj), None
        else:
            own, other = (
                project(rows, module.q_proj),
                project(memory, module.k_proj, module.v_proj),
            )
        rate = _rate(module.dropout_module)
        attended = Attention.apply(own, other, queries, keys, bias, module.num_heads, rate)
        return last_product(attended, module.out_proj, rate)


def _rate(module: Module) -> float:
    return module.p if module.training else 0.0


def _embed(side: Module, batch: Packed) -> Tensor:
    table = side.embed_tokens
    # A tied table gets a dense gradient from the output layer; a sparse one adds to it in place.
    tied = getattr(side, "share_input_output_embed", False)
    rows = functional.embedding(batch.tokens, table.weight, table.padding_idx, sparse=tied)
    rows = rows * side.embed_scale
    if positions := side.embed_positions:
        known = positions.weight if isinstance(positions, torch.nn.Embedding) else positions.weights
        rows = rows + functional.embedding(batch.positions, known, table.padding_idx)
    if side.layernorm_embedding:
        rows = side.layernorm_embedding(rows)
    return dropout(rows, _rate(side.dropout_module))


def _feed_forward(layer: Module, rows: Tensor) -> Branch:
    hidden, rate = project(rows, layer.fc1), _rate(layer.activation_dropout_module)
    if layer.activation_fn is functional.relu:
        hidden = ReluDropout.apply(hidden, rate)
    else:
        hidden = Dropout.apply(layer.activation_fn(hidden), rate)
    return last_product(hidden, layer.fc2, rate)


def _leave(layer: Module, norm: Module, stream: Tensor, branch: Branch) -> Tensor:
    stream = Residual.apply(stream, *branch, _rate(layer.dropout_module))
    return stream if layer.normalize_before else norm(stream)
