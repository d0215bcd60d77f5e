"""Subcommands for finished models: translate, score, export and inspect."""

import json
import logging
import os
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, cast

import typer
from typer import Argument, Option

from fairseq_pivot.errors import PivotError
from fairseq_pivot.evaluation import METRIC_NAMES
from fairseq_pivot.installation import check_fairseq

logger = logging.getLogger(__name__)
commands = typer.Typer()

Encoding = Annotated[str, Option(help="Of the input, unless it starts with a byte-order mark.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


@commands.command()
def translate(
    bundles: Annotated[list[Path], Argument(help="A bundle, or two for a cascade.")],
    text: Annotated[
        Path, Option("--input", help="A file to translate, or - for standard input.")
    ] = Path("-"),
    beam_size: Annotated[int, Option("--beam-size", "--beam", help="1 is greedy search.")] = 5,
    length_penalty: Annotated[float, Option(help="More gives longer translations.")] = 1,
    n_best: Annotated[
        int | None, Option(help="Print up to this many rows a line: its number, a score, the text.")
    ] = None,
    threads: Annotated[int | None, Option(help="By default one for each core.")] = None,
    device: Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    precision: Annotated[str, Option(help="auto (int8 on a CPU), float32, float16...")] = "auto",
    shortlist: Annotated[
        bool, Option("--shortlist", help="Faster, but a line's neighbours can change its result.")
    ] = False,
    encoding: Encoding = "utf-8",
    quiet: Annotated[bool, Option("--quiet", help="Show no progress.")] = False,
) -> None:
    """Translate raw text from standard input to standard output, line for line."""
    from fairseq_pivot.inference.stream import chunks, with_progress
    from fairseq_pivot.inference.translator import Translator

    translator = Translator(
        *bundles,
        beam_size=beam_size,
        threads=threads,
        device=device,
        precision=precision,
        shortlist=shortlist,
        length_penalty=length_penalty,
    )
    wanted = 1 if n_best is None else n_best
    translator.n_best([], wanted)  # a wrong number is refused before any waiting for input
    typed = str(text) == "-" and os.isatty(0)
    arriving = chunks(_read(text, encoding), eager=typed or not shortlist)
    done = 0
    for chunk in arriving if typed or quiet else with_progress(arriving):
        _print(
            f"{number}\t{score:.4f}\t{translation}" if n_best else translation
            for number, hypotheses in enumerate(translator.n_best(chunk, wanted), done + 1)
            for translation, score in hypotheses
        )
        done += len(chunk)


@commands.command()
def score(
    systems: Annotated[
        list[Path],
        Argument(help="Translations, or - for standard input. The first is the baseline."),
    ],
    references: Annotated[
        list[Path], Option("--reference", "-r", help="A reference file; repeat for several.")
    ],
    metrics: Annotated[
        list[str] | None, Option("--metric", "-m", help="bleu, chrf or ter; by default all.")
    ] = None,
    language: Annotated[
        str | None, Option(help="The target language: zh, ja and ko have their own tokenizers.")
    ] = None,
    resamples: Annotated[int, Option(help="For the bootstrap between systems.")] = 1000,
    workers: Annotated[int | None, Option(min=1, help="By default one for each core.")] = None,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """BLEU, chrF and TER as sacreBLEU gives them; for several systems, a paired bootstrap."""
    from fairseq_pivot.evaluation import scores, significance

    texts = _read_aligned([*references, *systems], encoding)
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
    named = list(zip(map(str, systems), results, strict=True))
    if as_json:
        _print([json.dumps([{"system": name, **row} for name, row in named], indent=2)])
        return
    for name, row in named:
        _print([_printable(name), *(_score_line(metric, **entry) for metric, entry in row.items())])


def _read_aligned(paths: list[Path], encoding: str) -> dict[Path, list[str]]:
    """The lines are not normalised, because sacreBLEU's command does not normalise them."""
    texts = {path: list(_read(path, encoding)) for path in dict.fromkeys(paths)}
    first = texts[paths[0]]
    for path, lines in texts.items():
        if len(lines) != len(first):
            blank_end = not max(lines, first, key=len)[-1].strip()
            raise PivotError(
                f"{path} has {len(lines):,} lines, but {paths[0]} has {len(first):,}. "
                + ("The longer one ends in a blank line." if blank_end else "They must match.")
            )
        if not all(unicodedata.is_normalized("NFC", line) for line in lines):
            logger.warning(f"{path} is not in Unicode NFC, so equal words may count as different.")
    return texts


def _score_line(metric: str, score: float, signature: str, **bootstrap: float | None) -> str:
    line = f"  {METRIC_NAMES[metric]:4} {score:6.2f}"
    if bootstrap:
        verdict = "baseline" if bootstrap["p_value"] is None else f"p = {bootstrap['p_value']:.4f}"
        line += f" ± {bootstrap['margin']:4.2f}  {verdict:10}"
    return f"{line}  {signature}"


@commands.command()
def export(
    checkpoints: Annotated[list[Path], Argument(help="A checkpoint, or several to average.")],
    out: Annotated[Path, Option(help="The bundle: a folder that does not exist yet.")],
    subwords: Annotated[
        Path, Option(help="The SentencePiece model or BPE codes of the text, or their folder.")
    ],
    target_subwords: Annotated[
        Path | None, Option(help="Those of the target text, if it has its own.")
    ] = None,
    training_text: Annotated[
        tuple[Path, Path] | None,
        Option(metavar="SOURCE TARGET", help="The segmented training text, for a shortlist."),
    ] = None,
) -> None:
    """Make a bundle, ready to translate, from checkpoints of the task pivot_transfer."""
    check_fairseq()
    from fairseq_pivot.inference.export import export_bundle

    export_bundle(checkpoints, out, subwords, target_subwords or subwords, None, training_text)
    _print([_printable(f"Wrote {out}")])


@commands.command()
def inspect(
    model: Annotated[Path, Argument(help="A checkpoint or a bundle.")],
    compare: Annotated[
        Path | None, Option(help="Another one: list the tensors that differ from it.")
    ] = None,
    neighbours: Annotated[
        str | None, Option(metavar="WORD", help="List the nearest pieces in the embeddings.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show a model's stages and what was frozen, compare it, or look up a word."""
    check_fairseq()
    from fairseq_pivot.inference.inspection import Inspected, describe

    inspected = Inspected(model)
    facts = inspected.summary()
    if compare:
        facts["differences"] = inspected.differences(Inspected(compare))
    if neighbours is not None:
        facts["neighbours"] = inspected.neighbours(neighbours)
    _print([json.dumps(facts, indent=2)] if as_json else map(_printable, describe(facts)))


def _read(path: Path, encoding: str) -> Iterator[str]:
    from fairseq_pivot.corpus.lines import read_lines, text_encoding
    from fairseq_pivot.inference.stream import StandardInput

    try:
        encoding = text_encoding(encoding)
    except ValueError as error:
        raise PivotError(f"--encoding: {error}") from error
    return read_lines(cast(Path, StandardInput()) if str(path) == "-" else path, encoding)


def _print(lines: Iterable[str]) -> None:
    """UTF-8 and line feeds, whatever the locale."""
    sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode())
    sys.stdout.buffer.flush()


def _printable(text: str) -> str:
    """Names from files are shown, and never obeyed by the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
