"""The samples, tables and commands that end a run on the console."""

import shlex
from itertools import islice

from rich import box
from rich.table import Table

from fairseq_pivot.evaluation import METRIC_NAMES
from fairseq_pivot.experiment import layout
from fairseq_pivot.experiment.console import console
from fairseq_pivot.experiment.results import selection
from fairseq_pivot.experiment.results.reader import Direction, Results, TestSet
from fairseq_pivot.files import shown_path
from fairseq_pivot.text.normalise import normalise

_SAMPLES = 3
_SAMPLE_CHARACTERS = 300
_SWEEP = {"pivot_size": "pivot pairs", "direct_size": "direct pairs", "seed": "seed"}
_SCORES = METRIC_NAMES | {"valid_bleu": "valid BLEU", "zero_shot_bleu": "zero-shot"}


def show_results(results: Results) -> None:
    """Print a few translations, the scores, and the command that translates with each method."""
    for warning in results.warnings:
        console.print(f"warning: {warning}")
    if not results.systems:
        return
    if results.test_sets:
        _show_samples(results, results.test_sets[0])
        for test in results.test_sets:
            _show_table(results, test)
        signatures = (row["signature"] or "" for row in results.rows())
        console.print("\n".join(dict.fromkeys(" ".join(signatures).split())))
    else:
        pair = f"{results.outline.source}-{results.outline.target}"
        console.print(
            f"\nNothing is scored, because there is no {pair} test text. Name some with data.test."
        )
    for direction in results.directions:
        _show_commands(results, direction)
    console.print(f"\nThe results are in {shown_path(results.run / layout.RESULTS)}.")


def _show_samples(results: Results, test: TestSet) -> None:
    groups = selection.grouped(system for system in results.systems if test in system.tests)
    leaders = selection.best_of_each_method(groups)
    names = ["source", "reference", *(selection.label(s, results.outline) for s in leaders)]
    samples = results.samples(test, (selection.best_seed(groups[setup]) for setup in leaders))
    width = max(map(len, names))
    for lines in islice(samples.values(), _SAMPLES):
        console.print()
        for name, line in zip(names, lines, strict=True):
            console.print(f"{name:>{width}}: {normalise(line)[:_SAMPLE_CHARACTERS]}")


def _show_table(results: Results, test: TestSet) -> None:
    groups = selection.grouped(system for system in results.systems if test in system.tests)
    rows = [
        (setup, row)
        for setup, seeds in groups.items()
        for system in seeds
        for row in system.rows()
        if row["test"] == test.name
    ]
    compared = [row for setup, row in rows if setup.pivot_size] or [row for _, row in rows]
    swept = [key for key in _SWEEP if len({row[key] for row in compared}) > 1]
    scores = [key for key in _SCORES if any(row[key] is not None for _, row in rows)]
    direction = f", {'-'.join(test.direction)}" if len(results.directions) > 1 else ""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column(test.name + direction)
    for heading in [*(_SWEEP[key] for key in swept), *(_SCORES[key] for key in scores)]:
        table.add_column(heading, justify="right")
    for setup, row in rows:
        table.add_row(
            selection.label(setup, results.outline),
            *(f"{row[key]:,}" for key in swept),
            *("" if row[key] is None else f"{row[key]:.1f}" for key in scores),
        )
    # At its natural width, since a narrow terminal would otherwise cut digits off.
    table.width = console.measure(table, options=console.options.update_width(10_000)).maximum
    console.print(table)


def _show_commands(results: Results, direction: Direction) -> None:
    groups = selection.grouped(results.systems_for(direction))
    into = f" into {direction[1]}" if len(results.directions) > 1 else ""
    order = ", the best on validation text first" if selection.best_setup(groups) else ""
    console.print(f"\nTo translate a file{into}{order}:")
    for setup in selection.best_of_each(groups, lambda s: selection.label(s, results.outline)):
        bundles = selection.best_seed(groups[setup]).bundles
        paths = shlex.join(shown_path(results.run / bundle) for bundle in bundles)
        name = selection.label(setup, results.outline)
        console.print(f"  fairseq-pivot translate {paths} < text.{direction[0]}  # {name}")
