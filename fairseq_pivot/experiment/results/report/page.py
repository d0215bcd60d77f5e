"""`report.html`, and beside it the folder `report` with each table and figure as a file."""

import base64
from pathlib import Path

import jinja2

from fairseq_pivot.evaluation import METRIC_NAMES
from fairseq_pivot.experiment.results.report import answer, figures, tables
from fairseq_pivot.experiment.results.report.answer import Groups
from fairseq_pivot.experiment.results.report.curves import Curves
from fairseq_pivot.experiment.results.report.findings import Findings
from fairseq_pivot.files import read_written_lines, write_whole

_SAMPLES = 6
_SAMPLE_CHARACTERS = 2000


def write_report(findings: Findings, page: Path, folder: Path) -> list[str]:
    """Returns the warnings that the page opens with."""
    groups = findings.by_point()
    tests = list(findings.tests) if groups else []
    curves = {training: Curves.read(training.log) for training in findings.trainings}
    leaders = answer.best_of_each_method(groups)
    swept = tests if answer.series(groups) else []
    sections = {
        "doublings": [tables.doublings(groups, test) for test in swept],
        "scores": [tables.scores(groups, test) for test in tests],
        "data": tables.data(findings),
        "stages": [tables.stages(curves)],
    }
    drawn = {
        "quality": [figures.quality(groups, t, metric) for t in swept for metric in METRIC_NAMES],
        "courses": [figures.course(groups[point][0], curves) for point in leaders],
    }
    warnings = [f"{t.label} ({t.folder}): {c.trouble}" for t, c in curves.items() if c.trouble]

    folder.mkdir(exist_ok=True)
    for table in (table for section in sections.values() for table in section):
        texts = {"csv": "\ufeff" + table.csv(), "md": table.markdown(), "tex": table.latex()}
        for suffix, text in texts.items():
            write_whole(folder / f"{table.name}.{suffix}", text.encode(errors="replace"))
    for figure in (figure for section in drawn.values() for figure in section):
        write_whole(folder / f"{figure.name}.pdf", figure.pdf)

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    best = answer.best_system(groups)
    html = environment.get_template("report.html").render(
        findings=findings,
        best=best,
        bundles=max(groups[best], key=lambda r: r.valid_bleu or 0).bundles if best else [],
        statements={test: list(answer.statements(groups, test)) for test in tests},
        useful_gain=answer.USEFUL_GAIN,
        warnings=warnings,
        samples={test: _samples(findings, groups, test) for test in tests},
        signatures={
            METRIC_NAMES[metric]: signature
            for result in findings.results
            for scored in result.tests.values()
            for metric, signature in scored.signatures.items()
        },
        folder=folder.name,
        **sections,
        **drawn,
    )
    write_whole(page, html.encode(errors="replace"))
    return warnings


def _samples(findings: Findings, groups: Groups, test: str) -> dict[int, dict[str, str]]:
    """By line number, evenly spread lines as each method's best system translates them."""
    files = dict(zip(("source", "reference"), findings.tests[test], strict=True))
    for point in answer.best_of_each_method(groups):
        files[point.method] = groups[point][0].tests[test].hypotheses
    texts = {name: read_written_lines(file) for name, file in files.items()}
    rows = [row for row, line in enumerate(texts["source"]) if line.strip()]
    return {
        row + 1: {name: lines[row][:_SAMPLE_CHARACTERS] for name, lines in texts.items()}
        for row in rows[:: -(-len(rows) // _SAMPLES)]
    }
