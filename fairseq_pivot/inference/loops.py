"""Finding where a model repeats itself."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import pairwise

_RUN = re.compile(r"(.{1,30}?)\1+", re.DOTALL)
_LONG_PHRASE = 3  # words


def looping(
    pieces: Sequence[str],
    decode: Callable[[Sequence[str]], str],
    source: str,
    source_pieces: Sequence[str],
) -> Collection[int]:
    """The positions of the pieces that repeat more often than anything in the source does.

    A word or two may be doubled, as in "nous nous", and a letter or sign tripled.
    """
    if len(set(pairwise(pieces))) >= len(pieces) - 1:  # no two pieces come together again
        return ()
    surplus: set[int] = set()
    for start, length, count in _runs(pieces):
        if count == 2 and length < _LONG_PHRASE:
            continue
        text = decode(pieces[start : start + length])
        is_sign = sum(map(str.isalpha, text)) <= 1
        if count <= (3 if is_sign else 2 if len(text.split()) < _LONG_PHRASE else 1):
            continue
        units = [source_pieces, re.findall(r"\w+|\S", source.lower()), source * is_sign]
        allowed = max((times for own in units for _, _, times in _runs(own)), default=1)
        surplus.update(range(start + allowed * length, start + count * length))
    return surplus


def _runs(units: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    """The start, length and number of each stretch that comes several times in a row."""
    codes = {unit: chr(number) for number, unit in enumerate(units)}
    text = "".join(map(codes.__getitem__, units))
    for run in _RUN.finditer(text):
        yield run.start(), len(run[1]), len(run[0]) // len(run[1])
