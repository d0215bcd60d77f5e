"""The subcommand `translate`."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

import typer
from typer import Argument, Option

from fairseq_pivot.cli import search
from fairseq_pivot.cli.streams import Encoding, print_lines, read_input
from fairseq_pivot.errors import PivotError

if TYPE_CHECKING:
    from fairseq_pivot.documents.document import Outcome
    from fairseq_pivot.inference.translator import Translation, Translator

commands = typer.Typer()

# How a PO or XLIFF file opens. Translated line by line, it would come out broken.
_CATALOG = re.compile(r'^msgid ".*"\nmsgstr ""$|<xliff\s[^>]*version=')
_OPENING_LINES = 200


@commands.command()
def translate(
    bundles: Annotated[list[Path], Argument(help="A bundle, or two for a cascade.")],
    text: Annotated[
        Path,
        Option("--input", help="Plain text, or PO, XLIFF, SRT, WebVTT, Markdown or HTML."),
    ] = Path("-"),
    output: Annotated[Path, Option(help="A new file, or - for standard output.")] = Path("-"),
    terms: Annotated[
        Path | None, Option(help="A glossary: a corpus of terms, such as a TSV file.")
    ] = None,
    keep: search.Keep = None,
    doubts: Annotated[
        Path | None, Option(help="A new file for each line's confidence, as JSON Lines.")
    ] = None,
    beam_size: search.BeamSize = 5,
    length_penalty: search.LengthPenalty = None,
    n_best: Annotated[
        int | None, Option(help="Print up to this many rows a line: its number, a score, the text.")
    ] = None,
    threads: search.Threads = None,
    device: search.Device = "auto",
    precision: search.Precision = "auto",
    shortlist: Annotated[
        bool, Option("--shortlist", help="Faster, but a line's neighbours can change its result.")
    ] = False,
    encoding: Encoding = "utf-8",
    quiet: Annotated[bool, Option("--quiet", help="Show no progress.")] = False,
) -> None:
    """Translate text line for line, or a document in its own format."""
    from fairseq_pivot.documents import is_document, writing
    from fairseq_pivot.inference.stream import chunks, with_progress
    from fairseq_pivot.inference.translator import Translator

    if doubts and doubts.resolve() == output.resolve():
        raise PivotError("--doubts and the translation need a file each.")
    translator = Translator(
        *bundles,
        terms=terms,
        keep=keep or (),
        beam_size=beam_size,
        threads=threads,
        device=device,
        precision=precision,
        shortlist=shortlist,
        length_penalty=length_penalty,
    )
    whole = is_document(text, translator.source_lang)
    if n_best is not None:
        translator.n_best([], n_best)  # a wrong number is refused before any waiting for input
        if whole or doubts:
            raise PivotError("--n-best is for plain text, and without --doubts.")
    with writing(text, doubts, "--doubts") if doubts else nullcontext() as notes:
        if whole:
            _translate_document(translator, text, output, encoding, notes)
            return
        typed = str(text) == "-" and os.isatty(0)
        arriving = chunks(_plain(read_input(text, encoding)), eager=typed or not shortlist)
        with writing(text, output) as stream:
            first = 1
            for chunk in arriving if typed or quiet else with_progress(arriving):
                print_lines(_rows(translator, chunk, first, n_best, notes), stream)
                first += len(chunk)


def _plain(lines: Iterator[str]) -> Iterator[str]:
    """`lines`, unless they turn out to be a catalog that came without its suffix."""
    previous = ""
    for _, line in zip(range(_OPENING_LINES), lines, strict=False):
        if _CATALOG.search(f"{previous[:1000]}\n{line[:1000]}"):
            raise PivotError(
                "The input is a PO or XLIFF file. Give it to --input as a .po or .xlf file."
            )
        yield (previous := line)
    yield from lines


def _rows(
    translator: Translator,
    lines: list[str],
    first: int,
    n_best: int | None,
    notes: BinaryIO | None,
) -> Iterable[str]:
    """What to print for `lines`, which start at number `first`. Their doubts go to `notes`."""
    if n_best:
        return (
            f"{number}\t{score:.4f}\t{translation}"
            for number, hypotheses in enumerate(translator.n_best(lines, n_best), first)
            for translation, score in hypotheses
        )
    if not notes:
        return translator.translate(lines)
    reviewed = translator.review(lines)
    records = (_doubt(n, own.confidence, own.reasons) for n, own in enumerate(reviewed, first))
    print_lines(records, notes)
    return (own.text for own in reviewed)


def _translate_document(
    translator: Translator, source: Path, output: Path, encoding: str, notes: BinaryIO | None
) -> None:
    from fairseq_pivot.documents import translate_document

    reviewed: dict[str, Translation] = {}

    def review(lines: list[str]) -> list[str]:
        reviewed.update(zip(lines, translator.review(lines), strict=True))
        return [reviewed[line].text for line in lines]

    def note(passage: Outcome) -> None:
        own = [reviewed[line] for line in passage.texts]
        confidence = min((part.confidence for part in own), default=1) * passage.is_translated
        reasons = [reason for part in own for reason in part.reasons]
        reasons += [] if passage.is_translated else ["left untranslated"]
        source = " ".join(passage.texts)
        print_lines([_doubt(passage.line, confidence, reasons, source=source)], notes)

    languages = translator.source_lang, translator.target_lang
    if notes:
        translate_document(source, output, review, *languages, encoding, note)
    else:
        translate_document(source, output, translator.translate, *languages, encoding)


def _doubt(line: int, confidence: float, reasons: list[str], **more: Any) -> str:
    distinct = list(dict.fromkeys(reasons))
    record = {"line": line, "confidence": round(confidence, 4), "reasons": distinct, **more}
    return json.dumps(record, ensure_ascii=False)
