"""What TMX and XLIFF share: streaming XML, and the text of an element with inline codes."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from lxml import etree

from fairseq_pivot.corpus.lines import File, read_blocks, shown
from fairseq_pivot.errors import PivotError
from fairseq_pivot.text.normalise import normalise

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"

# XML 1.0 forbids these control characters, but translation tools write them.
_CONTROLS = bytes(byte for byte in range(32) if byte not in b"\t\n\r")
_TO_SPACES = bytes.maketrans(_CONTROLS, b" " * len(_CONTROLS))
_CONTROL_REFERENCE = re.compile(rb"&#(?:x0*1?[0-9a-fA-F]|0*(?:[12]?[0-9]|3[01]));")
_UTF_16 = {b"\xff\xfe": "utf-16", b"\xfe\xff": "utf-16", b"<\0": "utf-16-le", b"\0<": "utf-16-be"}

_CODES = {"bpt", "ept", "it", "ph", "ut", "x", "bx", "ex", "sc", "ec", "cp"}  # the source's markup
_NOT_TEXT = {"note", "prop"}
_BREAK_TYPES = {"lb", "pb", "cb", "tab", "br", "linebreak", "newline", "nbsp"}
_BREAK_CODE = re.compile(r"\s+|\\[nrt]|\\(?:line|par|tab)\s*|<(?:\w+:)?(?:br|tab)\b[^<>]*>", re.I)


def elements(file: File, *tags: str) -> Iterator[Any]:
    """Stream the elements named `tags`. XML declares its own encoding."""
    blocks = read_blocks(file)
    first = next(blocks, b"")
    blocks, wide = chain([first], blocks), _UTF_16.get(first[:2])
    if wide:  # so that control characters are single bytes
        blocks = (text.encode() for text in codecs.iterdecode(blocks, wide))
    parser = etree.XMLPullParser(
        tag=tags, resolve_entities=False, remove_comments=True, encoding=wide and "utf-8"
    )
    checked = False
    try:
        for block in _without_controls(blocks):
            parser.feed(block)
            for _, element in parser.read_events():
                dtd = None if checked else element.getroottree().docinfo.internalDTD
                if dtd is not None and dtd.entities():
                    raise PivotError(
                        f"{shown(file)} declares XML entities, which are refused as unsafe."
                    )
                checked = True
                yield element
                while element.getprevious() is not None:
                    del element.getparent()[0]
        parser.close()
    except etree.XMLSyntaxError as error:
        cause = normalise(error.msg.split(", line ")[0])
        where = f"{shown(file)}, line {error.lineno or 1}"
        raise PivotError(f"{where}: refused as XML: {cause}") from error
    except UnicodeError as error:
        raise PivotError(f"{shown(file)} is not whole UTF-16 text: {error}.") from error


def text_of(element: Any) -> str:
    """The text without formatting codes or tracked deletions. A code for a break is a space."""
    if element is None:
        return ""
    parts = [element.text or ""]
    for child in element:
        name = child.tag.rpartition("}")[2] if isinstance(child.tag, str) else "note"
        if name in _CODES:
            parts.append(" " if _is_break(child) else "")
        elif name not in _NOT_TEXT and not _is_deletion(child):
            parts.append(text_of(child))
        parts.append(child.tail or "")
    return "".join(parts)


def _is_break(code: Any) -> bool:
    kinds = (
        re.split("[:-]", code.get(key, "").lower())[-1] for key in ("type", "ctype", "subType")
    )
    stands_for = (code.text, code.get("equiv-text"), code.get("equiv"))
    return (
        "hex" in code.attrib  # XLIFF 2's way to write a control character
        or not _BREAK_TYPES.isdisjoint(kinds)
        or any(_BREAK_CODE.fullmatch(text or "") for text in stands_for)
    )


def _is_deletion(element: Any) -> bool:
    """Whether Trados or memoQ tracks this element's text as deleted."""
    by_memoq = any(key.endswith("}tctype") and value == "del" for key, value in element.items())
    return by_memoq or element.get("mtype") in ("x-sdl-deleted", "x-sdl-feedback-deleted")


def _without_controls(blocks: Iterator[bytes]) -> Iterator[bytes]:
    rest = b""
    for block in blocks:
        block = rest + block
        cut = block.rfind(b"&", -12)  # a reference may end in the next block
        block, rest = (block, b"") if cut < 0 else (block[:cut], block[cut:])
        yield _CONTROL_REFERENCE.sub(b" ", block.translate(_TO_SPACES))
    yield _CONTROL_REFERENCE.sub(b" ", rest.translate(_TO_SPACES))
