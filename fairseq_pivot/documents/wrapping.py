"""Joining wrapped lines of coded text, and wrapping a translation again."""

import re
from functools import cache
from itertools import accumulate, pairwise

import regex
from rich.cells import cell_len

from fairseq_pivot.documents.codes import CODE
from fairseq_pivot.text.languages import UNSPACED_LETTERS

_UNSPACED = f"[{UNSPACED_LETTERS}\u3001-\u303f\uff01-\uff60\u0f0b]"
_IDEOGRAPH = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Yi}]"
_CLAUSE_END = "，、。！？；：,.;:!?،؛؟।။។"
# After a space or a mark that stands for one; in Chinese and Japanese, also between letters.
_BREAK = (
    r"(?<=\S) (?![-–—:;!?»%])(?<!« )|(?<=[\u200b\u0f0b\u1361])(?=\p{L})"
    rf"|(?<={_IDEOGRAPH}|[，、。！？；：」』）])(?={_IDEOGRAPH}|[「『（])(?!\p{{Line_Break=CJ}}|々)"
)
# Thai and its neighbours do not mark where a word ends. A letter keeps its vowels and signs.
_LAST_RESORT = (
    rf"(?<=[{UNSPACED_LETTERS}])(?<![เ-ไເ-ໄ\u0e31\u0eb1\u17d2\u1039])"
    rf"(?=[{UNSPACED_LETTERS}])(?![\p{{M}}\p{{Lm}}ะาำະາຳ]|.[\u103a\u0e4c])"
)


def join_lines(text: str) -> str:
    """One line. A line break becomes a space, or nothing in a script without spaces."""
    lines = [line.strip(" \t") for line in text.split("\n")]
    joined = "\n".join(filter(None, lines)) if len(lines) > 1 else text
    return re.sub(f"(?<={_UNSPACED})\n(?={_UNSPACED})", "", joined).replace("\n", " ")


def width(text: str) -> int:
    """The columns that `text` takes: two for a Chinese character, none for an accent or a code."""
    return cell_len(re.sub(CODE, "", text))


def wrap(text: str, count: int, columns: int) -> list[str]:
    """`text` in up to `count` lines of like length, cut after a clause where one ends nearby."""
    offsets = [0, *accumulate(map(width, text))]
    breaks = [found.end() for found in _compiled(_BREAK).finditer(text)]
    for start, end in pairwise([0, *breaks, len(text)]):
        if offsets[end] - offsets[start] > columns:
            breaks += (found.end() for found in _compiled(_LAST_RESORT).finditer(text, start, end))
    cuts = [0]
    for left in range(count, 1, -1):
        ideal = offsets[cuts[-1]] + (offsets[-1] - offsets[cuts[-1]]) / left
        costs = [
            (abs(offsets[cut] - ideal) - 5 * _ends_clause(text, cut), cut)
            for cut in breaks
            if offsets[cuts[-1]] < offsets[cut] < offsets[-1]
        ]
        if costs:
            cuts.append(min(costs)[1])
    return [text[start:end].rstrip(" ") for start, end in pairwise([*cuts, len(text)])]


def _ends_clause(text: str, cut: int) -> bool:
    return text[cut - 1 - (text[cut - 1] == " ")] in _CLAUSE_END


@cache
def _compiled(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern)
