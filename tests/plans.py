"""Looking into the entries of a plan."""

from fairseq_pivot.experiment.execution.machine import Machine
from fairseq_pivot.experiment.planning import plan
from fairseq_pivot.experiment.steps.step import in_order

ONE_CORE = Machine(1, ())


def steps(*entries, label=""):
    found = in_order(step for entry in entries for step in entry.steps)
    return [step for step in found if step.label.startswith(label)]


def trainings(*entries):
    return sorted(step.label.removeprefix("train.") for step in plan.trainings(steps(*entries)))


def stage(entry, name):
    return steps(entry, label=f"train.{name}.")[-1]


def segmented(training):
    return training.data.step.text.step
