"""`results.json`, and the table and samples that end a run."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Table

from fairseq_pivot.evaluation import METRIC_NAMES
from fairseq_pivot.experiment import actions
from fairseq_pivot.experiment.outline import Outline, PlannedSystem
from fairseq_pivot.experiment.progress import console
from fairseq_pivot.experiment.run_folder import RESULTS
from fairseq_pivot.files import read_json, read_written_lines, write_json
from fairseq_pivot.inference.bundle import add_scores
from fairseq_pivot.text.normalise import normalise

_SAMPLES = 3
_SWEEP = {"pivot_size": "pivot pairs", "direct_size": "direct pairs", "seed": "seed"}
_SCORES = METRIC_NAMES | {"valid_bleu": "valid BLEU", "zero_shot_bleu": "zero-shot"}

Row = dict[str, Any]


def write_results(outline: Outline, run: Path) -> list[Row]:
    """One row for each finished system and test set; with no test set, one with no scores."""
    rows = []
    for system in outline.systems:
        if system.is_done(run):
            own = [_row(system, test, run) for test in system.tests] or [_row(system, None, run)]
            if len(system.bundles) == 1 and system.tests:
                keys = (*METRIC_NAMES, "signature")
                scores = {row["test"]: {key: row[key] for key in keys} for row in own}
                add_scores(run / own[0]["models"][0], scores)
            rows += own
    write_json(run / RESULTS, rows)
    return rows


def _row(system: PlannedSystem, test: str | None, run: Path) -> Row:
    def scores(step: str | None) -> dict[str, Any]:
        return read_json(run / step / actions.SCORES) if step else {}

    step = system.tests.get(test or "")
    found = scores(step)
    signatures = (f"{_SCORES[k]}|{text}" for k, text in found.get("signatures", {}).items())
    return {
        "method": system.method,
        **{key: getattr(system, key) for key in _SWEEP},
        "test": test,
        **{metric: found.get(metric) for metric in METRIC_NAMES},
        "valid_bleu": scores(system.valid).get("bleu"),
        "zero_shot_bleu": scores(system.zero_shot.get(test or "")).get("bleu"),
        "signature": " ".join(signatures) or None,
        "hypotheses": f"{step}/{actions.HYPOTHESES}" if step else None,
        "models": [f"{bundle}/{actions.BUNDLE}" for bundle in system.bundles],
    }


def show_results(rows: Sequence[Row], outline: Outline, run: Path) -> None:
    source, target = outline.languages["source"], outline.languages["target"]
    best: dict[str, Row] = {}
    for row in sorted(rows, key=lambda row: -(row["valid_bleu"] or 0)):
        best.setdefault(row["method"], row)  # of each method, as chosen on validation text
    if test := rows[0]["test"]:
        prefix = run / outline.text / "test" / test
        texts = {"source": Path(f"{prefix}.{source}"), "reference": Path(f"{prefix}.{target}")}
        _show_samples(texts | {method: run / row["hypotheses"] for method, row in best.items()})
        _show_tables(rows)
    else:
        console.print(
            f"\nNothing is scored, because there is no {source}-{target} test text. "
            "Name some with data.test."
        )
    ranked = ", the best on validation text first" if rows[0]["valid_bleu"] is not None else ""
    console.print(f"\nTo translate a file{ranked}:")
    for method, row in best.items():
        bundles = shlex.join(os.path.relpath(run / bundle) for bundle in row["models"])
        console.print(f"  fairseq-pivot translate {bundles} < text.{source}  # {method}")
    console.print(f"\nThe results are in {os.path.relpath(run / RESULTS)}.")


def _show_samples(texts: dict[str, Path]) -> None:
    sides = zip(*map(read_written_lines, texts.values()), strict=True)
    width = max(map(len, texts))
    for lines in [lines for lines in sides if lines[0].strip()][:_SAMPLES]:
        console.print()
        for name, line in zip(texts, lines, strict=True):
            console.print(f"{name:>{width}}: {normalise(line)[:300]}")


def _show_tables(rows: Sequence[Row]) -> None:
    pivot_rows = [row for row in rows if row["pivot_size"]] or rows
    swept = [key for key in _SWEEP if len({row[key] for row in pivot_rows}) > 1]
    for test in dict.fromkeys(row["test"] for row in rows):
        table = Table(test, box=box.SIMPLE_HEAD, pad_edge=False)
        for heading in [*(_SWEEP[key] for key in swept), *_SCORES.values()]:
            table.add_column(heading, justify="right")
        for row in (row for row in rows if row["test"] == test):
            scores = ("" if row[key] is None else f"{row[key]:.1f}" for key in _SCORES)
            table.add_row(row["method"], *(f"{row[key]:,}" for key in swept), *scores)
        console.print(table)
    console.print(rows[0]["signature"].replace(" ", "\n"))
