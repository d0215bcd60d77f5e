"""The tables of one test set: scores, fidelity, comparisons, pivots and the gain from more text."""

from dataclasses import replace
from statistics import mean

from fairseq_pivot.evaluation import FIDELITY_NAMES, METRIC_NAMES
from fairseq_pivot.experiment.results import selection
from fairseq_pivot.experiment.results.outline import Outline
from fairseq_pivot.experiment.results.reader import Setup
from fairseq_pivot.experiment.results.report import answer
from fairseq_pivot.experiment.results.report.formats import Cell, Emphasis, Exact, Row, Table
from fairseq_pivot.experiment.results.report.intervals import LEVEL
from fairseq_pivot.experiment.results.report.standings import Standings

_MARKS = {"direct": "†", "cascade": "‡", "variant": "§"}  # by the kind of reference
_SIGNS = {"bleu": 1, "chrf": 1, "ter": -1}  # of a change for the better


def naming(setup: Setup, outline: Outline) -> dict[str, Cell]:
    """The cells that say which setup a row is about."""
    pivots = "+".join(setup.pivots) if selection.has_several_pivots(outline) else None
    return {
        "Method": setup.method,
        "Variant": setup.variant,
        "Pivots": pivots,
        "Pivot pairs": setup.pivot_size,
        "Direct pairs": setup.direct_size,
    }


def scores(standings: Standings) -> Table:
    """Every setup's scores, the best in bold and significant gains marked."""
    groups = standings.groups
    found = {setup: {m: standings.score(setup, m) for m in METRIC_NAMES} for setup in groups}
    rivals = [found[setup] for setup in groups if setup.role != "upper_bound"]
    bounds = {s.variant: found[s]["bleu"].value for s in groups if s.role == "upper_bound"}

    def emphasis(setup: Setup, metric: str, references: dict[str, Setup]) -> Emphasis:
        sign = _SIGNS[metric]
        own, *all_shown = (round(sign * s[metric].value, 1) for s in (found[setup], *rivals))
        is_best = len(rivals) > 1 and setup.role != "upper_bound" and own == max(all_shown)
        gains = {kind: standings.score(setup, metric, other) for kind, other in references.items()}
        better = (kind for kind, g in gains.items() if g.is_significant and sign * g.value > 0)
        return Emphasis(is_best, "".join(_MARKS[kind] for kind in better))

    rows, compared = [], set[str]()
    for setup, systems in groups.items():
        references, bound = standings.references(setup), bounds.get(setup.variant)
        direct = references.get("direct")
        cells: dict[str, Cell] = {
            **naming(setup, standings.outline),
            "Seeds": len(systems),
            **{name: found[setup][metric] for metric, name in METRIC_NAMES.items()},
            "Gain over direct": standings.score(setup, minus=direct) if direct else None,
            "% of upper bound": 100 * found[setup]["bleu"].value / bound if bound else None,
            "Validation BLEU": selection.valid_bleu(systems),
        }
        marked = {name: emphasis(setup, m, references) for m, name in METRIC_NAMES.items()}
        rows.append(Row(cells, marked, setup.method))
        compared.update(references)
    note = _legend(standings, compared, bool(bounds))
    return Table(f"scores.{standings.name}", f"Scores on {standings.title}", rows, note)


def fidelity(standings: Standings) -> Table:
    """The percentage of lines that keep their numbers, placeholders and tags, over the seeds."""
    rows, lines = [], {}
    for setup, systems in standings.groups.items():
        cells: dict[str, Cell] = {}
        for key, name in FIDELITY_NAMES.items():
            seeds = (system.tests[standings.test].fidelity.kept.get(key) for system in systems)
            if found := [kept for kept in seeds if kept and kept.score is not None]:
                cells[f"{name} (%)"] = mean(kept.score or 0.0 for kept in found)
                lines[key] = found[0].lines
        if cells:
            rows.append(Row(naming(setup, standings.outline) | cells, method=setup.method))
    counts = ", ".join(f"{count:,} with {key}" for key, count in lines.items())
    title = f"Lines that keep their numbers, placeholders and tags, on {standings.title}"
    return Table(f"fidelity.{standings.name}", title, rows, f"Of the source's lines: {counts}.")


def _legend(standings: Standings, compared: set[str], has_upper_bound: bool) -> str:
    variant = selection.one_line(standings.first_variant or "")
    several = any(len(setup.pivots) > 1 for setup in standings.groups)
    names = {
        "direct": "the direct baseline",
        "cascade": "the cascade" + " through its best pivot" * several,
        "variant": f"the same method in the variant {variant}",
    }
    text = "± marks a 95% interval. The best score is bold"
    text += ", the upper bound aside." if has_upper_bound else "."
    if marks := [f"{names[kind]} ({mark})" for kind, mark in _MARKS.items() if kind in compared]:
        text += f" Marks: better than {' or '.join(marks)}, at p < {LEVEL} in a paired bootstrap."
    return text


def for_paper(scores: Table) -> Table:
    """The table of scores cut down to the metrics and the columns that tell its rows apart."""
    seeds = {row.cells["Seeds"] for row in scores.rows}
    cut = scores.without("Gain over direct", "% of upper bound", "Validation BLEU")
    for column in ("Pivot pairs", "Direct pairs"):
        others = {"Method", "Variant", "Pivots", "Pivot pairs", "Direct pairs"} - {column}
        if len({tuple(row.cells[name] for name in others) for row in cut.rows}) == len(cut.rows):
            cut = cut.without(column)
    mean = ""
    if len(seeds) == 1:
        cut = cut.without("Seeds")
        mean = f", each the mean of {seeds.pop()} seeds" if seeds != {1} else ""
    return replace(cut, name=cut.name.replace("scores", "paper", 1), title=cut.title + mean)


def comparisons(standings: Standings) -> Table:
    """Each setup's difference in BLEU from its references, with the p-value."""
    rows = [
        Row(
            naming(setup, standings.outline)
            | {"Compared with": standings.label(other)}
            | _difference(standings, setup, other),
            method=setup.method,
        )
        for setup in standings.groups
        for other in standings.references(setup).values()
    ]
    return Table(f"comparisons.{standings.name}", f"Comparisons on {standings.title}", rows)


def pivots(standings: Standings) -> Table:
    rows = [
        Row(
            naming(setup, standings.outline)
            | {"Validation BLEU": selection.valid_bleu(standings.groups[setup])}
            | {"BLEU": standings.score(setup)}
            | ({} if setup == ranking[0] else _difference(standings, setup, ranking[0])),
            method=setup.method,
        )
        for ranking in answer.pivot_rankings(standings)
        for setup in ranking
    ]
    title = f"Each pivot against the best, on {standings.title}"
    return Table(f"pivots.{standings.name}", title, rows).without("Direct pairs")


def _difference(standings: Standings, setup: Setup, other: Setup) -> dict[str, Cell]:
    gain = standings.score(setup, minus=other)
    return {"Difference in BLEU": gain, "p": Exact(round(gain.p_value, 4))}


def doublings(standings: Standings) -> Table:
    rows = [
        Row(
            naming(step.larger, standings.outline)
            | {"From": step.smaller.pivot_size, "To": step.larger.pivot_size}
            | {"Seeds": step.gain.seeds, "BLEU for a doubling": step.gain, "Verdict": step.verdict},
            method=step.larger.method,
        )
        for series in selection.series(standings.groups)
        for step in answer.doublings(standings, series)
    ]
    title = f"The gain from more pivot pairs on {standings.title}"
    return Table(f"doublings.{standings.name}", title, rows).without("Pivot pairs")
