"""Stopping a diverged training with a message that names the cause and the cure."""

import math
from typing import Any

from fairseq.trainer import Trainer
from torch import Tensor

from fairseq_pivot.errors import PivotError


def stop_on_divergence(trainer: Trainer) -> None:
    """Have `trainer` check the gradients and the loss of each update.

    The gradients are checked before fairseq does so, because its own diagnosis runs the batch
    again and can end in an unrelated error.
    """
    stock_clip, stock_step = trainer.clip_grad_norm, trainer.train_step
    retries_batch = trainer.cfg.common.amp  # with a lower loss scale

    def clip_grad_norm(clip_norm: float) -> Tensor:
        try:
            norm = stock_clip(clip_norm)
        except FloatingPointError:
            sign = "its gradients overflow at the minimum loss scale"
            raise divergence_error(trainer, sign) from None
        except OverflowError:
            if trainer.cuda:  # fairseq goes on with a lower loss scale, but only there
                raise
            raise divergence_error(trainer, "its gradients overflow in fp16") from None
        if not (retries_batch or math.isfinite(norm)):
            raise divergence_error(trainer, "its gradients are NaN or infinite")
        return norm

    def train_step(*args: Any, **kwargs: Any) -> dict[str, Any] | None:
        log = stock_step(*args, **kwargs)
        if log and not (retries_batch or math.isfinite(log.get("loss", 0))):
            raise divergence_error(trainer, "its loss is NaN or infinite")
        return log

    trainer.clip_grad_norm, trainer.train_step = clip_grad_norm, train_step


def divergence_error(trainer: Trainer, sign: str) -> PivotError:
    precision = ", or without --fp16" if trainer.cfg.common.fp16 else ""
    return PivotError(
        f"The training diverged at update {trainer.get_num_updates():,}: {sign}. Start it again "
        f"with a learning rate (--lr) below {trainer.cfg.optimization.lr[0]:g}, "
        f"more --warmup-updates or a --clip-norm such as 1{precision}."
    )
