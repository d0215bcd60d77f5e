"""Bytes to lines: decompression, decoding, and the limits on both."""

import codecs
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import webencodings
from xopen import xopen

from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import shown_path

File = Path | zipfile.Path

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
MAX_LINE = 1_000_000
MAX_UNPACK_RATIO = 200  # text shrinks 3 to 20 times
_BLOCK = 1 << 19


def text_encoding(name: str) -> str:
    """Python's own name for the encoding `name`. Raises ValueError if it has none."""
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"unknown encoding '{name}'; try utf-8, cp1252 or utf-16.") from None
    return codecs.lookup(name).name


def shown(file: File) -> str:
    """A file, or a member of a zip archive, as messages name it."""
    return shown_path(Path(str(file)))


def _check_unpacked_size(file: File, unpacked: int, packed: int) -> None:
    if unpacked > max(MAX_UNPACK_RATIO * packed, 4 * MAX_LINE):
        raise PivotError(
            f"{shown(file)} unpacks to over {MAX_UNPACK_RATIO} times its size, which real text "
            "does not. If you trust it, unpack it yourself."
        )


def check_line_size(file: File, number: int, line: str) -> None:
    if len(line) > MAX_LINE // 4 and len(line.encode(errors="replace")) > MAX_LINE:
        raise PivotError(
            f"{shown(file)}, line {number}: over 1 MB of text. Give one sentence a line."
        )


def open_zip(file: Path) -> zipfile.ZipFile:
    """Open a zip archive, unless its members declare a size that real text does not reach."""
    try:
        archive = zipfile.ZipFile(file)
    except zipfile.BadZipFile as error:
        raise PivotError(f"{shown(file)} is not a whole zip archive: {error}.") from error
    unpacked = sum(member.file_size for member in archive.infolist())
    _check_unpacked_size(file, unpacked, file.stat().st_size)
    return archive


def read_blocks(file: File) -> Iterator[bytes]:
    """The bytes of `file`, unpacked. A zip's members are streamed and never extracted."""
    try:
        with file.open("rb") as raw:
            if file.name.lower().endswith(COMPRESSIONS):
                yield from _unpacked_blocks(file, raw)
            else:
                yield from iter(lambda: raw.read(_BLOCK), b"")
    except PivotError:
        raise
    except Exception as error:  # each decompressor has exception classes of its own
        raise PivotError(
            f"cannot read {shown(file)}, which may be damaged or cut off: {error}"
        ) from error


def read_lines(file: File, encoding: str) -> Iterator[str]:
    """The lines of `file` without their ends. Only a line feed ends a line, if the file has one."""
    return chain.from_iterable(_line_blocks(file, encoding))


def read_text(file: File, encoding: str) -> str:
    """All of `file`, for formats whose lines may have any length."""
    return "\n".join(chain.from_iterable(_line_blocks(file, encoding, limited=False)))


def _unpacked_blocks(file: File, raw: IO[bytes]) -> Iterator[bytes]:
    """Holds back all that the first packed megabyte gives, so that a bomb is refused unread."""
    held, unpacked = [], 0
    with xopen(raw, "rb", threads=0) as stream:
        while block := stream.read(_BLOCK):
            unpacked += len(block)
            _check_unpacked_size(file, unpacked, raw.tell())
            held.append(block)
            if raw.tell() > 1 << 20:
                yield from held
                held.clear()
    yield from held


def _line_blocks(file: File, encoding: str, limited: bool = True) -> Iterator[list[str]]:
    fallback = webencodings.Encoding(encoding, codecs.lookup(encoding))
    count, rest, end = 0, "", ""
    try:
        for text in webencodings.iter_decode(read_blocks(file), fallback, "strict")[0]:
            text = rest + text
            # A CR that ends a block says nothing yet: its LF may come with the next.
            end = end or ("\n" if "\n" in text else "\r" if "\r" in text[:-1] else "")
            held = "\r" if text.endswith("\r") else ""
            if "\r" in text:
                text = text.removesuffix(held).replace("\r\n", "\n").replace(end or "\n", "\n")
            *lines, rest = text.split("\n")
            rest += held
            if limited:  # no line but the first spans blocks
                check_line_size(file, count + 1, lines[0] if lines else rest)
            count += len(lines)
            yield lines
    except UnicodeDecodeError as error:
        number = count + error.object[: error.start].count(b"\n") + 1
        raise PivotError(
            f"{shown(file)}, line {number}: not valid {encoding} text. Save the file as UTF-8, "
            "or name its encoding with data.encoding or --encoding (cp1252 for Western Windows "
            "text)."
        ) from error
    except UnicodeError as error:  # UTF-16 with no byte-order mark
        raise PivotError(f"{shown(file)}: {error}. Check the encoding setting.") from error
    if rest:
        yield [rest.removesuffix("\r")]
