"""One spelling for text that looks the same."""

import re
import unicodedata
from itertools import groupby

from fairseq_pivot.text.languages import ZERO_WIDTH_SPACED_LETTERS

# Control characters other than white space, lone surrogates, and the invisible hints for line
# breaking and direction. The joiners U+200C and U+200D stay: Persian and Indic spelling needs them.
_INVISIBLE = (
    "\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u2060\ufeff\ud800-\udfff"
    "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
)
_ANY_INVISIBLE = re.compile(f"[{_INVISIBLE}]")
# Windows-1252 read as Latin-1 has control codes for its quotes and dashes.
_MISREAD = {chr(byte): bytes([byte]).decode("cp1252", "ignore") for byte in range(0x80, 0xA0)}
_BLANK = " \u180e\u200c\u200d\u2061\u2062\u2063\u2064"  # a line of these alone shows nothing

_LETTER = f"[{ZERO_WIDTH_SPACED_LETTERS}]"
_IDLE_ZERO_WIDTH_SPACE = re.compile(
    rf"\u200b(?:(?<!\S\u200b)|(?![^\s\u200b])|(?<!{_LETTER}\u200b)(?!{_LETTER}))"
)
_ZERO_WIDTH_SPACES = re.compile("\u200b\u200b+")
_BEFORE_MONGOLIAN_SUFFIX = re.compile(r"(?<=\S)\u202f(?=[\u1820-\u18aa])")
_LONG = 2000  # characters; below it, ordering marks takes no time that matters


def normalise(line: str) -> str:
    """Return `line` in NFC, with single plain spaces, no line break and no control character.

    Two special spaces are spelling, and stay: U+200B between the words of scripts such as Khmer,
    and U+202F before a Mongolian suffix.
    """
    if not line.isprintable() or "  " in line:
        line = _ANY_INVISIBLE.sub(lambda found: _MISREAD.get(found[0], ""), line)
        if "\u200b" in line:
            line = _IDLE_ZERO_WIDTH_SPACE.sub("", _ZERO_WIDTH_SPACES.sub("\u200b", compose(line)))
        parts = _BEFORE_MONGOLIAN_SUFFIX.split(line) if "\u202f" in line else [line]
        line = "\u202f".join([" ".join(part.split()) for part in parts])
        if not line.strip(_BLANK):
            return ""
    return compose(line.strip())


def compose(text: str) -> str:
    """Return `text` in NFC, without the quadratic time that Python takes over a run of marks."""
    if len(text) > _LONG and not unicodedata.is_normalized("NFC", text):
        decomposed = "".join(unicodedata.normalize("NFD", character) for character in text)
        runs = groupby(decomposed, lambda character: unicodedata.combining(character) > 0)
        text = "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)
    return unicodedata.normalize("NFC", text)
