"""fairseq's optimizers in a few large operations, with their state left in fairseq's format."""

import logging
import math
from collections.abc import Callable

import torch
from fairseq.optim import FairseqOptimizer
from fairseq.optim.adam import Adam, FairseqAdam
from torch import Tensor

from fairseq_pivot.installation import check_private_parts
from fairseq_pivot.training.muon import Muon

logger = logging.getLogger(__name__)


def speed_up(optimizer: FairseqOptimizer) -> None:
    """Replace the methods of `optimizer` that work on one parameter at a time."""
    check_private_parts("updates")
    if type(optimizer) is FairseqAdam and type(optimizer.optimizer) is Adam:
        FusedUpdate(optimizer, _adam_step)
    elif type(optimizer) is Muon:
        FusedUpdate(optimizer, lambda muon, factor: muon.step(factor=factor))
    else:
        logger.info("updating with the stock %s", type(optimizer).__name__)


class FusedUpdate:
    """Takes over an optimizer's scaling, clipping and step.

    Scaling and clipping only change one factor on the gradients, which `step` applies as it goes.
    """

    def __init__(self, optimizer: FairseqOptimizer, step: Callable[..., None]) -> None:
        self._inner, self._step, self._factor = optimizer.optimizer, step, 1.0
        optimizer.multiply_grads = self.multiply
        optimizer.clip_grad_norm = self.clip
        optimizer.step = self.step

    def multiply(self, factor: float | Tensor) -> None:
        self._factor = float(factor)  # fairseq calls this once in an update

    def clip(
        self, max_norm: float, aggregate_norm_fn: Callable[..., Tensor] | None = None
    ) -> Tensor:
        (group,) = self._inner.param_groups
        gradients = [p.grad for p in group["params"] if p.grad is not None]
        norm = torch.stack([g @ g for g in map(torch.flatten, gradients)]).sum().sqrt()
        norm = norm * self._factor
        if max_norm > 0:
            self._factor *= min(1.0, max_norm / (float(norm) + 1e-6))
        return norm

    def step(self, closure: None = None, groups: None = None) -> None:
        self._step(self._inner, self._factor)
        self._factor = 1.0


@torch.no_grad()
def _adam_step(adam: Adam, factor: float) -> None:
    (group,) = adam.param_groups
    parameters = [p for p in group["params"] if p.grad is not None]
    states = [adam.state[p] for p in parameters]
    for parameter, state in zip(parameters, states, strict=True):
        if not state:
            zeros = torch.zeros_like(parameter)
            state.update(step=0, exp_avg=zeros, exp_avg_sq=zeros.clone())
        state["step"] += 1
    step, (beta1, beta2) = int(states[0]["step"]), group["betas"]
    torch._fused_adamw_(  # the public function adds 0.4 ms of bookkeeping
        parameters,
        [p.grad for p in parameters],
        [state["exp_avg"] for state in states],
        [state["exp_avg_sq"] for state in states],
        [],
        [parameters[0].new_full((), step)] * len(parameters),
        lr=group["lr"],
        beta1=beta1,
        beta2=beta2,
        weight_decay=group["weight_decay"],
        # fairseq adds epsilon before the bias correction, and torch after it.
        eps=group["eps"] / math.sqrt(1 - beta2**step),
        amsgrad=False,
        maximize=False,
        grad_scale=parameters[0].new_full((), 1 / factor),
    )
