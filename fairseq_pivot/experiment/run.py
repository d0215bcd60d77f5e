"""`fairseq-pivot run`: raw text to scored models."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from fairseq_pivot.evaluation.scores import check_scoring
from fairseq_pivot.experiment.clean_text import split_texts, test_files, trials_on
from fairseq_pivot.experiment.config import Config
from fairseq_pivot.experiment.config_file import ConfigSource, load_config
from fairseq_pivot.experiment.console import console
from fairseq_pivot.experiment.estimation.budget import within_budget
from fairseq_pivot.experiment.estimation.estimate import Estimate
from fairseq_pivot.experiment.execution.costs import Pace
from fairseq_pivot.experiment.execution.graph import pending
from fairseq_pivot.experiment.execution.machine import Machine
from fairseq_pivot.experiment.execution.runner import require_success, run_steps
from fairseq_pivot.experiment.execution.schedule import Schedule
from fairseq_pivot.experiment.layout import REPORT, RESULTS
from fairseq_pivot.experiment.outlining import outline_of, show_choices
from fairseq_pivot.experiment.planning.methods import Method
from fairseq_pivot.experiment.planning.plan import Plan, methods_of, split_step
from fairseq_pivot.experiment.planning.texts import CleanText
from fairseq_pivot.experiment.results import publishing
from fairseq_pivot.experiment.run_folder import claimed, record_tests
from fairseq_pivot.experiment.steps.step import in_order
from fairseq_pivot.installation import check_fairseq

Row = dict[str, Any]


def run(
    config: ConfigSource,
    out: str | os.PathLike[str],
    overrides: Sequence[str] = (),
    dry_run: bool = False,
) -> list[Row]:
    """Run an experiment, as `fairseq-pivot run` does, and return the rows of `results.json`.

    Args:
        config: A YAML file, or a mapping with the same content. In a mapping, an entry of
            `methods` may be the recipe itself.
        out: The run folder to make, or to go on in. Paths in the rows start there.
        overrides: Settings that replace the config's, such as `["training.effort=0.5"]`.
        dry_run: Only clean the text, list the steps and estimate them. No rows are returned.

    Raises:
        PivotError: The config or the text is wrong, the run cannot fit, or a step has failed.
    """
    settings = load_config(config, [overrides] if isinstance(overrides, str) else overrides)
    folder, variants = Path(out), settings.by_variant()
    check_fairseq()
    methods = {name: methods_of(variant) for name, variant in variants.items()}
    check_scoring(settings.languages.target)
    if any(variant.both_directions for variant in variants.values()):
        check_scoring(settings.languages.source)
    splits, machine = list(map(split_step, variants.values())), Machine.detect(settings.slurm)
    with claimed(folder):
        plan, pace, texts = Plan(), Pace(), split_texts(splits, folder, machine)
        for (name, variant), text in zip(variants.items(), texts, strict=True):
            alone = partial(_planned, methods[name], text, folder, machine)
            fitted = within_budget(variant, alone, folder, machine, pace)
            plan.add(name, methods[name], trials_on(text, fitted, folder, machine))
        plan.check_stage_names()
        show_choices(plan, machine)
        estimate = Estimate(plan, folder, machine, pace)
        estimate.check_room()
        if dry_run:
            todo = set(pending(plan.steps, folder))
            for step in in_order(plan.steps):
                console.print(f"{'to do' if step in todo else 'done':>7}  {step.name}")
            estimate.show(dry_run=True)
            return []
        require_success(run_steps(plan.flag_checks(), folder, machine))
        estimate.show(dry_run=False)
        record_tests(folder, test_files(texts))
        return _carry_out(plan, folder, estimate.schedule)


def _planned(
    methods: Sequence[Method], text: CleanText, folder: Path, machine: Machine, config: Config
) -> Plan:
    plan = Plan()
    plan.add(None, methods, trials_on(text, config, folder, machine))
    plan.check_stage_names()
    return plan


def _carry_out(plan: Plan, folder: Path, schedule: Schedule) -> list[Row]:
    todo, outline = pending(plan.steps, folder), outline_of(plan)
    console.print(f"{len(todo)} of {len(in_order(plan.steps))} steps to do.")
    if todo or not outline.is_stored_in(folder):
        (folder / RESULTS).unlink(missing_ok=True)  # it may be that of other settings
        publishing.remove_report(folder)
        outline.write(folder)
    try:
        failed = run_steps(plan.steps, folder, schedule.machine, schedule)
    finally:
        if not (folder / RESULTS).exists():
            publishing.remove_report(folder)  # one that was asked for halfway
        results = publishing.read_results(folder)
        publishing.write_results(results)
    if rows := results.rows():
        publishing.show_results(results)
    if not (folder / REPORT).exists():
        publishing.write_report(results)
    require_success(failed)
    return rows
