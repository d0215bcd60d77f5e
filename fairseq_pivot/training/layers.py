"""The order of the sublayers in fairseq's `transformer`, for the passes that replace its own."""

from abc import ABC, abstractmethod
from typing import Any

from torch import Tensor, nn

Module = Any  # fairseq's modules have no type information


class Pass[Batch, Branch](ABC):
    """The forward pass for one batch. Modules in training mode apply their dropout.

    A `Batch` is one side's tokens, as the pass lays them out. A `Branch` is a sublayer's output.
    """

    def __init__(self, source: Batch, target: Batch) -> None:
        self.source, self.target = source, target

    def features(self, model: Module) -> Tensor:
        """The decoder's output."""
        memory = self.for_products(self._stack(model.encoder, self.source, None))
        return self._stack(model.decoder, self.target, memory)

    def _stack(self, side: Module, batch: Batch, memory: Tensor | None) -> Tensor:
        stream = self.embed(side, batch)
        for layer in side.layers:
            rows = self._enter(layer, layer.self_attn_layer_norm, stream)
            branch = self.attend_to_self(layer.self_attn, rows, batch, memory is not None)
            stream = self._leave(layer, layer.self_attn_layer_norm, stream, branch)
            if memory is not None:
                rows = self._enter(layer, layer.encoder_attn_layer_norm, stream)
                branch = self.attend_to_source(layer.encoder_attn, rows, memory)
                stream = self._leave(layer, layer.encoder_attn_layer_norm, stream, branch)
            branch = self.feed_forward(layer, self._enter(layer, layer.final_layer_norm, stream))
            stream = self._leave(layer, layer.final_layer_norm, stream, branch)
        return side.layer_norm(stream) if side.layer_norm else stream

    def _enter(self, layer: Module, norm: Module, stream: Tensor) -> Tensor:
        return self.for_products(norm(stream) if layer.normalize_before else stream)

    def _leave(self, layer: Module, norm: Module, stream: Tensor, branch: Branch) -> Tensor:
        stream = self.add(stream, branch, rate_of(layer.dropout_module))
        return stream if layer.normalize_before else norm(stream)

    def for_products(self, rows: Tensor) -> Tensor:
        """`rows` in the precision of the matrix products."""
        return rows

    @abstractmethod
    def embed(self, side: Module, batch: Batch) -> Tensor: ...

    @abstractmethod
    def attend_to_self(
        self, module: Module, rows: Tensor, batch: Batch, causal: bool
    ) -> Branch: ...

    @abstractmethod
    def attend_to_source(self, module: Module, rows: Tensor, memory: Tensor) -> Branch: ...

    @abstractmethod
    def feed_forward(self, layer: Module, rows: Tensor) -> Branch: ...

    @abstractmethod
    def add(self, stream: Tensor, branch: Branch, rate: float) -> Tensor:
        """The residual connection, with dropout at `rate` on the branch."""


def rate_of(dropout: Module) -> float:
    return dropout.p if dropout.training else 0.0


def embedded(side: Module, tokens: Tensor, positions: Tensor, sparse: bool = False) -> Tensor:
    """The input of a side's first layer, before its dropout."""
    table = side.embed_tokens
    rows = nn.functional.embedding(tokens, table.weight, table.padding_idx, sparse=sparse)
    rows = rows * side.embed_scale
    if places := side.embed_positions:
        known = places.weight if isinstance(places, nn.Embedding) else places.weights
        rows = rows + nn.functional.embedding(positions, known, table.padding_idx)
    return side.layernorm_embedding(rows) if side.layernorm_embedding else rows
