"""Subcommands for finished models: export and inspect."""

import json
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from fairseq_pivot.cli.streams import Json, print_lines, printable, read_input
from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import shown_path
from fairseq_pivot.installation import check_fairseq

commands = typer.Typer()


def _public(description: str, metavar: str | None = None) -> Any:
    return Option(help=description, metavar=metavar, rich_help_panel="For a public model")


@commands.command()
def export(
    models: Annotated[
        list[str],
        Argument(help="A checkpoint, several to average, or a public model's name or folder."),
    ],
    out: Annotated[Path, Option(help="The bundle: a folder that does not exist yet.")],
    subwords: Annotated[
        Path | None,
        Option(help="The SentencePiece model or BPE codes of the text, or their folder."),
    ] = None,
    target_subwords: Annotated[
        Path | None, Option(help="Those of the target text, if it has its own.")
    ] = None,
    training_text: Annotated[
        tuple[Path, Path] | None,
        Option(metavar="SOURCE TARGET", help="The segmented training text, for a shortlist."),
    ] = None,
    languages: Annotated[
        tuple[str, str] | None, _public("What it is to translate.", "SOURCE TARGET")
    ] = None,
    revision: Annotated[str | None, _public("Its branch, tag or commit on the hub.")] = None,
    related: Annotated[
        list[str] | None, _public("Where a language that it lacks starts from.", "NEW=KNOWN")
    ] = None,
    text: Annotated[
        list[Path] | None, _public("Add the letters that it lacks from this file, as in train.br.")
    ] = None,
) -> None:
    """Make a bundle, ready to translate, from checkpoints or from a public model."""
    if languages:
        if len(models) > 1 or subwords or target_subwords or training_text:
            raise PivotError(
                "With --languages, name one public model, and no subwords or training text."
            )
        _export_public(models[0], languages, out, revision, related or [], text or [])
    elif revision or related or text or not (subwords or Path(models[0]).is_file()):
        raise PivotError(
            f"To export {models[0]} as a public model, add --languages SOURCE TARGET. "
            "A checkpoint is an existing file, and takes no --revision, --related or --text."
        )
    else:
        check_fairseq()
        from fairseq_pivot.inference.export import export_bundle

        checkpoints = list(map(Path, models))
        export_bundle(checkpoints, out, subwords, target_subwords or subwords, None, training_text)
    print_lines(map(printable, [*_origin(out), f"Wrote {shown_path(out)}"]))


def _export_public(
    name: str,
    languages: tuple[str, str],
    out: Path,
    revision: str | None,
    related: list[str],
    texts: list[Path],
) -> None:
    from fairseq_pivot.pretrained import extending, hub

    relatives = extending.parse_related(",".join(related).split(","))
    with tempfile.TemporaryDirectory() as scratch:
        by_language = defaultdict(list)
        for number, text in enumerate(texts):  # in any form that `translate` reads
            copy = Path(scratch, str(number))
            with copy.open("w", encoding="utf-8", errors="ignore") as lines:
                lines.writelines(f"{line}\n" for line in read_input(text, "utf-8"))
            by_language[text.suffix[1:]].append(copy)
        located = hub.locate(name, revision)
        hub.check_languages(located, *languages, relatives)
        from fairseq_pivot.inference.export_pretrained import export_pretrained

        export_pretrained(located, *languages, out, relatives, by_language)


def _origin(folder: Path) -> list[str]:
    from fairseq_pivot.inference import bundle

    public = bundle.Manifest.read(folder).pretrained
    return list(bundle.describe_pretrained(public)) if public else []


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
    print_lines([json.dumps(facts, indent=2)] if as_json else map(printable, describe(facts)))
