"""Where a model translates: on the GPU if that works, and else on the CPU."""

import ctypes
import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import ctranslate2
from joblib import cpu_count

from fairseq_pivot.errors import PivotError

logger = logging.getLogger(__name__)


_CUBLAS = ("libcublasLt.so.12", "libcublas.so.12")  # the second needs the first
NO_CUBLAS = "CTranslate2 needs cuBLAS 12 for a GPU. Run: pip install 'fairseq-pivot[cuda]'"


class Device(NamedTuple):
    kind: str  # cpu or cuda
    number: int = 0

    def workers(self, threads: int | None) -> int:
        """How many batches to translate at once."""
        # On a CPU, one batch a core beats all cores on one batch: the matrices are small. On a GPU
        # each worker would hold its own batch's memory, only to wait for the same card.
        return (threads or cpu_count()) if self.kind == "cpu" else 1

    def __str__(self) -> str:
        return "cpu" if self.kind == "cpu" else f"cuda:{self.number}"


CPU = Device("cpu")


def load_on[Model](wanted: str, load: Callable[[Device], Model]) -> Model:
    """Call `load` with the device `auto`, `cpu`, `cuda` or `cuda:N`.

    `load` must also try the model: a GPU's faults show only at the first computation.
    """
    kind, _, number = wanted.partition(":")
    if kind != "cpu" and ctranslate2.get_cuda_device_count():
        load_cublas()
        try:
            return load(Device("cuda", int(number or 0)))
        # A torch without CUDA raises an AssertionError.
        except (RuntimeError, ValueError, AssertionError) as error:
            reason = NO_CUBLAS if "libcublas" in str(error) else str(error).partition("\n")[0]
            if kind == "cuda":
                raise PivotError(f"The GPU failed: {reason}") from error
            logger.warning("Translating on the CPU, since the GPU failed: %s", reason)
    elif kind == "cuda":
        raise PivotError("No CUDA device was found. Use the device cpu or auto.")
    return load(CPU)


def load_cublas() -> bool:
    """Load cuBLAS 12, from pip's package or else the system's, and say whether there is one.

    CTranslate2 asks for it by name, which finds pip's only if that is loaded already.
    """
    packages = (Path(entry, "nvidia/cublas/lib").absolute() for entry in sys.path if entry)
    for folder in (*filter(Path.is_dir, packages), Path()):
        with suppress(OSError):
            for name in _CUBLAS:
                ctypes.CDLL(str(folder / name))
            return True
    return False
