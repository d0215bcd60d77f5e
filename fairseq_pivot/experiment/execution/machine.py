"""The cores, memory and GPUs that a run may use."""

import sys
from dataclasses import dataclass, field
from functools import cached_property

from joblib import cpu_count

from fairseq_pivot.experiment.config import SlurmSettings
from fairseq_pivot.experiment.console import console
from fairseq_pivot.gpus import Gpus, find_gpus
from fairseq_pivot.room import memory_bytes


@dataclass(frozen=True)
class Machine:
    cores: int
    gpus: tuple[str, ...]  # as CUDA_VISIBLE_DEVICES names them
    slurm: SlurmSettings | None = None  # where the long steps go instead
    memory: int = field(default_factory=memory_bytes)  # in bytes
    gpu_memory: int = 0  # of the smallest GPU

    @classmethod
    def detect(cls, slurm: SlurmSettings | None = None) -> Machine:
        """This machine. It tells the user of a GPU that cannot be used."""
        usable, problems = Gpus({}, []) if slurm else find_gpus()
        if usable:
            from fairseq_pivot.inference.devices import NO_CUBLAS, load_cublas

            problems += [] if load_cublas() else [f"Translating will use the CPU. {NO_CUBLAS}"]
        for problem in problems:
            console.print(f"warning: {problem}")
        return cls(cpu_count(), tuple(usable), slurm, gpu_memory=min(usable.values(), default=0))

    @cached_property
    def most_threads(self) -> int:
        """The most threads that one step gets."""
        # MKL would cap them so, but not in a forked process.
        return cpu_count(only_physical_cores=True)

    @property
    def training_memory(self) -> int:
        """The bytes of memory where trainings run. A cluster's are known only if they are set."""
        if self.slurm:
            return (self.slurm.memory_gb or 0) * 2**30 or sys.maxsize
        return self.memory

    @property
    def trains_on_gpus(self) -> bool:
        return bool(self.slurm.gpus if self.slurm else self.gpus)

    def __str__(self) -> str:
        if self.slurm:
            return "Slurm"
        count, kind = (len(self.gpus), "GPU") if self.gpus else (self.cores, "CPU core")
        return f"{count} {kind}{'s' * (count > 1)}"
