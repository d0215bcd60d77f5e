"""Whether a subword model is the one that a checkpoint was trained with."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from fairseq_pivot.text.marks import is_text, without_marks
from fairseq_pivot.text.subwords import Subwords
from fairseq_pivot.text.tags import is_language_tag

_SAMPLE_LINES = 2000
_MAX_NEW_UNKNOWN_SHARE = 0.01
_CONVINCING_MERGES = 20  # by chance, so many fall on one side of a point once in a million times


def fits_dictionary(models: Sequence[Subwords], dictionary: Sequence[str]) -> bool:
    """Whether `models` could have made the pieces of `dictionary`."""
    # Entries with digits or punctuation may be the user's own tags.
    letters = (p for p in filter(is_text, dictionary) if _is_spelling(without_marks(p)))
    return all(any(model.can_make(piece) for model in models) for piece in letters)


def fits_text(model: Subwords, segmented: Path, dictionary: Sequence[str]) -> bool:
    """Whether `model` splits the training text into pieces that `dictionary` holds."""
    known = set(dictionary)

    def unknown_share(lines: list[list[str]]) -> float:
        return sum(p not in known for line in lines for p in line) / max(1, sum(map(len, lines)))

    with segmented.open(encoding="utf-8", errors="replace", newline="\n") as file:
        lines = [line.split() for line in islice(file, _SAMPLE_LINES)]
    given = [[piece for piece in line if not is_language_tag(piece)] for line in lines]
    again = model.encode([model.decode(pieces) for pieces in given])
    return unknown_share(again) <= unknown_share(given) + _MAX_NEW_UNKNOWN_SHARE


def _is_spelling(text: str) -> bool:
    return any(map(str.isalpha, text)) and all(c.isalpha() or not c.isascii() for c in text)


def has_further_merges(model: Subwords, dictionary: Sequence[str]) -> bool:
    """Whether `model` looks like the right one with more merges, learnt from the same text.

    Then the dictionary has many of the merges up to some point, and none of those after it.
    """
    known, merged = set(dictionary), model.merged_pieces()
    alphabet = set("".join(known.intersection(merged)))
    used = [piece in known for piece in merged if alphabet.issuperset(piece)]
    unused = used[::-1].index(True) if any(used) else 0
    return unused > 0 and sum(used[-2 * unused :]) >= _CONVINCING_MERGES
