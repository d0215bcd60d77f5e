"""Matrix products and dropout, each by the quickest route that torch has on a CPU."""

import numpy as np
import torch
from torch import Tensor

from fairseq_pivot.training.tuned.hardware import has_bf16

_INTEGER_OF = {torch.bfloat16: torch.int16, torch.float32: torch.int32}
# torch gives fp32 products to MKL, which leaves AVX-512 unused on AMD's processors, at half of
# oneDNN's speed. With AVX2 alone, MKL is the faster.
USES_ONEDNN = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
_BF16 = has_bf16()  # oneDNN then also adds the bias with no pass of its own


def product(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """rows (n x in) times the transpose of weight (out x in), plus bias."""
    if USES_ONEDNN and (rows.dtype == torch.float32 or (bias is not None and _BF16)):
        return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return torch.nn.functional.linear(rows, weight, bias)


def weight_gradient(gradient: Tensor, rows: Tensor) -> Tensor:
    """The transpose of gradient (n x out) times rows (n x in), in fp32."""
    if USES_ONEDNN and rows.dtype == torch.float32 and gradient.size(1) > rows.size(1):
        return product(rows.t(), gradient.t()).t().contiguous()  # oneDNN copies its first factor
    return product(gradient.t(), rows.t()).float()


def bits(values: Tensor) -> Tensor:
    """The same memory as integers. Sign and order carry over, and torch need not widen bf16."""
    return values.view(_INTEGER_OF[values.dtype])


class DropoutMasks:
    """Masks to AND with `bits(values)`: all ones keeps a value, and zero drops it.

    Drawing a number for each value would take longer than the rest of the step. So each mask is a
    window, at a random offset, on one long sequence of independent draws. The sequence is fixed
    and the offsets come from torch's generator, which fairseq seeds for each update.
    """

    OFFSETS = 1 << 20

    def __init__(self) -> None:
        self._sequences: dict[tuple[float, torch.dtype], Tensor] = {}

    def draw(self, values: Tensor, rate: float) -> Tensor:
        key, size = (rate, values.dtype), values.numel()
        if key not in self._sequences or len(self._sequences[key]) < size + self.OFFSETS:
            # A longer sequence starts like a shorter one, so a resumed run gets the same masks.
            draws = np.random.default_rng(0).random(size + 2 * self.OFFSETS, dtype=np.float32)
            self._sequences[key] = torch.from_numpy(draws >= rate).to(_INTEGER_OF[key[1]]).neg_()
        offset = int(torch.randint(self.OFFSETS, ()))
        return self._sequences[key][offset : offset + size].view(values.shape)


_masks = DropoutMasks()


def drop_(values: Tensor, rate: float) -> Tensor | None:
    """Zero a share of `values` in place and return the mask. The caller scales by 1/(1 - rate)."""
    mask = _masks.draw(values, rate) if rate else None
    mask_(values, mask)
    return mask


def mask_(values: Tensor, mask: Tensor | None) -> Tensor:
    if mask is not None:
        bits(values).bitwise_and_(mask)
    return values
