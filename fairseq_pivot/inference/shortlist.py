"""Which target pieces a source piece calls for, counted in the training text.

The decoder then scores only those, and the commonest pieces (Jean et al., 2015).
"""

from array import array
from itertools import repeat
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from fairseq_pivot.errors import PivotError
from fairseq_pivot.inference.bundle import SHORTLIST

MAX_PAIRS = 300_000  # taken evenly from the whole text; more barely changes the lists
COMMON_PIECES = 2000  # always allowed, up to a fifth of the dictionary
PARTNERS = 20  # for each piece
RARE = 3  # sentences


def count_pieces(
    texts: tuple[Path, Path], source_symbols: list[str], target_symbols: list[str]
) -> tuple[csr_array, csr_array]:
    """For each side of a segmented corpus, a (sentences, symbols) matrix of counts."""
    sizes = []
    for text in texts:
        with text.open("rb") as file:
            sizes.append(sum(1 for _ in file))
    if sizes[0] != sizes[1]:
        raise PivotError(f"{texts[0]} has {sizes[0]:,} lines and {texts[1]} has {sizes[1]:,}.")
    stride = -(-sizes[0] // MAX_PAIRS)
    return _count(texts[0], source_symbols, stride), _count(texts[1], target_symbols, stride)


def _count(text: Path, symbols: list[str], stride: int) -> csr_array:
    index = {symbol.encode(): number for number, symbol in enumerate(symbols)}
    unknown = symbols.index("<unk>")
    ids, ends = array("i"), array("i", [0])
    with text.open("rb") as file:
        for number, line in enumerate(file):
            if number % stride == 0:
                ids.extend(map(index.get, line.split(), repeat(unknown)))
                ends.append(len(ids))
    if ids.count(unknown) >= len(ids) / 5:
        raise PivotError(
            f"{text} is not this model's training text: give it split into subwords, "
            "as fairseq-preprocess read it, and the source first."
        )
    counts = csr_array((np.ones(len(ids), np.float32), ids, ends), (len(ends) - 1, len(symbols)))
    counts.sum_duplicates()
    return counts


def write_shortlist(
    source: csr_array,
    target: csr_array,
    source_symbols: list[str],
    target_symbols: list[str],
    inherited: bool,
    bundle: Path,
) -> None:
    """Write CTranslate2's vocabulary map: a source piece, a tab, then its target pieces.

    An `inherited` decoder also knows pieces from its parent's text. Those that are too rare in
    this text to find their partners are always allowed.
    """
    source, target = source.sign(), target.sign()
    in_target = target.sum(axis=0)
    common = np.argsort(-in_target, kind="stable")[: min(COMMON_PIECES, len(in_target) // 5)]
    if inherited:
        common = np.union1d(common, np.flatnonzero(in_target < RARE))
    # The squared cosine of two pieces' sets of sentences, for the pieces that are not common.
    weight = 1 / np.maximum(in_target, 1)
    weight[common] = 0
    affinity = ((source.T @ target).power(2) * weight).tocsr()
    affinity.eliminate_zeros()
    known = set(target_symbols)
    lines = ["\t" + " ".join(target_symbols[number] for number in common)]
    for row, piece in enumerate(source_symbols):
        cells = slice(*affinity.indptr[row : row + 2])
        best = affinity.indices[cells][np.argsort(-affinity.data[cells], kind="stable")[:PARTNERS]]
        partners = [target_symbols[number] for number in best]
        if piece in known:  # names and numbers are copied
            partners.append(piece)
        if partners:
            lines.append(piece + "\t" + " ".join(partners))
    (bundle / SHORTLIST).write_bytes("\n".join([*lines, ""]).encode())
