"""gettext catalogs, as source (`.po`) or compiled (`.mo`), read by polib."""

import gettext
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import polib

from fairseq_pivot.corpus.formats.request import Request
from fairseq_pivot.corpus.formats.units import UNLABELLED, Unit, unit_pairs
from fairseq_pivot.corpus.languages import Pair
from fairseq_pivot.corpus.lines import File, read_blocks, read_lines, shown, text_encoding
from fairseq_pivot.errors import PivotError


def read_po(file: File, request: Request) -> Iterator[Pair]:
    """Messages with their translations. A fuzzy one counts as untranslated."""
    lines = read_lines(file, _declared_encoding(file) or request.encoding)
    # polib splits on every Unicode break and refuses a comment with no space after its `#`.
    plain = (re.sub(r"^\s*#(?![,~]).*", "#", " ".join(line.splitlines())) for line in lines)
    try:
        # The last line feed keeps polib from taking the text for a file's name.
        catalog = polib.pofile("\n".join(plain) + "\n", encoding="utf-8")
    except (OSError, ValueError) as error:
        raise PivotError(f"{shown(file)}: {error}.") from error
    return unit_pairs(file, _units(catalog), request)


def read_mo(file: File, request: Request) -> Iterator[Pair]:
    """A compiled catalog, as programs install it. It declares its own encoding."""
    try:
        catalog = polib.mofile(b"".join(read_blocks(file)))
    except (OSError, ValueError, LookupError, struct.error) as error:
        raise PivotError(f"{shown(file)} is not a whole gettext catalog: {error}.") from error
    return unit_pairs(file, _units(catalog), request)


def _declared_encoding(file: File) -> str | None:
    """The header's encoding, unless that is a placeholder or an editor saved it as UTF-8."""
    content = b"".join(read_blocks(file))
    declared = re.search(rb'"Content-Type:[^"]*charset=([\w.:-]+)', content)
    if declared and not content.isascii() and content.decode(errors="ignore").encode() == content:
        return "utf-8"
    with suppress(ValueError):
        if declared and (name := text_encoding(declared[1].decode())) not in ("utf-8", "ascii"):
            return name
    return None


def _units(catalog: Any) -> Iterator[Unit]:
    source = catalog.metadata.get("X-Source-Language")
    if source in (None, "", "C"):  # the C locale's messages are English
        source = "en"
    target = catalog.metadata.get("Language", "") or UNLABELLED
    rule = re.search(r"plural\s*=([^;]+)", catalog.metadata.get("Plural-Forms", ""))
    try:
        form_for = gettext.c2py(rule[1] if rule else "")
        one, many = form_for(1), form_for(5)
    except ValueError, ArithmeticError:  # no rule, or the template's placeholder
        one, many = 0, 1
    if not catalog:  # a program with no translated message still installs one
        yield 1, {source: "", target: ""}
    for number, entry in enumerate(catalog, 1):
        if entry.obsolete:
            continue
        messages = [(entry.msgid, entry.msgstr or entry.msgstr_plural.get(one))]
        if entry.msgid_plural:
            messages.append((entry.msgid_plural, entry.msgstr_plural.get(many)))
        for message, translation in messages:
            known = "" if getattr(entry, "fuzzy", False) else translation
            yield getattr(entry, "linenum", number), {source: message, target: known}
