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

File = Path | zipfile.Path

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
MAX_LINE = 1_000_000
MAX_UNPACK_RATIO = 200  # text shrinks 3 to 20 times
_BLOCK = 1 << 19


def text_encoding(name: str) -> str:
    """Python's own name for it."""
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"unknown encoding '{name}'; try utf-8, cp1252 or utf-16.") from None
    return codecs.lookup(name).name


def _check_unpacked_size(file: object, unpacked: int, packed: int) -> None:
    if unpacked > max(MAX_UNPACK_RATIO * packed, 4 * MAX_LINE):
        raise PivotError(
            f"{file} unpacks to over {MAX_UNPACK_RATIO} times its size, which real text does not. "
            "If you trust it, unpack it yourself."
        )


def check_line_size(file: File, number: int, line: str) -> None:
    if len(line) > MAX_LINE // 4 and len(line.encode(errors="replace")) > MAX_LINE:
        raise PivotError(f"{file}, line {number}: over 1 MB of text. Give one sentence a line.")


def open_zip(file: Path) -> zipfile.ZipFile:
    """zipfile holds members to their declared sizes, so those can be checked before reading."""
    try:
        archive = zipfile.ZipFile(file)
    except zipfile.BadZipFile as error:
        raise PivotError(f"{file} is not a whole zip archive: {error}.") from error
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
        raise PivotError(f"cannot read {file}, which may be damaged or cut off: {error}") from error


def read_lines(file: File, encoding: str) -> Iterator[str]:
    """The lines of `file` without their ends. Only a line feed ends a line, if the file has one."""
    return chain.from_iterable(_line_blocks(file, encoding))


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


def _line_blocks(file: File, encoding: str) -> Iterator[list[str]]:
    fallback = webencodings.Encoding(encoding, codecs.lookup(encoding))
    count, rest, end = 0, "", ""
    try:
        for text in webencodings.iter_decode(read_blocks(file), fallback, "strict")[0]:
            end = end or ("\r" if "\r" in text and "\n" not in text else "\n")
            text = rest + text
            *lines, rest = (text.replace("\r\n", "\n") if "\r" in text else text).split(end)
            check_line_size(file, count + 1, lines[0] if lines else rest)  # no other spans blocks
            count += len(lines)
            yield lines
    except UnicodeDecodeError as error:
        number = count + error.object[: error.start].count(b"\n") + 1
        raise PivotError(
            f"{file}, line {number}: not valid {encoding} text. Save the file as UTF-8, or name "
            "its encoding with data.encoding or --encoding (cp1252 for Western Windows text)."
        ) from error
    except UnicodeError as error:  # UTF-16 with no byte-order mark
        raise PivotError(f"{file}: {error}. Check the encoding setting.") from error
    if rest:
        yield [rest.removesuffix("\r")]
