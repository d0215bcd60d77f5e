"""A forward pass of fairseq's `transformer` that can be recorded: it never waits for the GPU."""

import torch
from torch import Tensor
from torch.nn import functional

from fairseq_pivot.training.layers import Module, Pass, embedded, rate_of

_HIDDEN = -1e4  # not minus infinity, which would give NaN in a sentence of nothing but padding


class PaddedPass(Pass[Tensor, Tensor]):
    """Each side is sentences x length. The target is padded on the right."""

    def __init__(self, source: Tensor, target: Tensor, pad: int, dtype: torch.dtype) -> None:
        super().__init__(source, target)
        self._pad = pad
        self._source_bias = (source == pad).to(dtype)[:, None, None] * _HIDDEN

    def embed(self, side: Module, batch: Tensor) -> Tensor:
        real = batch != self._pad
        rows = embedded(side, batch, real.cumsum(1) * real + self._pad)
        return functional.dropout(rows, rate_of(side.dropout_module))

    def attend_to_self(self, module: Module, rows: Tensor, batch: Tensor, causal: bool) -> Tensor:
        parts = _heads(rows, module, module.q_proj, module.k_proj, module.v_proj)
        return _attend(module, parts, None if causal else self._source_bias)

    def attend_to_source(self, module: Module, rows: Tensor, memory: Tensor) -> Tensor:
        queries = _heads(rows, module, module.q_proj)
        keys_and_values = _heads(memory, module, module.k_proj, module.v_proj)
        return _attend(module, queries + keys_and_values, self._source_bias)

    def feed_forward(self, layer: Module, rows: Tensor) -> Tensor:
        hidden = layer.activation_fn(layer.fc1(rows))
        return layer.fc2(functional.dropout(hidden, rate_of(layer.activation_dropout_module)))

    def add(self, stream: Tensor, branch: Tensor, rate: float) -> Tensor:
        return stream + functional.dropout(branch, rate)


def _heads(rows: Tensor, module: Module, *linears: Module) -> list[Tensor]:
    """The output of each linear layer, from one product: sentences x heads x length x size."""
    if len(linears) == 1:
        parts = [linears[0](rows)]
    else:
        weight = torch.cat([linear.weight for linear in linears])
        bias = torch.cat([linear.bias for linear in linears])
        parts = list(functional.linear(rows, weight, bias).chunk(len(linears), -1))
    return [part.unflatten(-1, (module.num_heads, -1)).transpose(1, 2) for part in parts]


def _attend(module: Module, parts: list[Tensor], bias: Tensor | None) -> Tensor:
    """With no `bias`, each position sees those up to itself."""
    query, key, value = parts
    attended = functional.scaled_dot_product_attention(
        query, key, value, bias, rate_of(module.dropout_module), is_causal=bias is None
    )
    return module.out_proj(attended.transpose(1, 2).flatten(2))
