"""The subcommand `serve`."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from fairseq_pivot.cli import search
from fairseq_pivot.cli.streams import checked_encoding, print_lines, printable
from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import shown_path
from fairseq_pivot.server.settings import KEY_VARIABLE, Settings

if TYPE_CHECKING:
    from fairseq_pivot.server.directions import Directions

commands = typer.Typer()


def _access(description: str, *flags: str, **options: Any) -> Any:
    return Option(*flags, help=description, rich_help_panel="Who may use it", **options)


def _limit(description: str, most: int | None = None) -> Any:
    return Option(help=description, min=1, max=most, rich_help_panel="Limits")


@commands.command()
def serve(
    bundles: Annotated[list[Path], Argument(help="Bundles. Those that chain give a cascade too.")],
    host: Annotated[str, _access("The address to listen on; 0.0.0.0 is all.")] = Settings.host,
    port: Annotated[int, _access("0 takes a free one.", min=0, max=65535)] = Settings.port,
    api_key: Annotated[str | None, _access("What clients must send.", envvar=KEY_VARIABLE)] = None,
    no_api_key: Annotated[
        bool, _access("Let in other machines with none.", "--no-api-key")
    ] = False,
    allow_host: Annotated[
        list[str] | None, _access("A name of the server, such as a proxy's.", metavar="NAME")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, _access("A site whose pages may call the server.", metavar="URL")
    ] = None,
    max_characters: Annotated[int, _limit("In one request.")] = Settings.max_characters,
    max_file_mb: Annotated[int, _limit("The size of a file.", 50)] = Settings.max_file_mb,
    max_queue: Annotated[int, _limit("Requests in progress.")] = Settings.max_queue,
    terms: Annotated[
        list[Path] | None, Option(help="Terms and their translations; repeat for several files.")
    ] = None,
    keep: search.Keep = None,
    encoding: Annotated[str, Option(help="Of terms and files that declare none.")] = "utf-8",
    beam_size: search.BeamSize = 5,
    length_penalty: search.LengthPenalty = None,
    threads: search.Threads = None,
    device: search.Device = "auto",
    precision: search.Precision = "auto",
) -> None:
    """Serve bundles through LibreTranslate's API, with a page to translate and correct on."""
    if not all(map(find_spec, ("fastapi", "uvicorn", "python_multipart"))):
        raise PivotError("Serving needs FastAPI and uvicorn: pip install 'fairseq-pivot[serve]'")
    from joblib import cpu_count

    from fairseq_pivot.server import app
    from fairseq_pivot.server.directions import Directions

    settings = Settings(
        host=host,
        port=port,
        api_key=api_key,
        no_api_key=no_api_key,
        allowed_hosts=tuple(allow_host or ()),
        allowed_origins=tuple(allow_origin or ()),
        max_characters=max_characters,
        max_file_mb=max_file_mb,
        max_queue=max_queue,
        encoding=checked_encoding(encoding),
    )
    settings.check()
    with app.listen(settings) as listener:
        directions = Directions(
            bundles,
            terms or (),
            encoding,
            keep=keep or (),
            beam_size=beam_size,
            length_penalty=length_penalty,
            threads=threads,
            device=device,
            precision=precision,
        )
        server = app.create_server(directions, settings, threads or cpu_count())
        address = app.address_of(listener)
        print_lines([*map(printable, _describe(directions)), f"Serving on {address} until Ctrl+C."])
        app.run(server, listener)


def _describe(directions: Directions) -> Iterator[str]:
    for direction in directions.all:
        bundles = ", then ".join(map(shown_path, direction.bundles))
        count = direction.term_count
        terms = f", with {count:,} {'term' if count == 1 else 'terms'}" if count else ""
        yield f"{direction.source} to {direction.target}: {bundles}{terms}"
