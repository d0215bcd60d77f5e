"""fairseq's Adam in one pass over memory, with its state left in fairseq's format."""

import math
from collections.abc import Callable

import torch
from fairseq.optim.adam import FairseqAdam
from torch import Tensor


class FusedUpdate:
    """Takes over an optimizer's scaling, clipping and step.

    Scaling and clipping only change one factor, which the fused kernel applies as it goes.
    """

    def __init__(self, optimizer: FairseqAdam) -> None:
        self.adam = optimizer.optimizer
        self.factor = 1.0
        optimizer.multiply_grads = self.multiply
        optimizer.clip_grad_norm = self.clip
        optimizer.step = self.step

    def multiply(self, factor: float | Tensor) -> None:
        self.factor = float(factor)  # the trainer calls this first in each update

    def clip(
        self, max_norm: float, aggregate_norm_fn: Callable[..., Tensor] | None = None
    ) -> Tensor:
        (group,) = self.adam.param_groups
        flat = [p.grad.reshape(-1) for p in group["params"] if p.grad is not None]
        norm = torch.stack([g @ g for g in flat]).sum().sqrt() * self.factor
        if max_norm > 0:
            self.factor *= min(1.0, max_norm / (float(norm) + 1e-6))
        return norm

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.adam.param_groups
        parameters = [p for p in group["params"] if p.grad is not None]
        states = [self.adam.state[p] for p in parameters]
        for parameter, state in zip(parameters, states, strict=True):
            if not state:
                zeros = torch.zeros_like(parameter)
                state.update(step=0, exp_avg=zeros, exp_avg_sq=zeros.clone())
            state["step"] += 1
        step, (beta1, beta2) = states[0]["step"], group["betas"]
        torch._fused_adamw_(  # the public function adds 0.4 ms of bookkeeping
            parameters,
            [p.grad for p in parameters],
            [state["exp_avg"] for state in states],
            [state["exp_avg_sq"] for state in states],
            [],
            [torch.tensor(float(step))] * len(parameters),
            lr=group["lr"],
            beta1=beta1,
            beta2=beta2,
            weight_decay=group["weight_decay"],
            # fairseq adds epsilon before the bias correction, and torch after it.
            eps=group["eps"] / math.sqrt(1 - beta2**step),
            amsgrad=False,
            maximize=False,
            grad_scale=torch.tensor(1 / self.factor),
        )
