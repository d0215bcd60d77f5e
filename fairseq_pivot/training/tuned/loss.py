"""The output layer, the label-smoothed loss and their gradients, in one pass over the logits."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

from fairseq_pivot.training.tuned.kernels import bits, product, weight_gradient
from fairseq_pivot.training.tuned.packing import ROW_MULTIPLE

LOGITS_AT_ONCE = 1 << 24


class OutputLoss(Function):
    """fairseq's `label_smoothed_cross_entropy`, summed over the rows.

    The loss is `sharp * nll - uniform * sum(log p)`. That sum, and its share of the gradient, come
    from the sum of the weight's rows, with no pass over the vocabulary.
    """

    @staticmethod
    def forward(
        ctx: Any,
        features: Tensor,
        weight: Tensor,
        target: Tensor,
        count: int,
        smoothing: float,
        dtype: torch.dtype,
        training: bool,
        bias: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the loss, the negative log-likelihood and the number of right guesses.

        Args:
            features: rows x width, of which the first `count` are real
            weight: vocabulary x width
            target: rows
            bias: a constant for each piece of the vocabulary
        """
        size = len(weight)
        uniform = smoothing / (size - 1)
        sharp = 1 - smoothing - uniform
        rows, table = features.to(dtype), weight.to(dtype)
        log_p, logit, right = (torch.empty(len(rows)) for _ in range(3))
        of_features, of_weight = torch.empty_like(features), None

        chunks = -(-len(rows) * size // LOGITS_AT_ONCE)
        step = -(-len(rows) // (chunks * ROW_MULTIPLE)) * ROW_MULTIPLE
        for start in range(0, len(rows), step):
            part, wanted = slice(start, start + step), target[start : start + step, None]
            logits = product(rows[part], table, None if bias is None else bias.to(dtype))
            logit[part] = logits.gather(1, wanted)[:, 0]
            p = torch._softmax(logits, 1, False, out=logits)  # the public one copies twice
            p_wanted = p.gather(1, wanted)
            log_p[part] = p_wanted[:, 0].float().clamp_min(torch.finfo().tiny).log()
            right[part] = bits(p_wanted)[:, 0] == bits(p).amax(1)
            if training:
                # `scatter_` would widen all of p to fp32 and back.
                p[torch.arange(len(p))[:, None], wanted] = (p_wanted.float() - sharp).to(dtype)
                p[max(count - start, 0) :] = 0
                of_features[part] = product(p, table.t())
                if ctx.needs_input_grad[1]:
                    share = weight_gradient(p, rows[part])
                    of_weight = share if of_weight is None else of_weight.add_(share)

        weight_sum, feature_sum = table.sum(0).float(), features[:count].sum(0)
        if training:
            of_features[:count] -= uniform * weight_sum
            if of_weight is not None:
                of_weight -= uniform * feature_sum
            ctx.gradients = of_features, of_weight
        nll = -log_p[:count].sum()
        log_p_sum = feature_sum @ weight_sum - size * (logit - log_p)[:count].sum()
        if bias is not None:
            log_p_sum += count * bias.sum()
        correct = right[:count].sum()
        ctx.mark_non_differentiable(nll, correct)
        return sharp * nll - uniform * log_p_sum, nll, correct

    @staticmethod
    def backward(ctx: Any, scale: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        # Once ctx lets go of them, autograd can adopt the gradients without a copy.
        gradients, ctx.gradients = ctx.gradients, None
        if scale != 1:
            gradients = [None if g is None else g * scale for g in gradients]
        return *gradients, *[None] * (len(ctx.needs_input_grad) - 2)
