"""Splitting source text into pieces that a model's dictionary holds."""

from collections.abc import Iterator, Sequence

from fairseq_pivot.inference.alphabet import Alphabet
from fairseq_pivot.text.marks import SPECIALS, is_text
from fairseq_pivot.text.subwords import Subwords

Pieces = tuple[str, ...]


class SourceVocabulary:
    def __init__(self, subwords: Subwords, symbols: Sequence[str], ranked: bool = True) -> None:
        """`symbols` is the source dictionary. If it is `ranked`, the commonest come first."""
        self._subwords = subwords
        self._joiner = subwords.joiner
        self.known = frozenset(symbols) - SPECIALS
        self.alphabet = Alphabet(subwords.decode(list(filter(is_text, symbols))), ranked)

    def encode(self, text: str) -> Pieces:
        [pieces] = self._subwords.encode([text])
        if self.known.issuperset(pieces):
            return tuple(pieces)
        return tuple(part for piece in pieces for part in self._spell(piece))

    def _spell(self, piece: str) -> Iterator[str]:
        """Spell a piece that the training text lacked with smaller ones, rather than <unk>."""
        while piece not in self.known and (size := len(piece.removesuffix(self._joiner))) > 1:
            heads = (n for n in range(size - 1, 1, -1) if piece[:n] + self._joiner in self.known)
            cut = next(heads, 1)
            yield piece[:cut] + self._joiner
            piece = piece[cut:]
        yield piece
