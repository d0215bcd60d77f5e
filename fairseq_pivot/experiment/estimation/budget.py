"""`training.minutes`: the longest training whose run fits into a time."""

import hashlib
import math
import time
from collections.abc import Callable
from pathlib import Path

from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.config import Config
from fairseq_pivot.experiment.console import console
from fairseq_pivot.experiment.estimation.estimate import Estimate
from fairseq_pivot.experiment.execution.costs import Pace
from fairseq_pivot.experiment.execution.machine import Machine
from fairseq_pivot.experiment.planning.plan import Plan
from fairseq_pivot.experiment.run_folder import keep_effort, kept_effort

LEAST_EFFORT, MOST_EFFORT = 0.01, 4.0
_HALVINGS = 9  # of the range between those two, which leaves about 1%


def within_budget(
    config: Config, planned: Callable[[Config], Plan], run: Path, machine: Machine, pace: Pace
) -> Config:
    """`config` with the effort that fills its `training.minutes`, if it has any.

    The folder keeps that effort, so a run that goes on plans the same steps on any machine.
    """
    if not (minutes := config.training.minutes):
        return config
    usual = planned(_with_effort(config, 1))
    key = hashlib.sha256(repr([minutes, *(s.name for s in usual.steps)]).encode()).hexdigest()[:10]
    if not (effort := kept_effort(run, key)):
        if machine.slurm:
            raise PivotError("training.minutes cannot foresee a cluster's queue. Set effort.")
        started = time.monotonic()
        if not Estimate(usual, run, machine, pace).measure():
            raise PivotError("training.minutes needs that trial. Mend it, or set effort instead.")
        spent = time.monotonic() - started

        def needed(effort: float) -> float:
            plan = planned(_with_effort(config, effort))
            return (spent + Estimate(plan, run, machine, pace).seconds) / 60

        keep_effort(run, key, effort := largest_effort(needed, minutes))
    console.print(f"training.minutes: {minutes:g} allows {effort:g} times the usual training.")
    return _with_effort(config, effort)


def largest_effort(needed: Callable[[float], float], minutes: float) -> float:
    """The largest effort for which the minutes `needed` stay within `minutes`."""
    if (least := needed(LEAST_EFFORT)) > minutes:
        raise PivotError(
            f"training.minutes: this run needs at least {math.ceil(least)} on this machine. "
            "Allow more, or choose fewer methods or less text."
        )
    if needed(MOST_EFFORT) <= minutes:
        return MOST_EFFORT
    low, high = LEAST_EFFORT, MOST_EFFORT
    for _ in range(_HALVINGS):
        middle = float(f"{math.sqrt(low * high):.3g}")
        low, high = (middle, high) if needed(middle) <= minutes else (low, middle)
    return low


def _with_effort(config: Config, factor: float) -> Config:
    """Every stage trains `factor` times as long, on the schedule that spends a known budget."""
    training = config.training
    stages = {
        name: own.model_copy(update={"effort": own.effort and own.effort * factor})
        for name, own in training.stages.items()
    }
    changes = {"effort": factor, "stages": stages, "schedule": training.schedule or "linear"}
    return config.model_copy(update={"training": training.model_copy(update=changes)})
