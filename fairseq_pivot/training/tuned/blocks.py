"""The transformer's building blocks on packed rows, each with its gradient.

Parameters and their gradients are fp32. Products run in the precision of the rows.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

from fairseq_pivot.training.tuned.kernels import bits, drop_, mask_, product, weight_gradient
from fairseq_pivot.training.tuned.packing import Packed

Branch = tuple[Tensor, float]  # a sublayer's output is these rows times this scale


class Linear(Function):
    """Several linear layers on the same rows as one product, in the precision of the rows."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, bias: Tensor | None, *weights: Tensor) -> Tensor:
        ctx.sizes = [len(weight) for weight in weights]
        if len(weights) == 1:
            joined = weights[0].to(rows.dtype)
        else:
            joined = rows.new_empty(sum(ctx.sizes), rows.size(1))
            for part, weight in zip(joined.split(ctx.sizes), weights, strict=True):
                part.copy_(weight)
        ctx.save_for_backward(rows, joined)
        return product(rows, joined, None if bias is None else bias.to(rows.dtype))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        rows, joined = ctx.saved_tensors
        of_rows = product(gradient, joined.t()) if ctx.needs_input_grad[0] else None
        of_bias = gradient.sum(0).float() if ctx.needs_input_grad[1] else None
        if not ctx.needs_input_grad[2]:
            return of_rows, of_bias, *[None] * len(ctx.sizes)
        return of_rows, of_bias, *weight_gradient(gradient, rows).split(ctx.sizes)


class ReluDropout(Function):
    """ReLU and unscaled dropout, in place. What is left above zero is the gradient's mask."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, rate: float) -> Tensor:
        bits(rows).clamp_min_(0)
        drop_(rows, rate)
        ctx.mark_dirty(rows)
        ctx.save_for_backward(rows)
        return rows

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        # In place: the one layer that reads these rows made this gradient for us alone.
        (rows,) = ctx.saved_tensors
        torch.ops.aten.threshold_backward(bits(gradient), bits(rows), 0, grad_input=bits(gradient))
        return gradient, None


class Dropout(Function):
    """Unscaled dropout."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, rate: float) -> Tensor:
        rows = rows.clone()
        ctx.mask = drop_(rows, rate)
        return rows

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return mask_(gradient.clone(), ctx.mask), None


class Residual(Function):
    """stream + dropout(scale * branch). The stream stays in fp32."""

    @staticmethod
    def forward(ctx: Any, stream: Tensor, branch: Tensor, scale: float, rate: float) -> Tensor:
        ctx.dtype, ctx.scale = branch.dtype, scale / (1 - rate)
        total = branch.to(stream.dtype, copy=True)
        ctx.mask = drop_(total, rate)
        return torch.add(stream, total, alpha=ctx.scale, out=total)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        return gradient, mask_(gradient * ctx.scale, ctx.mask).to(ctx.dtype), None, None


class Attention(Function):
    """Multi-head attention between projected rows, with unscaled dropout on the weights.

    `own` holds each row's query, and in self-attention also its key and value. In cross-attention
    `other` holds the keys and values. The scores get the usual `scale` unless one is given.
    """

    @staticmethod
    def forward(
        ctx: Any,
        own: Tensor,
        other: Tensor | None,
        queries: Packed,
        keys: Packed,
        bias: Tensor,
        heads: int,
        rate: float,
        scale: float | None = None,
    ) -> Tensor:
        if other is None:
            query, key, value = queries.to_grid(own, 3, heads)
        else:
            (query,), (key, value) = queries.to_grid(own, 1, heads), keys.to_grid(other, 2, heads)
        scale = scale or query.size(-1) ** -0.5
        scores = torch.bmm(query, key.mT).float().unflatten(0, (-1, heads))
        weights = torch.add(bias, scores, alpha=scale, out=scores).flatten(0, 1).softmax(-1)
        kept = weights.to(own.dtype, copy=rate > 0)
        ctx.mask = drop_(kept, rate)
        ctx.save_for_backward(query, key, value, weights, kept)
        ctx.layout = queries, keys, heads, scale, other is None
        return queries.to_rows(torch.bmm(kept, value)[None], heads)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        query, key, value, weights, kept = ctx.saved_tensors
        queries, keys, heads, scale, is_self = ctx.layout
        (gradient,) = queries.to_grid(gradient, 1, heads)
        of_weights = mask_(torch.bmm(gradient, value.mT), ctx.mask).float()
        of_scores = torch._softmax_backward_data(of_weights, weights, -1, weights.dtype)
        of_scores = of_scores.mul_(scale).to(query.dtype)

        of_own = query.new_empty(3 if is_self else 1, *query.shape)
        of_other = of_own[1:] if is_self else key.new_empty(2, *key.shape)
        torch.bmm(of_scores, key, out=of_own[0])
        torch.bmm(of_scores.mT, query, out=of_other[0])
        torch.bmm(kept.mT, gradient, out=of_other[1])
        of_other_rows = None if is_self else keys.to_rows(of_other, heads)
        return (
            queries.to_rows(of_own, heads),
            of_other_rows,
            *[None] * (len(ctx.needs_input_grad) - 2),
        )


def project(rows: Tensor, *linears: Any) -> Tensor:
    """The outputs of these linear layers, side by side."""
    bias = linears[0].bias
    if bias is not None and len(linears) > 1:
        bias = torch.cat([linear.bias for linear in linears])
    return Linear.apply(rows, bias, *(linear.weight for linear in linears))


def last_product(rows: Tensor, linear: Any, rate: float) -> Branch:
    """A sublayer's last product, on rows that still lack the scale of their dropout."""
    bias = None if linear.bias is None else linear.bias * (1 - rate)
    return Linear.apply(rows, bias, linear.weight), 1 / (1 - rate)


def dropout(rows: Tensor, rate: float) -> Tensor:
    return Dropout.apply(rows, rate) / (1 - rate) if rate else rows
