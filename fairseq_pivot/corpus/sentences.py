"""What is done to, and measured on, the sentences of training text."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from types import ModuleType

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from fairseq_pivot.corpus.mojibake import FIRST_BYTES, LATER_BYTES, repair_encoding
from fairseq_pivot.text.languages import ZERO_WIDTH_SPACED_LETTERS
from fairseq_pivot.text.normalise import normalise
from fairseq_pivot.text.tags import strip_html

Hashes = NDArray[np.uint64]

# About how many Latin letters one character stands for, where that is more than one.
_DENSE_SCRIPTS = (
    (0x1200, 0x139F, 2),  # Ethiopic
    (0x3040, 0x30FF, 2),  # kana
    (0x3400, 0x9FFF, 3),  # Han
    (0xA000, 0xA48F, 3),  # Yi
    (0xAC00, 0xD7AF, 2),  # Hangul
    (0x20000, 0x323AF, 3),  # rare Han
)
_CODE_POINTS = 0x110000

# What `tidy_all` knows of each character, filled in as characters turn up.
_UNSEEN, _PLAIN, _SPACE, _ZERO_WIDTH_SPACE, _FIRST_BYTE, _LATER_BYTE, _SPECIAL = range(7)
_COMPOSING, _UNSPACED = 7, 8  # NFC may change either
_kinds = np.zeros(_CODE_POINTS, np.uint8)


def tidy(line: str) -> str:
    """`line` normalised, and without HTML, ligatures, colour codes or twice-encoded UTF-8."""
    # ftfy is slow, also to import, so each repair waits for a sign that is quick to find.
    if not line.isascii():
        line = repair_encoding(line)
    if "ﬁ" in line or "ﬂ" in line or "ﬀ" in line or "ﬃ" in line or "ﬄ" in line:
        line = _fixes().fix_latin_ligatures(line)
    if "\x1b" in line:
        line = _fixes().remove_terminal_escapes(line)
    if "&" in line and ";" in line:
        unescape = _fixes().unescape_html
        line = unescape(unescape(line))  # crawls often escape twice
    return normalise(strip_html(line))


def tidy_all(lines: Sequence[str]) -> list[str]:
    """`tidy` for many lines. It is faster, since one pass finds the few that may change."""
    text = "|".join(["", *lines, ""])
    points = _code_points(text)
    kinds = _kinds.take(points)
    if not kinds.all():
        unseen = np.flatnonzero(np.bincount(points[kinds == _UNSEEN]))
        _kinds[unseen] = [_kind(chr(point)) for point in unseen]
        kinds = _kinds.take(points)
    bars = np.cumsum([0, *map(len, lines)]) + np.arange(len(lines) + 1)
    kinds[bars] = _SPACE  # so that a space at either end of a line is one of two
    kind, following = kinds[:-1], kinds[1:]
    suspect = (kind == _SPECIAL) | ((kind == _SPACE) & (following == _SPACE))
    suspect |= (kind == _FIRST_BYTE) & (following == _LATER_BYTE)
    inner = np.flatnonzero(kind == _ZERO_WIDTH_SPACE)
    suspect[inner] = (kinds[inner - 1] != _UNSPACED) | (kinds[inner + 1] != _UNSPACED)
    if kinds.max() >= _COMPOSING and not unicodedata.is_normalized("NFC", text):
        suspect |= kind >= _COMPOSING
    tidied = list(lines)
    if tidied:
        for row in np.flatnonzero(np.logical_or.reduceat(suspect, bars[:-1])).tolist():
            tidied[row] = tidy(tidied[row])
    return tidied


def lengths(lines: Sequence[str]) -> NDArray[np.int64]:
    """Length in Latin letters or their like, which needs no spaces between words."""
    counts = np.fromiter(map(len, lines), np.int64, len(lines))
    points = _code_points("".join(lines))
    dense = np.flatnonzero(points >= _DENSE_SCRIPTS[0][0])
    owners = np.searchsorted(counts.cumsum(), dense, side="right")
    extra = np.bincount(owners, _extra_lengths()[points[dense]], len(lines))
    return counts + extra.astype(np.int64)


def hashes(text: bytes) -> Hashes:
    """One hash for each line of `text`, in which every line has its line feed."""
    return np.fromiter(map(xxh3_64_intdigest, text.split(b"\n")[:-1]), np.uint64)


def _kind(character: str) -> int:
    if character in " \u200b":
        return _SPACE if character == " " else _ZERO_WIDTH_SPACE
    stays = character.isprintable() and unicodedata.is_normalized("NFC", character)
    if not stays or character in "&<Ãﬀﬁﬂﬃﬄ":
        return _SPECIAL
    if re.match(f"[{ZERO_WIDTH_SPACED_LETTERS}]", character):
        return _UNSPACED
    if unicodedata.category(character)[0] == "M" or "\u1100" <= character <= "\u11ff":  # jamo
        return _COMPOSING
    if ord(character) in FIRST_BYTES:
        return _FIRST_BYTE
    return _LATER_BYTE if character in LATER_BYTES else _PLAIN


@cache
def _fixes() -> ModuleType:
    from ftfy import fixes

    return fixes


def _code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


@cache
def _extra_lengths() -> NDArray[np.uint8]:
    table = np.zeros(_CODE_POINTS, np.uint8)
    for first, last, length in _DENSE_SCRIPTS:
        table[first : last + 1] = length - 1
    return table
