"""A line becomes sentences that the model can take, and the text that stands between them."""

import re
import unicodedata
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from fairseq_pivot.inference.markup import Alphabet, Kept
from fairseq_pivot.inference.sentence_ends import SentenceEnds
from fairseq_pivot.text.marks import SPECIALS, is_filler
from fairseq_pivot.text.subwords import Subwords
from fairseq_pivot.text.tags import BLOCK_TAG, has_entities

Pieces = tuple[str, ...]

# Where to cut a sentence that is too long, the best first: after a clause, a comma or a word.
_BREAKS = [
    re.compile(r"[.!?…;:؛؟፤፥][ »”\")]* |[。！？；]"),
    re.compile(r"[,،՝] |[，、፣၊᠂]"),
    re.compile(" "),
    re.compile("[\u200b་፡]"),
]


class Segment(NamedTuple):
    """What the model translates in one go. Positions in `kept` count pieces."""

    pieces: Pieces
    kept: tuple[Kept, ...]
    escaped: bool  # its line had HTML entities, so the translation is to be escaped too


class Segmenter:
    def __init__(
        self, subwords: Subwords, symbols: Sequence[str], language: str, max_pieces: int, gap: str
    ) -> None:
        """`symbols` is the source dictionary; `gap` stands between two translated sentences."""
        self._subwords = subwords
        self._sentence_ends = SentenceEnds(language)
        self._max_pieces = max_pieces
        self._gap = gap
        self._known = frozenset(symbols) - SPECIALS
        self._joiner = subwords.joiner
        real = [piece for piece in self._known if not is_filler(piece)]
        self._alphabet = Alphabet(subwords.decode(real))

    def split(self, line: str) -> Iterator[str | Segment]:
        """The parts of a normalised line, in order. A string is copied to the output."""
        line = self._alphabet.respace(line)
        escaped = has_entities(line)
        for index, block in enumerate(BLOCK_TAG.split(line)):
            if index % 2:
                yield block
                continue
            plain, lifted = self._alphabet.lift(block, escaped)
            if not any(map(str.isalpha, plain)):  # a model would make up a sentence
                yield block
                continue
            waiting, gap = deque(lifted), ""
            for start, end, pieces in self._sentences(plain):
                yield "".join(item.text for item in _take(waiting, start + 1)) or gap
                inside = (
                    Kept(len(self._encode(plain[start:position].rstrip())), text)
                    for position, text in _take(waiting, end)
                )
                yield Segment(pieces, tuple(inside), escaped)
                gap = self._gap
            yield from (item.text for item in waiting)

    def _sentences(self, text: str) -> Iterator[tuple[int, int, Pieces]]:
        for start, end in pairwise([0, *self._sentence_ends(text), len(text)]):
            yield from self._parts(text, start, end)

    def _parts(self, text: str, start: int, end: int) -> Iterator[tuple[int, int, Pieces]]:
        """Halve `text[start:end]` at its strongest breaks until each part is short enough."""
        span = text[start:end].strip()
        if not span:
            return
        start = text.index(span[0], start)
        end = start + len(span)
        pieces = self._encode(span)
        if len(pieces) <= self._max_pieces or len(span) == 1:
            yield start, end, pieces
            return
        middle, margin = (start + end) // 2, len(span) // 5
        # A letter keeps its vowel signs and accents.
        letters = (
            i for i in range(middle, end - margin) if unicodedata.category(text[i])[0] != "M"
        )
        middle = next(letters, middle)
        cuts = ([m.end() for m in b.finditer(text, start + margin, end - margin)] for b in _BREAKS)
        cut = min(next(filter(None, cuts), [middle]), key=lambda cut: abs(cut - middle))
        cut = cut if cut < end else middle
        yield from self._parts(text, start, cut)
        yield from self._parts(text, cut, end)

    def _encode(self, text: str) -> Pieces:
        [pieces] = self._subwords.encode([text])
        if self._known.issuperset(pieces):
            return tuple(pieces)
        return tuple(part for piece in pieces for part in self._spell(piece))

    def _spell(self, piece: str) -> Iterator[str]:
        """Spell a piece that the training text lacked with smaller ones, rather than <unk>."""
        while piece not in self._known and (size := len(piece.removesuffix(self._joiner))) > 1:
            heads = (n for n in range(size - 1, 1, -1) if piece[:n] + self._joiner in self._known)
            cut = next(heads, 1)
            yield piece[:cut] + self._joiner
            piece = piece[cut:]
        yield piece


def _take(waiting: deque[Kept], before: int) -> Iterator[Kept]:
    while waiting and waiting[0].position < before:
        yield waiting.popleft()
