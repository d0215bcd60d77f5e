"""Publish a run's results: `results.json`, the bundles' scores, the console and the report."""

from itertools import product
from pathlib import Path

from fairseq_pivot.errors import PivotError
from fairseq_pivot.evaluation import METRIC_NAMES
from fairseq_pivot.experiment import layout
from fairseq_pivot.experiment.console import console
from fairseq_pivot.experiment.results.outline import Outline
from fairseq_pivot.experiment.results.reader import Results, read_results
from fairseq_pivot.experiment.results.terminal import show_results
from fairseq_pivot.files import read_json, shown_path, write_json, write_whole
from fairseq_pivot.inference.bundle import add_scores

__all__ = [
    "Results",
    "read_results",
    "remove_report",
    "report",
    "show_results",
    "write_report",
    "write_results",
]

_INDEX = ".files.json"  # the names of the files that the last report wrote beside it


def write_results(results: Results) -> None:
    """Write `results.json`, and store a single model's method and test scores in its bundle."""
    write_json(results.run / layout.RESULTS, results.rows())
    keys = (*METRIC_NAMES, "signature")
    for system in results.systems:
        if len(system.bundles) == 1:
            rows = system.rows() if system.tests else []
            scores = {row["test"]: {key: row[key] for key in keys} for row in rows}
            how = system.plan.model_dump(include={"method", "pivots"})
            add_scores(results.run / system.bundles[0], scores, **how)


def write_report(results: Results) -> None:
    """Replace `report.html` and the tables and figures beside it, and print its warnings."""
    from fairseq_pivot.experiment.results.report.page import render  # matplotlib is slow to import

    rendered, run = render(results), results.run
    remove_report(run)
    (folder := run / layout.REPORT_FILES).mkdir(exist_ok=True)
    write_json(folder / _INDEX, list(rendered.files))
    for name, content in rendered.files.items():
        write_whole(folder / name, content)
    write_whole(run / layout.REPORT, rendered.page)
    for warning in rendered.warnings:
        console.print(f"warning: {warning}")
    console.print(f"The report is {shown_path(run / layout.REPORT)}.")


def report(run: Path) -> None:
    """`fairseq-pivot report`: write the report of a run, finished or not."""
    results = read_results(run)
    for warning in results.warnings:
        console.print(f"warning: {warning}")
    write_report(results)


def remove_report(run: Path) -> None:
    """Remove the files that a report wrote. The user may keep others beside them."""
    (run / layout.REPORT).unlink(missing_ok=True)
    folder = run / layout.REPORT_FILES
    try:
        ours = {*read_json(folder / _INDEX), _INDEX}
    except OSError, ValueError, TypeError:
        ours = _files_without_index(run)
    for file in folder.glob("*"):
        if file.name in ours:
            file.unlink(missing_ok=True)


def _files_without_index(run: Path) -> set[str]:
    """The files of a report of run format 1, which kept no index."""
    try:
        systems = Outline.read(run).systems
    except PivotError:
        return set()
    tests = {test for system in systems for test in system.tests}
    tables = [
        "stages",
        "inputs",
        "corpora",
        *map(".".join, product(["scores", "doublings"], tests)),
    ]
    figures = [*map(".".join, product(METRIC_NAMES, tests))]
    figures += [f"training.{system.method}" for system in systems]
    return set(map(".".join, [*product(tables, ["csv", "md", "tex"]), *product(figures, ["pdf"])]))
