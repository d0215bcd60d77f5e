"""What the CPU can do, and how the process is best set up for it."""

import ctypes
import os
import platform

import torch

from fairseq_pivot.installation import check_private_parts

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def has_bf16() -> bool:
    """Whether matrix products have bf16 instructions. Emulated bf16 is slower than fp32."""
    if not torch.backends.mkldnn.is_available():
        return False
    check_private_parts("bf16")
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA", os.environ.get("DNNL_MAX_CPU_ISA", "")).upper()
    return (
        torch.cpu._is_avx512_bf16_supported()
        and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        and limit not in ("AVX512_CORE", "AVX512_CORE_VNNI")
    )


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. It otherwise unmaps each, and the next one page-faults."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
