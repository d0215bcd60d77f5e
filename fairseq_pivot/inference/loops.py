"""Finding where a model repeats itself."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import eq

from fairseq_pivot.text.marks import without_marks

_RUN = re.compile(r"(.{1,30}?)\1+", re.DOTALL)
_LONG_PHRASE = 4  # pieces


def looping(pieces: Sequence[str], source: str, source_pieces: Sequence[str]) -> set[int]:
    """The positions of the pieces that repeat more often than anything in the source does.

    A short word may be doubled, as in "nous nous", and a letter or sign tripled.
    """
    if len(set(pairwise(pieces))) == len(pieces) - 1 and not any(map(eq, pieces, pieces[1:])):
        return set()
    surplus: set[int] = set()
    for start, length, count in _runs(pieces):
        letters = sum(map(str.isalpha, without_marks("".join(pieces[start : start + length]))))
        if count <= (1 if length >= _LONG_PHRASE else 2 if letters > 1 else 3):
            continue
        in_source = (source_pieces, re.findall(r"\w+|\S", source.lower()), source)
        allowed = max(
            (run[2] for units in in_source[: 3 - (letters > 1)] for run in _runs(units)), default=1
        )
        surplus.update(range(start + allowed * length, start + count * length))
    return surplus


def _runs(units: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    """The start, length and number of each stretch that comes several times in a row."""
    codes: dict[str, str] = {}
    text = "".join(codes.setdefault(unit, chr(len(codes))) for unit in units)
    for run in _RUN.finditer(text):
        yield run.start(), len(run[1]), len(run[0]) // len(run[1])
