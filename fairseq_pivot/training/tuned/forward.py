"""One forward pass over the parameters of fairseq's `transformer`, on packed rows."""

import torch
from torch import Tensor
from torch.nn import functional

from fairseq_pivot.training.layers import Module, Pass, embedded, rate_of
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


class Forward(Pass[Packed, Branch]):
    """Products are in `dtype`. The stream, and so the decoder's output, stays in fp32."""

    def __init__(self, source: Packed, target: Packed, dtype: torch.dtype) -> None:
        super().__init__(source, target)
        self.dtype = dtype

    def for_products(self, rows: Tensor) -> Tensor:
        return rows.to(self.dtype)

    def embed(self, side: Module, batch: Packed) -> Tensor:
        # A tied table gets a dense gradient from the output layer; a sparse one adds to it.
        tied = getattr(side, "share_input_output_embed", False)
        rows = embedded(side, batch.tokens, batch.positions, sparse=tied)
        return dropout(rows, rate_of(side.dropout_module))

    def attend_to_self(self, module: Module, rows: Tensor, batch: Packed, causal: bool) -> Branch:
        own = project(rows, module.q_proj, module.k_proj, module.v_proj)
        bias = batch.future_bias if causal else batch.padding_bias
        return _attend(module, own, None, batch, batch, bias)

    def attend_to_source(self, module: Module, rows: Tensor, memory: Tensor) -> Branch:
        own, other = project(rows, module.q_proj), project(memory, module.k_proj, module.v_proj)
        return _attend(module, own, other, self.target, self.source, self.source.padding_bias)

    def feed_forward(self, layer: Module, rows: Tensor) -> Branch:
        hidden, rate = project(rows, layer.fc1), rate_of(layer.activation_dropout_module)
        if layer.activation_fn is functional.relu:
            hidden = ReluDropout.apply(hidden, rate)
        else:
            hidden = Dropout.apply(layer.activation_fn(hidden), rate)
        return last_product(hidden, layer.fc2, rate)

    def add(self, stream: Tensor, branch: Branch, rate: float) -> Tensor:
        return Residual.apply(stream, *branch, rate)


def _attend(
    module: Module, own: Tensor, other: Tensor | None, queries: Packed, keys: Packed, bias: Tensor
) -> Branch:
    rate = rate_of(module.dropout_module)
    attended = Attention.apply(own, other, queries, keys, bias, module.num_heads, rate)
    return last_product(attended, module.out_proj, rate)
