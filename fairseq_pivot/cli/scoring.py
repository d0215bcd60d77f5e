"""The subcommand `score`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from fairseq_pivot.cli.streams import Encoding, Json, print_lines, printable, read_input
from fairseq_pivot.errors import PivotError
from fairseq_pivot.evaluation import FIDELITY_NAMES, METRIC_NAMES

commands = typer.Typer()


@commands.command()
def score(
    systems: Annotated[
        list[Path],
        Argument(help="Translations, or - for standard input. The first is the baseline."),
    ],
    references: Annotated[
        list[Path], Option("--reference", "-r", help="A reference file; repeat for several.")
    ],
    source: Annotated[
        Path | None, Option(help="The source text, to count the lines that keep its numbers.")
    ] = None,
    metrics: Annotated[
        list[str] | None, Option("--metric", "-m", help="bleu, chrf or ter; by default all.")
    ] = None,
    language: Annotated[
        str | None, Option(help="The target language's code; it lets ja and ko use MeCab.")
    ] = None,
    resamples: Annotated[int, Option(help="For the bootstrap between systems.")] = 1000,
    workers: Annotated[int | None, Option(min=1, help="By default one for each core.")] = None,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """BLEU, chrF and TER as sacreBLEU gives them; for several systems, a paired bootstrap."""
    from fairseq_pivot.evaluation import fidelity, scores, significance

    texts = _read_aligned([*references, *systems, *filter(None, [source])], encoding)
    hypotheses = [texts[path] for path in systems]
    against = [texts[path] for path in references], language, metrics or scores.METRICS, workers
    results: list[dict[str, dict[str, Any]]]
    if len(systems) == 1:
        one = scores.score(hypotheses[0], *against)
        results = [
            {m: {"score": getattr(one, m), "signature": s} for m, s in one.signatures.items()}
        ]
    else:
        estimates = significance.paired_bootstrap(hypotheses, *against, resamples)
        results = [{m: asdict(estimate) for m, estimate in row.items()} for row in estimates]
    if source:
        for row, lines in zip(results, hypotheses, strict=True):
            row |= {k: v._asdict() for k, v in fidelity.fidelity(texts[source], lines).items()}
    named = list(zip(map(str, systems), results, strict=True))
    if as_json:
        print_lines([json.dumps([{"system": name, **row} for name, row in named], indent=2)])
        return
    for name, row in named:
        scored = (_score_line(key, **row[key]) for key in row if key in METRIC_NAMES)
        kept = (_fidelity_line(key, **row[key]) for key in row if key in FIDELITY_NAMES)
        print_lines([printable(name), *scored, *kept])


def _read_aligned(paths: list[Path], encoding: str) -> dict[Path, list[str]]:
    """The lines of each file. All must have equally many."""
    texts = {path: list(read_input(path, encoding)) for path in dict.fromkeys(paths)}
    first = texts[paths[0]]
    for path, lines in texts.items():
        if len(lines) != len(first):
            blank_end = not max(lines, first, key=len)[-1].strip()
            raise PivotError(
                f"{path} has {len(lines):,} lines, but {paths[0]} has {len(first):,}. "
                + ("The longer one ends in a blank line." if blank_end else "They must match.")
            )
    return texts


def _score_line(metric: str, score: float, signature: str, **bootstrap: float | None) -> str:
    line = f"  {METRIC_NAMES[metric]:4} {score:6.2f}"
    if bootstrap:
        verdict = "baseline" if bootstrap["p_value"] is None else f"p = {bootstrap['p_value']:.4f}"
        line += f" ± {bootstrap['margin']:4.2f}  {verdict:10}"
    return f"{line}  {signature}"


def _fidelity_line(name: str, score: float | None, lines: int) -> str:
    if score is None:
        return f"  {FIDELITY_NAMES[name]}: none in the source"
    kept = round(score * lines / 100)
    return f"  {FIDELITY_NAMES[name]}: kept in {kept:,} of {lines:,} lines ({score:.1f}%)"
