"""The text of subtitles, which SRT and WebVTT lay out alike."""

import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from fairseq_pivot.documents.codes import CODE, Code, Codes
from fairseq_pivot.documents.document import Passage
from fairseq_pivot.documents.text_file import Edit, TextFile
from fairseq_pivot.documents.wrapping import width, wrap

COLUMNS = 42  # the usual limit for a line of subtitles
_TIMES = r"[ \t]*-?[\d:.,]+[ \t]*-+>[ \t]*-?\d+:[\d:.,]+.*"
# A cue's text ends before a blank line or, where that was left out, before the next cue.
_CUE = re.compile(rf"(?m)^{_TIMES}((?:\n(?!(?:\d+[ \t]*\n)?{_TIMES}$)[ \t]*\S.*)*)")
_DASH = r"(?:[-‐–—](?!\d)|>>|[♪♫]+)"
_OPENING = re.compile(rf"(?:\s|{CODE})*{_DASH}(?:\s|{_DASH})*")


class Dialect(NamedTuple):
    """How a format writes a cue."""

    markup: str  # a pattern with no groups
    unescape: Callable[[str], str]
    escape: Callable[[str], str]


def cue_passages(file: TextFile, dialect: Dialect) -> Iterator[Passage]:
    for cue in _CUE.finditer(file.text):
        if cue[1]:
            yield _passage(cue.start(1) + 1, cue[1][1:], dialect)


def _passage(start: int, written: str, dialect: Dialect) -> Passage:
    codes = Codes()
    # Italics that are closed and opened again round a line break are one span.
    joined = re.sub(rf"</([biu])>[ \t]*\n<\1>(?!{_DASH})", "\n", written)
    parts = re.split(f"({dialect.markup})", joined)
    parts[::2] = [codes.text(dialect.unescape(part)) for part in parts[::2]]
    parts[1::2] = [codes.add(_code(part)) for part in parts[1::2]]
    turns = _turns("".join(parts).split("\n"), codes)
    openings = [found[0] if (found := _OPENING.match(turn)) else "" for turn in turns]
    texts = [turn[len(opening) :] for turn, opening in zip(turns, openings, strict=True)]

    def write(translations: list[str]) -> list[Edit]:
        if translations == texts:
            return []
        lines = []
        for opening, source, translation in zip(openings, texts, translations, strict=True):
            count, text = source.count("\n") + 1, opening + translation
            if len(turns) == 1:
                count = max(count, min(math.ceil(width(text) / COLUMNS), 2))
            count = min(count, math.ceil(width(text) / 12))  # a word or two need no second line
            lines += [text] if translation == source else wrap(text, count, COLUMNS)
        return [Edit(start, start + len(written), codes.write("\n".join(lines), dialect.escape))]

    return Passage(start, codes, texts, write)


def _code(written: str) -> Code:
    if tag := re.fullmatch(r"<(/?)([A-Za-z]+)[^<]*", written):
        return Code(written, closes=tag[2].lower()) if tag[1] else Code(written, tag[2].lower())
    # A position or a time holds from here on, like a tag that is never closed.
    return Code(written, opens="rest of the cue")


def _turns(lines: list[str], codes: Codes) -> list[str]:
    """Group the lines by speaker. A description of a sound, in brackets, also stands alone."""
    turns: list[str] = []
    previous = ""
    for line in lines:
        plain = re.sub(CODE, "", line).strip()
        label, colon, _ = plain.partition(":")
        if (
            not turns
            or _OPENING.match(line)
            or (colon and label.isupper())
            or any(code.opens == "v" for code in codes.within(line))
            or any(re.fullmatch(r"[-\s]*(\[.*\]|\(.*\))", text) for text in (plain, previous))
        ):
            turns.append(line)
        else:
            turns[-1] += f"\n{line}"
        previous = plain
    return turns
