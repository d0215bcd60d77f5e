"""A file as text to edit. What no edit touches keeps its bytes, line ends included."""

import codecs
import re
from bisect import bisect_left
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import webencodings

from fairseq_pivot.corpus.lines import read_blocks, text_encoding
from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import shown_path

MAX_BYTES = 50_000_000
_LINE_END = re.compile(r"\r\r\n|\r\n?|\n")


class Edit(NamedTuple):
    """Text to put in place of `TextFile.text[start:end]`."""

    start: int
    end: int
    text: str


class TextFile:
    """`text` has line feeds alone. The result is UTF-8, or what a byte-order mark says."""

    def __init__(self, path: Path, encoding: str, declaration: str | None) -> None:
        """The group of the pattern `declaration` is where such a file names its own encoding."""
        self.name = shown_path(path)
        content = bytearray()
        for block in read_blocks(path):
            content += block
            if len(content) > MAX_BYTES:
                raise PivotError(f"{self.name} is over {MAX_BYTES // 10**6} MB. Split it.")
        declared = declaration and re.search(declaration, content.decode("latin-1"))
        own = webencodings.lookup(declared[1]) if declared else None
        if own and own.name.startswith("utf-16"):  # then it could not have been read as Latin-1
            own = None
        self._original, used = self._decode(bytes(content), encoding, own)
        self._mark = "\ufeff" * content.startswith(
            (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        )
        self._encoding = used if self._mark else "utf-8"
        self.text = _LINE_END.sub("\n", self._original)
        if "\0" in self.text:
            raise self.error(
                self.text.index("\0"), "not text. If it is UTF-16, give --encoding utf-16-le."
            )
        declared = declaration and re.search(declaration, self.text)
        if declared and self._encoding == "utf-8" and declared[1].lower() != "utf-8":
            self.edit([Edit(*declared.span(1), "UTF-8")])

    def edit(self, edits: Iterable[Edit]) -> None:
        """Apply edits that do not overlap. New lines end as the file's first line does."""
        places, extras = [], [0]  # of each long line end in `text`, and the length lost so far
        for found in re.finditer(r"\r\r?\n", self._original):
            places.append(found.start() - extras[-1])
            extras.append(extras[-1] + len(found[0]) - 1)
        first = _LINE_END.search(self._original)
        pieces, done = [], 0
        for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
            pieces.append(self._original[done : start + extras[bisect_left(places, start)]])
            pieces.append(text.replace("\n", first[0] if first else "\n"))
            done = end + extras[bisect_left(places, end)]
        self._original = "".join(pieces) + self._original[done:]
        self.text = _LINE_END.sub("\n", self._original)

    def to_bytes(self) -> bytes:
        return (self._mark + self._original).encode(self._encoding)

    def line_number(self, position: int) -> int:
        return self.text.count("\n", 0, position) + 1

    def error(self, position: int, problem: str) -> PivotError:
        return PivotError(f"{self.name}, line {self.line_number(position)}: {problem}")

    def _decode(
        self, content: bytes, encoding: str, own: webencodings.Encoding | None
    ) -> tuple[str, str]:
        """The text, and the encoding that it had. One that the user names beats the file's own."""
        try:
            encoding = text_encoding(encoding)
        except ValueError as error:
            raise PivotError(f"--encoding: {error}") from error
        if not own or encoding != "utf-8":
            own = webencodings.Encoding(encoding, codecs.lookup(encoding))
        try:
            text, used = webencodings.decode(content, own, "strict")
        except UnicodeDecodeError as error:
            number = error.object[: error.start].count(b"\n") + 1
            raise PivotError(
                f"{self.name}, line {number}: not valid {own.name} text. Save the file as UTF-8, "
                "or name its encoding with --encoding (cp1252 for Western Windows text)."
            ) from error
        return text, used.codec_info.name


def line_starts(text: str) -> list[int]:
    """Where each line starts, and then where the text ends."""
    return [0, *(found.end() for found in re.finditer("\n", text)), len(text)]
