"""The subcommand `translate`."""

import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fairseq_pivot.cli.streams import Encoding, print_lines, read_input

commands = typer.Typer()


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
    arriving = chunks(read_input(text, encoding), eager=typed or not shortlist)
    done = 0
    for chunk in arriving if typed or quiet else with_progress(arriving):
        print_lines(
            f"{number}\t{score:.4f}\t{translation}" if n_best else translation
            for number, hypotheses in enumerate(translator.n_best(chunk, wanted), done + 1)
            for translation, score in hypotheses
        )
        done += len(chunk)
