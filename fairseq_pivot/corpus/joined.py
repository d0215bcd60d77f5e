"""Source-target pairs from the pivot sentences that both corpora of a pivot hold."""

from collections.abc import Iterator

import numpy as np

from fairseq_pivot.corpus.cleaning import Mask
from fairseq_pivot.corpus.sentences import Hashes
from fairseq_pivot.corpus.texts import Text, read_rows


def joined_rows(
    source_pivot: Text, pivot_target: Text, first: Hashes, second: Hashes
) -> Iterator[tuple[str, str, str]]:
    """Source, pivot and target for each such sentence, from its first translations.

    `first` and `second` are the keys of the two corpora's pivot sides.
    """
    targets: dict[str, str] = {}
    for pivot, target in _pairs(pivot_target, np.isin(second, first)):
        targets.setdefault(pivot, target)
    for source, pivot in _pairs(source_pivot, np.isin(first, second)):
        if pivot in targets:  # the keys ignore case and punctuation, and a translation does not
            yield source, pivot, targets.pop(pivot)


def _pairs(corpus: Text, rows: Mask) -> Iterator[tuple[str, str]]:
    first, second = (read_rows(file, rows & corpus.keep) for file in corpus.files)
    return zip(first, second, strict=True)
