"""Describing a plan: as `plan.json`, from which results are read, and on the console."""

import shlex
from collections.abc import Mapping

from fairseq_pivot.experiment.console import console
from fairseq_pivot.experiment.execution.machine import Machine
from fairseq_pivot.experiment.planning.plan import Entry, Plan, trainings
from fairseq_pivot.experiment.results.outline import Outline, PlannedSystem, PlannedTraining
from fairseq_pivot.experiment.steps.pretrained import origins
from fairseq_pivot.experiment.steps.step import Step
from fairseq_pivot.experiment.steps.training import Train
from fairseq_pivot.installation import FAIRSEQS, installed_versions

_PACKAGES = ("fairseq-pivot", *FAIRSEQS, "torch", "ctranslate2", "sacrebleu")
_SHOWN_SETTINGS = {
    *("optimizer", "schedule", "max_updates", "batch_tokens"),
    *("learning_rate", "warmup_updates", "dropout"),
}


def outline_of(plan: Plan) -> Outline:
    languages = [entry.trial.config.languages for entry in plan.entries]
    return Outline(
        source=languages[0].source,
        pivots=list(dict.fromkeys(pivot for own in languages for pivot in own.pivot)),
        target=languages[0].target,
        systems=list(map(_system, plan.entries)),
        trainings={step.relative_folder: _training(step) for step in trainings(plan.steps)},
        versions=installed_versions(*_PACKAGES),
    )


def show_choices(plan: Plan, machine: Machine) -> None:
    """Print the model, the methods that are left out, and how each stage will train."""
    for variant in dict.fromkeys(entry.variant for entry in plan.entries):
        entries = [entry for entry in plan.entries if entry.variant == variant]
        trial = min(entries, key=lambda entry: entry.method.role == "upper_bound").trial
        heading = "" if variant is None else f"Variant {variant}. "
        origin = "" if trial.config.model else ", chosen for this data and hardware"
        lines = [f"\n{heading}Model: {trial.model}{origin}. Running on {machine}."]
        for (of_variant, method), reason in plan.left_out.items():
            lines += [f"{method} is left out: {reason}."] * (of_variant == variant)
        steps = [step for entry in entries for step in entry.steps]
        for model in origins(steps):
            licence = model["licence"] or "not stated"
            lines.append(
                f"Pretrained: {model['name']}, revision {model['revision']:.10}, licence {licence}."
            )
        for step in trainings(steps):
            pieces = f"; {step.subword_size:,} subwords" if step.subword_size else ""
            chosen, pair = step.hyperparameters, "-".join(step.languages)
            lines.append(f"  {step.stage} {pair}: {chosen}; {chosen.architecture}{pieces}")
        console.print("\n".join(dict.fromkeys(lines)))


def _system(entry: Entry) -> PlannedSystem:
    trial, bundles = entry.trial, entry.system.bundles
    return PlannedSystem(
        method=entry.method.name,
        role=entry.method.role,
        source=trial.source,
        target=trial.target,
        pivots=list(trial.pivots),
        variant=entry.variant,
        pivot_size=trial.pivot_size,
        direct_size=trial.direct_size,
        seed=trial.seed,
        text=trial.text.relative_folder,
        bundles=[step.relative_folder for step in bundles],
        valid=entry.valid.relative_folder if entry.valid else None,
        tests=_folders(entry.tests),
        zero_shot=_folders(entry.zero_shot),
        trainings=[step.relative_folder for step in trainings(bundles)],
        pretrained=[str(origin["name"]) for origin in origins(bundles)],
    )


def _folders(steps: Mapping[str, Step]) -> dict[str, str]:
    return {name: step.relative_folder for name, step in steps.items()}


def _training(step: Train) -> PlannedTraining:
    chosen = step.hyperparameters
    settings = chosen.model_dump(include=_SHOWN_SETTINGS)
    settings |= {"subwords": step.subword_size, "flags": shlex.join(chosen.flags) or None}
    return PlannedTraining(
        stage=step.stage,
        source=step.languages[0],
        target=step.languages[1],
        architecture=chosen.architecture,
        settings={name: value for name, value in settings.items() if value is not None},
    )
