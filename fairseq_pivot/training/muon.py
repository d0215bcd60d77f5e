"""`--optimizer muon`: orthogonalised momentum for the layers' matrices, Adam for the rest.

Jordan et al. (2024), "Muon: An optimizer for hidden layers in neural networks", with the scale of
Liu et al. (2025), "Muon is Scalable for LLM Training", under which one rate serves both parts.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from fairseq.optim import FairseqOptimizer, register_optimizer
from fairseq.optim.adam import FairseqAdamConfig
from torch import Tensor, nn

from fairseq_pivot.installation import check_private_parts
from fairseq_pivot.training.tuned.hardware import has_bf16
from fairseq_pivot.transfer.checkpoint import ROW_PER_TOKEN

NAME = "muon"
# Each takes a singular value s to as + bs^3 + cs^5, as near to 1 as it can (Amsel et al. 2025, "The
# Polar Express"). These three take every value between 0.012 and 1 to within 0.24 of 1.
_QUINTICS = ((7.8659, -21.9975, 15.6024), (3.495, -2.5206, 0.4826), (2.5316, -1.8124, 0.4092))
_ADAM_RMS = 0.2  # of a typical Adam update


@dataclass
class MuonConfig(FairseqAdamConfig):
    muon_momentum: float = field(default=0.9, metadata={"help": "the matrices' momentum"})


def mark_matrices(model: nn.Module) -> None:
    """Mark the parameters that Muon updates."""
    # fairseq gives an optimizer no names, but keeps `param_group` on its copies for --fp16.
    for name, parameter in model.named_parameters():
        if parameter.dim() == 2 and not name.endswith((*ROW_PER_TOKEN, "embed_positions.weight")):
            parameter.param_group = NAME  # type: ignore[attr-defined]


def orthogonalised(matrices: Tensor) -> Tensor:
    """Bring each matrix's singular values near 1. matrices: count x rows x columns."""
    tall = matrices.size(1) > matrices.size(2)
    x = matrices.to(torch.bfloat16 if matrices.is_cuda or has_bf16() else matrices.dtype)
    x = x.mT.contiguous() if tall else x
    for step, (a, b, c) in enumerate(_QUINTICS):
        gram = x @ x.mT
        if not step:  # the Gram matrix's norm bounds the largest value more tightly than x's own
            scale = (1.03 * gram.float().norm(dim=(1, 2), keepdim=True) + 1e-20).rsqrt().to(x.dtype)
            gram, x = gram * scale.square(), x * scale
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return (x.mT if tall else x).to(matrices.dtype)


class BatchedMuon(torch.optim.AdamW):
    """Muon on all matrices of one shape at once. torch's own is slow for many small ones."""

    @torch.no_grad()
    def step(self, closure: None = None, factor: float = 1) -> None:  # type: ignore[override]
        """Update the parameters, as if their gradients were `factor` times what they are."""
        group = self.param_groups[0]
        by_shape = defaultdict(list)
        for matrix in group["params"]:
            if matrix.grad is not None and getattr(matrix, "param_group", None) == NAME:
                by_shape[matrix.shape].append(matrix)
        for shape, matrices in by_shape.items():
            gradients = torch.stack([matrix.grad for matrix in matrices]).mul_(factor)
            state = self.state[matrices[0]]
            if not state:  # Adam's loader wants a step in every state
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(gradients))
            momentum = state["momentum"].lerp_(gradients, 1 - group["momentum"])
            updates = orthogonalised(gradients.lerp_(momentum, group["momentum"]))
            rate = group["lr"] * _ADAM_RMS * max(shape) ** 0.5
            torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(matrices, list(updates), alpha=-rate)
            for matrix in matrices:
                matrix.grad = None  # so that Adam passes over it
        if others := [p.grad for p in group["params"] if p.grad is not None]:
            torch._foreach_mul_(others, factor)
        super().step()


@register_optimizer(NAME, dataclass=MuonConfig)
class Muon(FairseqOptimizer):
    def __init__(self, cfg: MuonConfig, parameters: Iterable[Tensor]) -> None:
        super().__init__(cfg)
        check_private_parts("muon")
        self._optimizer = BatchedMuon(
            [{"params": list(parameters), **self.optimizer_config}], fused=True
        )

    @property
    def optimizer_config(self) -> dict[str, Any]:
        return {
            "lr": self.cfg.lr[0],
            "betas": tuple(ast.literal_eval(str(self.cfg.adam_betas))),
            "eps": self.cfg.adam_eps,
            "weight_decay": self.cfg.weight_decay,
            "momentum": self.cfg.muon_momentum,
        }
