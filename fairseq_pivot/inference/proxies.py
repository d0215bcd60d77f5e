"""What a model reads in the place of an item: something that it is likely to copy."""

from collections.abc import Sequence
from typing import NamedTuple

from fairseq_pivot.inference.marked import Item
from fairseq_pivot.inference.vocabulary import SourceVocabulary
from fairseq_pivot.text.marks import WORD_START
from fairseq_pivot.text.protected import Kind
from fairseq_pivot.text.stand_ins import StandIns

_FOR_PUBLIC_MODELS = tuple(f"X{number}" for number in range(1, 10))
_MOST_PIECES = 2  # that a small model copies well


class Shown(NamedTuple):
    """An item as the model sees it. `start` and `end` count source pieces."""

    marker: str
    proxy: str
    start: int
    end: int
    kind: Kind
    text: str  # of the item
    is_unnumbered: bool


class Proxies:
    def __init__(self, source: SourceVocabulary, target: Sequence[str], is_public: bool) -> None:
        """`target` is the target dictionary."""
        self._source, self._both = source.known, source.known.intersection(target)
        self._stand_ins = StandIns(self._both, self._both)
        self._encode, self._is_public = source.encode, is_public
        # 0 and 1 would change the grammar.
        digits = (d for d in "23456789" if self._both.issuperset(source.encode(d)))
        self._digits = tuple(sorted(digits, key=lambda d: WORD_START + d not in self._both))

    def series(self, item: Item) -> Sequence[str]:
        """The proxies that such items take in turn. With none, the item goes round the model."""
        if item.kind.is_markup:
            return ()
        stand_ins = self._stand_ins.series(item.kind, item.text)
        # A model builds a better sentence round a term that it can read, and often gets it right.
        if stand_ins and item.kind is not Kind.TERM:
            return stand_ins
        pieces = self._encode(item.reading)
        if item.kind in (Kind.NAME, Kind.TERM):
            is_plain = bool(pieces) and self._source.issuperset(pieces)
        elif not (item.text.isprintable() and self._both.issuperset(pieces)):
            is_plain = False
        elif self._is_public:
            is_plain = item.kind is Kind.NUMBER or item.text.isalnum()
        else:
            is_plain = len(pieces) <= _MOST_PIECES
        # A public model's normalisation would read 10⁶ as 106.
        if is_plain and not any(c.isdigit() and not c.isdecimal() for c in item.reading):
            return (item.reading,)
        is_word = self._is_public and item.kind is not Kind.NUMBER
        return stand_ins or (_FOR_PUBLIC_MODELS if is_word else self._digits)
