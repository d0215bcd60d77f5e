"""Subcommands that make one finished model from another: adapt and convert."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fairseq_pivot.cli.streams import Encoding, print_lines, printable
from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import shown_path

commands = typer.Typer()

MAX_EFFORT = 100


@commands.command()
def adapt(
    bundle: Annotated[Path, Argument(help="The model to start from. It is not changed.")],
    corpora: Annotated[
        list[str],
        Argument(metavar="CORPUS...", help="Pairs in its languages, in any form that clean reads."),
    ],
    out: Annotated[Path, Option(help="The new bundle: a folder that does not exist yet.")],
    test: Annotated[
        list[str] | None,
        Option(metavar="CORPUS", help="Also score on these pairs, such as the old domain's."),
    ] = None,
    learn_all: Annotated[
        bool, Option("--learn-all", help="Hold none of the new pairs out for testing.")
    ] = False,
    effort: Annotated[float, Option(help="A factor on the number of updates.")] = 1,
    columns: Annotated[
        tuple[str, str] | None,
        Option(help="The source's and the target's column in each CORPUS, by heading or number."),
    ] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Teach a bundle corrections or a new domain, and compare its scores before and after."""
    from pydantic import ValidationError

    from fairseq_pivot.corpus.settings import HELD_OUT_TEST, DataSettings
    from fairseq_pivot.experiment.adaptation.adapt import adapt
    from fairseq_pivot.inference.bundle import Manifest

    if not 0 < effort <= MAX_EFFORT:
        raise PivotError(f"--effort is above 0 and at most {MAX_EFFORT}, not {effort}.")
    manifest = Manifest.read(bundle)
    languages = manifest.source_lang, manifest.target_lang
    by_language = dict(zip(languages, columns, strict=True)) if columns else {}
    try:
        data = DataSettings.model_validate(
            {
                "source_target": corpora,
                "test": _by_name(test or [], taken=HELD_OUT_TEST),
                "columns": dict.fromkeys(corpora, by_language),
                "encoding": encoding,
            }
        )
    except ValidationError as error:
        first = error.errors()[0]
        told = first["msg"].removeprefix("Value error, ")
        raise PivotError(f"--{first['loc'][0]}: {told}") from error
    adapt(bundle, data, out, not learn_all, effort)


def _by_name(tests: list[str], taken: str) -> dict[str, str]:
    """Each test set under the name of its file, with a number where that name is in use."""
    named: dict[str, str] = {}
    for number, entry in enumerate(dict.fromkeys(tests), 1):
        name = re.sub(r"[^\w.-]|^\W", "_", Path(entry).name)[:80] or "test"
        named[f"{name}-{number}" if name in (taken, *named) else name] = entry
    return named


class Format(StrEnum):
    HUGGINGFACE = "huggingface"
    ARGOS = "argos"


@commands.command()
def convert(
    bundle: Annotated[Path, Argument(help="The model to convert.")],
    to: Annotated[Format, Option(help="A folder for transformers, or an Argos package.")],
    out: Annotated[Path, Option(help="The new folder, or the new .argosmodel file.")],
) -> None:
    """Write a bundle for Hugging Face's transformers, or for Argos Translate and LibreTranslate."""
    if to is Format.ARGOS:
        from fairseq_pivot.inference.convert.argos import write_package

        write_package(bundle, out)
    else:
        from fairseq_pivot.inference.convert.huggingface import write_folder

        write_folder(bundle, out)
    print_lines(
        [
            printable(f"Wrote {shown_path(out)}"),
            "There, nothing guarantees that numbers and placeholders are kept. "
            "Its README.md lists what else it loses.",
        ]
    )
