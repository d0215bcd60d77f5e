"""The tables about a run as a whole: its systems, its training stages and its data."""

from collections.abc import Mapping
from statistics import mean
from typing import Any

from fairseq_pivot.experiment.results import selection
from fairseq_pivot.experiment.results.reader import Results, SystemResult
from fairseq_pivot.experiment.results.report.curves import Curves
from fairseq_pivot.experiment.results.report.formats import Cell, Exact, Row, Table
from fairseq_pivot.experiment.results.report.score_tables import naming
from fairseq_pivot.experiment.results.report.standings import has_both_directions


def stage_numbers(results: Results) -> dict[str, int]:
    """By folder, the number under which the page refers to a training."""
    return {folder: number for number, folder in enumerate(results.outline.trainings, 1)}


def systems(results: Results) -> Table:
    """Each setup's architecture, training time and stages."""
    numbers, plans, rows = stage_numbers(results), results.outline.trainings, []
    for direction in results.directions:
        for setup, seeds in selection.grouped(results.systems_for(direction)).items():
            plan = selection.best_seed(seeds).plan
            architectures = dict.fromkeys(plans[folder].architecture for folder in plan.trainings)
            seconds = [s for seed in seeds if (s := _training_seconds(results, seed)) is not None]
            cells: dict[str, Cell] = {
                **naming(setup, results.outline),
                "Direction": "-".join(direction) if has_both_directions(results.outline) else None,
                "Architecture": ", ".join(filter(None, architectures)) or None,
                "Pretrained": ", ".join(plan.pretrained) or None,
                "Training minutes": mean(seconds) / 60 if seconds else None,
                "Stages": " ".join(f"#{numbers[folder]}" for folder in plan.trainings),
            }
            rows.append(Row(cells, method=setup.method))
    return Table("systems", "What each system is built from", rows)


def _training_seconds(results: Results, system: SystemResult) -> float | None:
    """The time of all trainings behind a system, or None if the record of one is gone."""
    trainings = [results.trainings.get(folder) for folder in system.plan.trainings]
    known = [t.seconds for t in trainings if t and t.seconds is not None]
    return float(sum(known)) if len(known) == len(trainings) else None


def stages(results: Results, curves: Mapping[str, Curves]) -> Table:
    """The settings, progress and time of each training that has begun."""
    numbers, rows = stage_numbers(results), []
    keys = dict.fromkeys(key for t in results.trainings.values() for key in t.plan.settings)
    for folder, training in results.trainings.items():
        cells: dict[str, Cell] = {
            "Stage": training.label,
            "Updates": curves[folder].updates,
            "Validation accuracy (%)": curves[folder].best_accuracy,
            "Minutes": None if training.seconds is None else training.seconds / 60,
            "Folder": folder,
            "#": numbers[folder],
            "architecture": training.plan.architecture,
        }
        for key in keys:
            value = training.plan.settings.get(key)
            cells[key] = Exact(value) if isinstance(value, float) else value
        rows.append(Row(cells))
    return Table("stages", "Settings and time of each stage", rows)


def shared_settings(results: Results, stages: Table) -> tuple[dict[str, str], Table]:
    """Split the table of stages for the page: the settings that all share, and the rest."""
    keys = ["architecture", *(key for t in results.trainings.values() for key in t.plan.settings)]
    values = {key: {row.text(key) for row in stages.rows} for key in keys if key in stages.columns}
    shared = {key: texts.pop() for key, texts in values.items() if len(texts) == 1}
    rows = [
        Row({"#": None} | {k: v for k, v in row.cells.items() if k != "Folder"} | row.cells)
        for row in stages.without(*shared).rows
    ]
    return shared, Table(stages.name, stages.title, rows)


def data(results: Results, counts: Mapping[str, dict[str, Any]]) -> list[Table]:
    """What cleaning and splitting removed, once for each set of variants with the same text."""
    distinct = [c for n, c in enumerate(counts.values()) if c not in list(counts.values())[:n]]
    tables = []
    for number, own in enumerate(distinct, 1):
        variants = (s.variant for s in results.outline.systems if counts.get(s.text) == own)
        names = ", ".join(filter(None, dict.fromkeys(variants)))
        suffix, scope = f"@{number}" * (number > 1), f" ({names})" * (len(distinct) > 1)
        tables.append(Table(f"inputs{suffix}", f"Cleaning{scope}", _inputs(own)))
        tables.append(Table(f"corpora{suffix}", f"After splitting{scope}", _corpora(own)))
    return tables


def _inputs(counts: dict[str, Any]) -> list[Row]:
    reasons = dict.fromkeys(reason for entry in counts["inputs"] for reason in entry["dropped"])
    return [
        Row(
            {"Input": entry["name"], "Read": entry["read"]}
            | {reason.capitalize(): entry["dropped"].get(reason) for reason in reasons}
            | {"Kept": entry["kept"]}
        )
        for entry in counts["inputs"]
    ]


def _corpora(counts: dict[str, Any]) -> list[Row]:
    columns = {
        "Removed as leaks": "leaked",
        "Removed through the pivot": "leaked_through_pivot",
        "Validation": "valid",
    }
    return [
        Row(
            {"Corpus": name, "Training": size}
            | {c: counts[k].get(name) for c, k in columns.items()}
        )
        for name, size in (counts["train"] | counts["extra"]).items()
    ]
