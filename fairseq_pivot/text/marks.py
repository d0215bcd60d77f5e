"""How the pieces in a dictionary mark word boundaries, and which entries are not text."""

import re
from collections.abc import Sequence

SPECIALS = frozenset({"<s>", "<pad>", "</s>", "<unk>"})
WORD_START = "\u2581"  # SentencePiece's mark for the space before a word
JOINER = "@@"  # subword-nmt's and fastBPE's mark on a piece that does not end its word
_FILLER = re.compile(r"madeupword\d+")


def is_filler(piece: str) -> bool:
    """Whether `piece` is one of the entries with which fairseq pads a dictionary's size."""
    return _FILLER.fullmatch(piece) is not None


def is_text(piece: str) -> bool:
    """Whether `piece` is neither a special symbol nor a filler."""
    return piece not in SPECIALS and not is_filler(piece)


def without_marks(piece: str) -> str:
    return piece.removesuffix(JOINER).replace(WORD_START, "")


def marks_word_starts(dictionary: Sequence[str]) -> bool:
    """Whether the pieces are SentencePiece's. Otherwise each ends its word, unless it says not."""
    return sum(p.startswith(WORD_START) for p in dictionary) > sum(JOINER in p for p in dictionary)


def word_boundaries(dictionary: Sequence[str]) -> tuple[list[bool], list[bool]]:
    """For each piece, whether it always opens a word, and whether it always closes one."""
    never = [False] * len(dictionary)
    if marks_word_starts(dictionary):
        return [piece.startswith(WORD_START) for piece in dictionary], never
    return never, [not piece.endswith(JOINER) for piece in dictionary]
