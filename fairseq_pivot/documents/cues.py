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
TIMES = r"[ \t]*-?\d+:[\d:.,]+[ \t]*[-–—]+>[ \t]*-?\d+:\d.*"
# A line of a cue. Where the blank line after a cue was left out, the next one's number is none.
TEXT_LINE = rf"(?!(?:[ \t]*\d+[ \t]*\n)?{TIMES})[ \t]*\S.*"
_DASH = r"(?:[-‐–—](?!\d)|>>|[♪♫]+)"
_OPENING = re.compile(rf"(?:\s|{CODE})*{_DASH}(?:\s|{_DASH})*")
_CLOSING = re.compile(rf" ?[♪♫]{{1,3}}(?: |{CODE})*\Z")


class Dialect(NamedTuple):
    """How a format writes a cue."""

    text: str  # a pattern whose group is the text of a cue
    markup: str  # a pattern with no groups
    unescape: Callable[[str], str]
    escape: Callable[[str], str]


def cue_passages(file: TextFile, dialect: Dialect) -> Iterator[Passage]:
    if first := re.search(f"(?m)^{TIMES}", file.text):
        for cue in re.compile(dialect.text, re.MULTILINE).finditer(file.text, first.start()):
            yield _passage(cue.start(1), cue[1], dialect)


def _passage(start: int, written: str, dialect: Dialect) -> Passage:
    codes = Codes()
    # Italics that are closed and opened again round a line break are one span.
    joined = re.sub(rf"</([biu])>[ \t]*\n<\1>(?!{_DASH})", "\n", written)
    parts = re.split(f"({dialect.markup})", joined)
    parts[::2] = [codes.text(dialect.unescape(part)) for part in parts[::2]]
    parts[1::2] = [codes.add(_code(part)) for part in parts[1::2]]
    turns = _turns("".join(parts).split("\n"), codes)
    framed = [_framed(turn) for turn in turns]
    texts = [text for _, text, _ in framed]

    def write(translations: list[str]) -> list[Edit]:
        if translations == texts:
            return []
        lines = []
        for (opening, source, closing), translation in zip(framed, translations, strict=True):
            count, text = source.count("\n") + 1, opening + translation + closing
            if len(turns) == 1:
                count = max(count, min(math.ceil(width(text) / COLUMNS), 2))
            count = min(count, math.ceil(width(text) / 12))  # a word or two need no second line
            lines += [text] if translation == source else wrap(text, count, COLUMNS)
        return [Edit(start, start + len(written), codes.write("\n".join(lines), dialect.escape))]

    return Passage(start, codes, texts, write)


def _framed(turn: str) -> tuple[str, str, str]:
    """A turn's dash, note or bracket, its words, and the note or bracket that follows them."""
    start = found.end() if (found := _OPENING.match(turn)) else 0
    end = found.start() if (found := _CLOSING.search(turn, start)) else len(turn)
    if re.fullmatch(r"\[[^\]]*\]|\([^)]*\)", turn[start:end]):
        start, end = start + 1, end - 1
    return turn[:start], turn[start:end], turn[end:]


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
