"""`fairseq-pivot report`: from a run's folder, finished or not, to its report."""

import os
from pathlib import Path

import numpy as np

from fairseq_pivot.corpus.splits import COUNTS
from fairseq_pivot.evaluation.report.findings import Findings, Point, Result, Scored, Training
from fairseq_pivot.experiment import actions
from fairseq_pivot.experiment.outline import Outline, PlannedSystem
from fairseq_pivot.experiment.progress import console
from fairseq_pivot.experiment.run_folder import REPORT, REPORT_FILES, read_manifest, remove_report
from fairseq_pivot.experiment.steps import DONE, LOG
from fairseq_pivot.files import read_json


def report(run: Path) -> None:
    from fairseq_pivot.evaluation.report.page import write_report

    findings = read_findings(run)
    remove_report(run)
    for warning in write_report(findings, run / REPORT, run / REPORT_FILES):
        console.print(f"warning: {warning}")
    console.print(f"The report is {os.path.relpath(run / REPORT)}.")


def read_findings(run: Path) -> Findings:
    read_manifest(run)
    outline = Outline.read(run)
    text, languages = run / outline.text, outline.languages
    trainings = {
        place: _training(run, place) for system in outline.systems for place in system.trainings
    }
    return Findings(
        languages=languages,
        results=[_result(s, run, trainings) for s in outline.systems if s.is_done(run)],
        planned=len(outline.systems),
        trainings=[training for training in trainings.values() if training.log.is_file()],
        tests={
            name: tuple(
                text / "test" / f"{name}.{languages[side]}" for side in ("source", "target")
            )
            for name in outline.systems[0].tests
        },
        counts=read_json(text / COUNTS),
        versions=outline.versions,
    )


def _training(run: Path, place: str) -> Training:
    _, stage, pair, _ = Path(place).name.split(".")
    done = run / place / DONE
    seconds = read_json(done)["seconds"] if done.is_file() else None
    return Training(f"{stage} {pair}", place, run / place / LOG, seconds)


def _result(system: PlannedSystem, run: Path, trainings: dict[str, Training]) -> Result:
    def scored(folder: Path) -> Scored:
        scores, resamples = (read_json(folder / n) for n in (actions.SCORES, actions.RESAMPLES))
        draws = {metric: np.array(values) for metric, values in resamples.items()}
        text = folder / actions.HYPOTHESES
        return Scored(scores, draws, scores.pop("signatures"), text, text.read_bytes().count(b"\n"))

    return Result(
        Point(system.method, system.pivot_size, system.direct_size),
        system.seed,
        read_json(run / system.valid / actions.SCORES)["bleu"] if system.valid else None,
        {name: scored(run / place) for name, place in system.tests.items()},
        [trainings[place] for place in system.trainings if trainings[place].log.is_file()],
        [f"{place}/{actions.BUNDLE}" for place in system.bundles],
    )
