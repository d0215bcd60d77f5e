"""The cores, memory and GPUs that a run may use."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property

from joblib import cpu_count

from fairseq_pivot.experiment.config import SlurmSettings

_TRAINING_BYTES = 2 * 10**9  # a tiny model's takes about half of it, and a base model's a bit more


@dataclass(frozen=True)
class Machine:
    cores: int
    gpus: tuple[str, ...]  # as CUDA_VISIBLE_DEVICES names them
    slurm: SlurmSettings | None = None  # where the long steps go instead

    @classmethod
    def detect(cls, slurm: SlurmSettings | None = None) -> "Machine":
        count = 0
        if not slurm and shutil.which("nvidia-smi"):  # torch decides, but is slow to import
            ask = [sys.executable, "-c", "import torch; print(torch.cuda.device_count())"]
            count = int(subprocess.check_output(ask))
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        names = visible.split(",") if visible else map(str, range(count))
        return cls(cpu_count(), tuple(names)[:count], slurm)

    @cached_property
    def most_threads(self) -> int:
        """The most threads that one step gets."""
        # MKL would cap them so, but not in a forked process.
        return cpu_count(only_physical_cores=True)

    @property
    def most_trainings(self) -> int:
        """How many trainings fit into memory at once."""
        return max(_memory() // _TRAINING_BYTES, 1)

    @property
    def training_memory(self) -> int:
        """The bytes of memory where trainings run. A cluster's are known only if they are set."""
        if self.slurm:
            return (self.slurm.memory_gb or 0) * 2**30 or sys.maxsize
        return _memory()

    @property
    def trains_on_gpus(self) -> bool:
        return bool(self.slurm.gpus if self.slurm else self.gpus)

    def __str__(self) -> str:
        if self.slurm:
            return "Slurm"
        count, kind = (len(self.gpus), "GPU") if self.gpus else (self.cores, "CPU core")
        return f"{count} {kind}{'s' * (count > 1)}"


def _memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
