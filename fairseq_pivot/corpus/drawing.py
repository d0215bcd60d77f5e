"""Choosing held-out pairs by their content, and drawing samples of a corpus."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from xxhash import xxh3_64_intdigest

from fairseq_pivot.corpus.cleaning import Mask
from fairseq_pivot.corpus.folding import BLANK, key_set
from fairseq_pivot.corpus.sentences import Hashes

_TENTH = 2**64 // 10
_FIRST_RANK = {"test": 0, "valid": _TENTH}  # each kind of set draws on its own tenth of the ranks
_COMMON_ROWS, _COMMON_SHARE = 10, 0.01  # a sentence in more rows than both is not held out


def held_out_rows(
    keys: Sequence[Hashes],
    keep: Mask,
    kind: Literal["test", "valid"],
    size: int,
    seed: int,
    corpus: str,
    avoid: Mask | None = None,
) -> Mask:
    """At most `size` rows, from the tenth that the first side's `keys` assign to `kind`.

    Rows in `avoid` are passed over, unless that rules out most of the tenth.
    """
    fit = keep & ~(_unfit(keys[0], keep) | _unfit(keys[1], keep))
    rows = np.flatnonzero(fit if fit.any() else keep)
    ranks = _scrambled(keys[0][rows] ^ np.uint64(_corpus_seed(seed, corpus)))
    ranks -= np.uint64(_FIRST_RANK[kind])
    chosen = ranks < np.uint64(_TENTH)
    if avoid is not None and (chosen & avoid[rows]).sum() <= chosen.sum() / 2:
        chosen &= ~avoid[rows]
    if not chosen.any():  # the tenth of a tiny corpus may be empty
        chosen, size = np.ones_like(chosen), 1
    rows, ranks = rows[chosen], ranks[chosen]
    held = np.zeros_like(keep)
    held[rows[np.lexsort((keys[1][rows], ranks))[:size]]] = True
    return held


def sampled_rows(total: int, size: int, seed: int, corpus: str) -> Mask:
    """`size` random rows of `total`. With one seed and corpus, a larger sample holds a smaller."""
    # RandomState, unlike numpy's newer generators, gives the same order in every version.
    order = np.random.RandomState(_corpus_seed(seed, corpus) % 2**32).permutation(total)
    rows = np.zeros(total, np.bool_)
    rows[order[:size]] = True
    return rows


def _unfit(side: Hashes, keep: Mask) -> Mask:
    """Rows with no letter or digit, or a sentence whose removal would cost much of the corpus."""
    keys, counts = np.unique(side[keep], return_counts=True)
    common = keys[counts > max(_COMMON_ROWS, _COMMON_SHARE * counts.sum())]
    unfit: Mask = key_set(common).holds(side) | (side == BLANK)
    return unfit


def _corpus_seed(seed: int, corpus: str) -> int:
    return xxh3_64_intdigest(f"{seed} {corpus}".encode())


def _scrambled(keys: Hashes) -> Hashes:
    """SplitMix64's finaliser (Steele et al., 2014), so that two seeds rank keys independently."""
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))
