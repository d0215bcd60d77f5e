"""Put together `report.html`, and each of its tables and figures as a file."""

import base64
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import jinja2

from fairseq_pivot.evaluation import METRIC_NAMES
from fairseq_pivot.experiment import layout
from fairseq_pivot.experiment.results import selection
from fairseq_pivot.experiment.results.outline import Outline
from fairseq_pivot.experiment.results.reader import BadLine, Direction, Results
from fairseq_pivot.experiment.results.report import answer, figures, run_tables, score_tables
from fairseq_pivot.experiment.results.report.curves import Curves
from fairseq_pivot.experiment.results.report.formats import Table
from fairseq_pivot.experiment.results.report.standings import (
    Standings,
    described,
    has_both_directions,
)

_SAMPLES = 6
_SAMPLE_CHARACTERS = 2000


class Rendered(NamedTuple):
    page: bytes
    files: dict[str, bytes]  # by name
    warnings: list[str]  # about trainings; the page opens with them


class _Answer(NamedTuple):
    """The findings for one direction."""

    direction: Direction
    best: str | None
    bundles: list[str]
    has_other_validation: bool  # some variants have other text, and so do not compete
    statements: dict[str, list[str]]  # by test set


class _Worst(NamedTuple):
    """One system's worst lines of a test set, each with its source and translation."""

    title: str
    direction: Direction
    lines: list[tuple[BadLine, str, str]]


def render(results: Results) -> Rendered:
    curves = {
        folder: Curves.read(results.run / folder / layout.LOG) for folder in results.trainings
    }
    all_standings, counts = Standings.all_of(results), results.counts()
    tables = {
        "scores": list(map(score_tables.scores, all_standings)),
        "fidelity": list(map(score_tables.fidelity, all_standings)),
        "comparisons": list(map(score_tables.comparisons, all_standings)),
        "pivots": list(map(score_tables.pivots, all_standings)),
        "doublings": list(map(score_tables.doublings, all_standings)),
        "systems": [run_tables.systems(results)],
        "stages": [stages := run_tables.stages(results, curves)],
        "data": run_tables.data(results, counts),
    }
    tables = {name: [table for table in found if table.rows] for name, found in tables.items()}
    papers = list(map(score_tables.for_paper, tables["scores"]))
    bars = [[figures.bars(s, metric) for metric in METRIC_NAMES] for s in all_standings]
    swept = [standings for standings in all_standings if selection.series(standings.groups)]
    quality = [figures.quality(standings, metric) for standings in swept for metric in METRIC_NAMES]
    training = list(_training_figures(results, curves))
    warnings = [
        f"{results.trainings[folder].label} ({folder}): {own.trouble}"
        for folder, own in curves.items()
        if own.trouble
    ]
    if public := dict.fromkeys(n for system in results.outline.systems for n in system.pretrained):
        warnings.append(
            f"The leakage guard cannot vouch for the training text of {', '.join(public)}. If it "
            "held the test sentences, the systems that rest on it score too high."
        )

    texts = {f"{table.name}.tex": table.latex_float() for table in papers}
    for table in (table for section in tables.values() for table in section):
        texts |= _table_files(table)
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    for figure in (figure for section in (*bars, quality, training) for figure in section):
        files[f"{figure.name}.pdf"] = figure.pdf

    shared_settings, own_settings = run_tables.shared_settings(results, stages)
    notes = (note for own in counts.values() for note in own["notes"])
    html = _template().render(
        title=_title(results.outline),
        results=results,
        both_directions=has_both_directions(results.outline),
        warnings=[*results.warnings, *warnings],
        answers=[_answer(results, direction, all_standings) for direction in results.directions],
        useful_gain=answer.USEFUL_GAIN,
        colours=figures.method_colours(results.outline),
        tables=tables,
        papers=papers,
        bars=bars,
        quality=quality,
        training=training,
        shared_settings=shared_settings,
        own_settings=own_settings,
        samples=[(standings, _samples(results, standings)) for standings in all_standings],
        worst=[entry for standings in all_standings for entry in _worst(results, standings)],
        data_warnings=dict.fromkeys(note for note in notes if note.startswith("warning")),
        signatures=_signatures(results),
        folder=layout.REPORT_FILES,
    )
    return Rendered(html.encode(errors="replace"), files, warnings)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment.get_template("report.html")


def _table_files(table: Table) -> dict[str, str]:
    # Without the byte order mark, Excel does not read a CSV file as UTF-8.
    texts = {"csv": "\ufeff" + table.csv(), "md": table.markdown(), "tex": table.latex()}
    return {f"{table.name}.{suffix}": text for suffix, text in texts.items()}


def _title(outline: Outline) -> str:
    arrow = "↔" if has_both_directions(outline) else "→"
    through = f" through {', '.join(outline.pivots)}" if outline.pivots else ""
    return f"{outline.source} {arrow} {outline.target}{through}"


def _answer(results: Results, direction: Direction, all_standings: list[Standings]) -> _Answer:
    systems = results.systems_for(direction)
    groups = selection.grouped(systems)
    best = selection.best_setup(groups)
    return _Answer(
        direction,
        described(best, results.outline) if best else None,
        selection.best_seed(groups[best]).bundles if best else [],
        len({system.valid_text for system in systems if system.valid_bleu is not None}) > 1,
        {
            standings.title: list(answer.statements(standings, best))
            for standings in all_standings
            if standings.test.direction == direction
        },
    )


def _training_figures(results: Results, curves: Mapping[str, Curves]) -> Iterator[figures.Drawn]:
    """A figure for each method's best system in each direction, if it was trained."""
    outline, numbers = results.outline, run_tables.stage_numbers(results)
    for direction in results.directions:
        groups, pair = selection.grouped(results.systems_for(direction)), "-".join(direction)
        leaders = selection.best_of_each_method(groups)
        for setup in (setup for setup in groups if setup in leaders):
            plan = selection.best_seed(groups[setup]).plan
            if folders := [f for f in plan.trainings if f in curves and curves[f].updates]:
                stages = ", ".join(f"#{numbers[f]} {results.trainings[f].label}" for f in folders)
                yield figures.training(
                    f"training.{setup.method}" + f"@{pair}" * (direction[0] != outline.source),
                    selection.label(setup, outline) + f", {pair}" * has_both_directions(outline),
                    f"{described(setup, outline)}, seed {plan.seed}: {stages}.",
                    figures.method_colours(outline)[setup.method],
                    {numbers[folder]: curves[folder] for folder in folders},
                )


def _samples(
    results: Results, standings: Standings
) -> dict[int, list[tuple[str, str | None, str]]]:
    """Evenly spread test lines by number: the name, method and text of each version of one."""
    leaders = selection.best_of_each_method(standings.groups)
    systems = (selection.best_seed(standings.groups[setup]) for setup in leaders)
    lines = list(results.samples(standings.test, systems).items())
    names = ["source", "reference", *map(standings.label, leaders)]
    methods = [None, None, *(setup.method for setup in leaders)]
    return {
        number: list(zip(names, methods, (t[:_SAMPLE_CHARACTERS] for t in texts), strict=True))
        for number, texts in lines[:: -(-len(lines) // _SAMPLES) or 1]
    }


def _worst(results: Results, standings: Standings) -> Iterator[_Worst]:
    """The worst lines of each method's best system."""
    for setup in selection.best_of_each_method(standings.groups):
        system = selection.best_seed(standings.groups[setup])
        worst = system.tests[standings.test].fidelity.worst
        texts = results.samples(standings.test, [system]) if worst else {}
        lines = [
            (bad, own[0][:_SAMPLE_CHARACTERS], own[-1][:_SAMPLE_CHARACTERS])
            for bad in worst
            if (own := texts.get(bad.line))
        ]
        if lines:
            yield _Worst(f"{standings.label(setup)} on {standings.title}", setup.direction, lines)


def _signatures(results: Results) -> list[tuple[str, str]]:
    """Each metric's signature. One that differs between the directions is given for each."""
    found: dict[tuple[str, str], set[str]] = {}
    for system in results.systems:
        for scored in system.tests.values():
            for metric, signature in scored.signatures.items():
                found.setdefault((METRIC_NAMES[metric], signature), set()).add(system.plan.target)
    return [
        (name if len(targets) == len(results.directions) else f"{name}, into {min(targets)}", text)
        for (name, text), targets in found.items()
    ]
