"""The report's tables."""

from collections.abc import Mapping

from fairseq_pivot.evaluation import METRIC_NAMES
from fairseq_pivot.experiment.results.report import answer
from fairseq_pivot.experiment.results.report.answer import Groups
from fairseq_pivot.experiment.results.report.curves import Curves
from fairseq_pivot.experiment.results.report.findings import Findings, Training
from fairseq_pivot.experiment.results.report.formats import Cell, Table
from fairseq_pivot.experiment.results.report.intervals import estimate


def scores(groups: Groups, test: str) -> Table:
    bounds = [estimate(groups[p], test).value for p in groups if p.method == "upper_bound"]
    rows: list[list[Cell]] = []
    for point, results in groups.items():
        own = [estimate(results, test, metric) for metric in METRIC_NAMES]
        direct = answer.baseline(groups, point, "direct")
        gain = estimate(results, test, minus=groups[direct]) if direct else None
        share = 100 * own[0].value / bounds[0] if any(bounds) else None
        rows.append([*point, len(results), *own, gain, share, answer.valid_bleu(results)])
    columns = ["Method", "Pivot pairs", "Direct pairs", "Seeds", *METRIC_NAMES.values()]
    columns += ["Gain over direct", "% of upper bound", "Validation BLEU"]
    return Table(f"scores.{test}", f"Scores on {test}", columns, rows).without_empty_columns()


def doublings(groups: Groups, test: str) -> Table:
    rows: list[list[Cell]] = [
        [
            *(step.larger.method, step.larger.direct_size),
            *(step.smaller.pivot_size, step.larger.pivot_size),
            *(step.gain.seeds, step.gain, step.verdict),
        ]
        for points in answer.series(groups)
        for step in answer.doublings(groups, points, test)
    ]
    columns = ["Method", "Direct pairs", "From", "To", "Seeds", "BLEU for a doubling", "Verdict"]
    return Table(f"doublings.{test}", f"The gain from more pivot pairs on {test}", columns, rows)


def stages(curves: Mapping[Training, Curves]) -> Table:
    rows: list[list[Cell]] = [
        [
            *(training.label, course.updates, course.best_accuracy),
            None if training.seconds is None else training.seconds / 60,
            training.folder,
        ]
        for training, course in curves.items()
    ]
    columns = ["Stage", "Updates", "Validation accuracy (%)", "Minutes", "Folder"]
    return Table("stages", "Time for each stage", columns, rows)


def data(findings: Findings) -> list[Table]:
    counts = findings.counts
    reasons = list(dict.fromkeys(reason for i in counts["inputs"] for reason in i["dropped"]))
    inputs = [
        [i["name"], i["read"], *(i["dropped"].get(reason) for reason in reasons), i["kept"]]
        for i in counts["inputs"]
    ]
    kinds = ("leaked", "leaked_through_pivot", "valid")
    corpora = [
        [name, size, *(counts[kind].get(name) for kind in kinds)]
        for name, size in (counts["train"] | counts["extra"]).items()
    ]
    removed = ["Removed as leaks", "Removed through the pivot"]
    return [
        Table(
            "inputs", "Cleaning", ["Input", "Read", *map(str.capitalize, reasons), "Kept"], inputs
        ),
        Table(
            "corpora", "After splitting", ["Corpus", "Training", *removed, "Validation"], corpora
        ),
    ]
