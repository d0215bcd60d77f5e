"""Signs that a corpus is not what its user takes it for. They warn and drop nothing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fairseq_pivot.corpus.languages import Pair
from fairseq_pivot.text.languages import macrolanguage

_FEWEST_PAIRS, _FEWEST_CHARACTERS = 30, 100  # less proves nothing
_WINDOW = 200


def first_misaligned(first: NDArray[np.int64], second: NDArray[np.int64]) -> int | None:
    """Where the two sides' lengths stop following each other, given those lengths.

    Translations' lengths correlate at about 0.8 to 0.95 (Gale and Church, 1993, align by this);
    those of shifted lines do not. A stretch whose lengths hardly vary, as in a corpus sorted by
    length, cannot be judged.
    """
    rows = np.flatnonzero((first > 0) & (second > 0))
    if len(rows) < _FEWEST_PAIRS:
        return None
    size = min(_WINDOW, len(rows))
    starts = np.minimum(np.arange(0, len(rows), size), len(rows) - size)
    windows = rows[starts[:, None] + np.arange(size)]
    x, y = np.log(first[windows] + 10), np.log(second[windows] + 10)  # short lines are noisy
    covariance = (x * y).mean(1) - x.mean(1) * y.mean(1)
    x_spread, y_spread = x.std(1), y.std(1)
    suspect = (np.minimum(x_spread, y_spread) > 0.2) & (covariance < 0.3 * x_spread * y_spread)
    return int(windows[suspect.argmax(), 0]) if suspect.any() else None


def look_swapped(sides: Sequence[Sequence[str]], languages: Pair) -> bool:
    """Whether one side reads as the other's language, and neither as its own.

    It is enough that the identifier knows one of the two languages.
    """
    samples = [" ".join(line[:200] for line in side[:: 1 + len(side) // 100]) for side in sides]
    if min(map(len, samples)) < _FEWEST_CHARACTERS:
        return False
    import py3langid

    first, second = (macrolanguage(py3langid.classify(sample)[0]) for sample in samples)
    wanted_first, wanted_second = map(macrolanguage, languages)
    crossed = first == wanted_second or second == wanted_first
    return crossed and first != wanted_first and second != wanted_second


def warnings(misaligned: int | None, swapped: bool, languages: Pair) -> list[str]:
    """The results of the two checks, in words."""
    found = (
        []
        if misaligned is None
        else [f"the two sides look misaligned near pair {misaligned + 1:,}."]
    )
    return found + [f"the {' and '.join(languages)} sides look swapped."] * swapped
