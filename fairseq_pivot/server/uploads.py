"""Translating the files and the HTML that clients send. These functions block."""

import io
import logging
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path, PurePosixPath
from typing import NamedTuple, cast

from fairseq_pivot.corpus.lines import COMPRESSIONS
from fairseq_pivot.documents import html, is_document, translate_document
from fairseq_pivot.documents.document import Document
from fairseq_pivot.documents.text_file import Edit, TextFile
from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import shown_path
from fairseq_pivot.server.directions import Direction
from fairseq_pivot.server.texts import lines_of, with_lines

Translate = Callable[[list[str]], list[str]]

_warnings: ContextVar[list[str]] = ContextVar("warnings")


class Translated(NamedTuple):
    """A translated file."""

    name: str
    content: bytes
    warnings: list[str]


def translate_file(
    name: str, content: bytes, translate: Translate, direction: Direction, encoding: str
) -> Translated:
    """Translate a file in the format that its name tells. Nothing of it stays on the disk."""
    name = re.sub(r"(?s).*[/\\]", "", name[-200:]) or "text.txt"
    suffix = PurePosixPath(name).suffix
    if suffix.lower() in COMPRESSIONS:
        raise PivotError(f"{name} is compressed. Unpack it first.")
    if not re.fullmatch(r"\.[\w-]{1,20}", suffix, re.ASCII):
        suffix = ""
    with tempfile.TemporaryDirectory(prefix="fairseq-pivot-") as folder, _warned() as warnings:
        source, output = Path(folder, f"upload{suffix}"), Path(folder, "translation")
        source.write_bytes(content)
        try:
            if is_document(source, direction.translator.source_lang):
                languages = direction.source, direction.target
                translate_document(source, output, translate, *languages, encoding)
                content = output.read_bytes()
            else:
                content = _translate_plain(TextFile(source, encoding, None), translate)
        except PivotError as error:
            raise PivotError(str(error).replace(shown_path(source), name)) from error
    warnings = [warning.replace(shown_path(source), name) for warning in warnings]
    return Translated(_new_name(name, suffix, direction), content, warnings)


def translate_html(text: str, translate: Translate, direction: Direction) -> tuple[str, list[str]]:
    """The translation of a page or a fragment, and any warnings."""
    file = TextFile(cast(Path, _Markup(text)), "utf-8", html.DECLARED_ENCODING)
    document = Document(file, translate, direction.source, direction.target)
    html.translate(document)
    with _warned() as warnings, suppress(PivotError):  # a fragment need not have any text
        document.finish()
    return file.to_bytes().decode("utf-8-sig"), warnings


def _translate_plain(file: TextFile, translate: Translate) -> bytes:
    if not (lines := lines_of([file.text])):
        raise PivotError(f"{file.name} is empty.")
    different = list(dict.fromkeys(lines))
    found = dict(zip(different, translate(different), strict=True))
    file.edit([Edit(0, len(file.text), with_lines(file.text, (found[line] for line in lines)))])
    return file.to_bytes()


def _new_name(name: str, suffix: str, direction: Direction) -> str:
    """`film.de.srt` for `film.srt` or `film.fr.srt`, and `text.de` for `text.fr`."""
    own = f".{direction.source}"
    stem = name.removesuffix(suffix).removesuffix(own)
    return f"{stem}.{direction.target}" + {own: "", ".pot": ".po"}.get(suffix.lower(), suffix)


class _Markup(NamedTuple):
    """Text in the guise of a path, for `TextFile`."""

    text: str
    name: str = "q"

    def __fspath__(self) -> str:
        return self.name

    def open(self, mode: str) -> io.BytesIO:
        return io.BytesIO(self.text.encode("utf-8-sig"))  # the mark overrules a declared charset


@contextmanager
def _warned() -> Iterator[list[str]]:
    """The warnings about documents that this thread gives within the block."""
    token = _warnings.set([])
    try:
        yield _warnings.get()
    finally:
        _warnings.reset(token)


class _ToClient(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _warnings.get([]).append(record.getMessage())


logging.getLogger("fairseq_pivot.documents").addHandler(_ToClient(logging.WARNING))
