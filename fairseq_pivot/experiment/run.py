"""`fairseq-pivot run`: raw text to scored models."""

from collections.abc import Sequence
from pathlib import Path

from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment import plan
from fairseq_pivot.experiment.config import Config, Model
from fairseq_pivot.experiment.machine import Machine
from fairseq_pivot.experiment.outline import Outline
from fairseq_pivot.experiment.progress import console
from fairseq_pivot.experiment.reporting import report
from fairseq_pivot.experiment.results import show_results, write_results
from fairseq_pivot.experiment.run_folder import (
    OUTLINE,
    REPORT,
    RESULTS,
    claimed,
    kept_choices,
    remove_report,
)
from fairseq_pivot.experiment.runner import pending, run_steps
from fairseq_pivot.experiment.steps import Step, in_order
from fairseq_pivot.experiment.texts import CleanText
from fairseq_pivot.files import write_json
from fairseq_pivot.installation import check_fairseq


def run_experiment(config: Config, run: Path, dry_run: bool = False) -> None:
    plan.check_methods(config)
    split, machine = plan.split_step(config), Machine.detect(config.slurm)
    with claimed(run):
        entries = plan.entries(config, *clean_text(config, split, run, machine))
        targets = [step for entry in entries for step in entry.steps]
        _show_choices(entries, machine)
        todo = {step.name for step in pending(targets, run)}
        if dry_run:
            for step in in_order(targets):
                console.print(f"{'to do' if step.name in todo else 'done':>7}  {step.name}")
            return
        require_success(run_steps(plan.flag_checks(entries[0].trial), run, machine))
        console.print(f"{len(todo)} of {len(in_order(targets))} steps to do.")
        outline = Outline.of(entries)
        if todo or not outline.is_stored_in(run):
            (run / RESULTS).unlink(missing_ok=True)  # it may be that of other settings
            remove_report(run)
            write_json(run / OUTLINE, outline.model_dump())
        try:
            failed = run_steps(targets, run, machine)
        finally:
            if not (run / RESULTS).exists():
                remove_report(run)  # one that was asked for halfway
            rows = write_results(outline, run)
        if rows:
            show_results(rows, outline, run)
        if not (run / REPORT).exists():
            report(run)
        require_success(failed)


def clean_text(
    config: Config, split: Step, run: Path, machine: Machine
) -> tuple[CleanText, Model, bool]:
    """Clean and split the corpora, and choose the model and the kind of schedule for them."""
    check_fairseq()
    require_success(run_steps([split], run, machine))
    text = CleanText(split, run)
    for note in text.splits.notes:
        console.print(note)
    model, gpu = kept_choices(run, plan.largest_tokens(config, text), machine.trains_on_gpus)
    return text, config.model or model, gpu


def require_success(failed: Sequence[Step]) -> None:
    if failed:
        raise PivotError(
            f"{', '.join(step.label for step in failed)} failed; see above. "
            "Finished steps are kept, and the same command goes on from them."
        )


def _show_choices(entries: Sequence[plan.Entry], machine: Machine) -> None:
    trial = min(entries, key=lambda entry: entry.method == "upper_bound").trial
    origin = "" if trial.config.model else ", chosen for this data and hardware"
    lines = [f"\nModel: {trial.model}{origin}. Running on {machine}."]
    left_out = set(trial.config.methods) - {entry.method for entry in entries}
    if "direct" in left_out:
        lines.append(f"`direct` is left out: there is no {trial.pair} training text.")
    if "upper_bound" in left_out:
        lines.append("`upper_bound` is left out: data.upper_bound names no corpus.")
    for stage in trial.stages.values():
        own = f"{stage.schedule.model}, " if stage.schedule.model != trial.model else ""
        pieces = f"; {size:,} subwords" if (size := stage.writes.size) else ""
        lines.append(f"  {stage.name} {stage.source}-{stage.target}: {own}{stage.schedule}{pieces}")
    console.print("\n".join(dict.fromkeys(lines)))
