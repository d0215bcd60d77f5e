"""What a step is expected to use, and how fast this machine is at each kind of work."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from fairseq_pivot.experiment.steps.step import Resources, Step

TEXT = "text"  # the kind of work that is no model's, and that threads do not speed up
GPU = 0  # stands for a number of threads

_THREAD_EXPONENT = 0.7  # until measured, n threads are this power of n times as fast as one
_GPU_SPEED_UP = 20  # likewise
_SECONDS_PER_WORK = 7e-5


@dataclass(frozen=True)
class Cost:
    """What one step uses. Memory and disk are in bytes."""

    seconds: Mapping[str, float]  # by kind of work, on one core of the reference machine
    memory: float = 2e8
    disk: float = 0
    passing_disk: float = 0  # that it frees when it ends

    @classmethod
    def rough(cls, step: Step) -> Cost:
        """For a step of which nothing but its `work` is known."""
        seconds = {TEXT: 1, "model": step.work * _SECONDS_PER_WORK}
        return cls(seconds, memory=2e9 if step.updates else 2e8)

    @property
    def kind(self) -> str:
        """The kind of work that it mostly is."""
        return max(self.seconds, key=self.seconds.__getitem__)


@dataclass
class Pace:
    """How many of this machine's seconds one of the reference machine's takes."""

    # By kind of work and number of threads, beyond what those threads are assumed to give.
    measured: dict[str, dict[int, float]] = field(default_factory=dict)

    def record(self, kind: str, resources: Resources, seconds: float, reference: float) -> None:
        """Note that work of `reference` seconds took `seconds` here."""
        threads = _threads(kind, resources)
        self.measured.setdefault(kind, {})[threads] = seconds / reference * _speed_up(threads)

    def knows(self, kind: str, resources: Resources) -> bool:
        return _threads(kind, resources) in self.measured.get(kind, {})

    def seconds(self, cost: Cost, resources: Resources) -> float:
        total = 0.0
        for kind, reference in cost.seconds.items():
            threads = _threads(kind, resources)
            total += reference * self._factor(kind, threads) / _speed_up(threads)
        return total

    def _factor(self, kind: str, threads: int) -> float:
        known = self.measured.get(kind, {})
        if threads in known or threads == GPU:
            return known.get(threads, 1)
        if not (counts := sorted(known.keys() - {GPU})):
            return self.measured.get(TEXT, {}).get(1, 1)
        return float(np.interp(threads, counts, [known[count] for count in counts]))


def _threads(kind: str, resources: Resources) -> int:
    return 1 if kind == TEXT else GPU if resources.gpus else resources.threads


def _speed_up(threads: int) -> float:
    return _GPU_SPEED_UP if threads == GPU else threads**_THREAD_EXPONENT
