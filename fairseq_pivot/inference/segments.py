"""A line becomes sentences that the model can take, and the text that stands between them."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from fairseq_pivot.inference.lifted import LiftedQueue
from fairseq_pivot.inference.marked import MARKER, Item, MarkedLine
from fairseq_pivot.inference.placement import Kept
from fairseq_pivot.inference.proxies import Proxies, Shown
from fairseq_pivot.inference.sentence_ends import SentenceEnds
from fairseq_pivot.inference.vocabulary import Pieces, SourceVocabulary
from fairseq_pivot.inference.words import Words
from fairseq_pivot.text.marks import without_marks
from fairseq_pivot.text.protected import Kind

# Where to cut a sentence that is too long, the best first: after a clause, a comma or a word.
_BREAKS = [
    re.compile(r"[.!?…;:؛؟፤፥][ »”\")]* |[。！？；]"),
    re.compile(r"[,،՝] |[，、፣၊᠂]"),
    re.compile(" "),
    re.compile("[\u200b་፡]"),
]

Series = Mapping[str, Sequence[str]]  # by marker, the proxies that the model may read for its item


class Segment(NamedTuple):
    """What the model translates in one go."""

    text: str  # with a proxy for each item that is `shown`
    pieces: Pieces
    shown: tuple[Shown, ...] = ()
    kept: tuple[Kept, ...] = ()
    open_tags: frozenset[str] = frozenset()  # the pairs that enclose its start
    in_capitals: bool = False  # the source was, and the translation is to be


class Segmenter:
    def __init__(
        self,
        vocabulary: SourceVocabulary,
        words: Words,
        proxies: Proxies,
        language: str,
        max_pieces: int,
        gap: str,
    ) -> None:
        """`gap` stands between two translated sentences."""
        self._encode, self._alphabet = vocabulary.encode, vocabulary.alphabet
        self._words, self._proxies = words, proxies
        self._sentence_ends = SentenceEnds(language)
        self._max_pieces = max_pieces
        self._gap = gap

    def split(self, line: MarkedLine) -> list[str | Segment]:
        """The parts of a line, in order. A string is copied to the output."""
        text, done = self._alphabet.respelt(line.text), 0
        if not line.items and self._is_plain_sentence(text):
            pieces = self._encode(text)
            if len(pieces) <= self._max_pieces:
                return [Segment(text, pieces)]
        parts: list[str | Segment] = []
        for marker in MARKER.finditer(text) if line.items else ():
            if line.items[marker[0]].kind is Kind.BREAK:
                parts += *self._block(text[done : marker.start()], line), marker[0]
                done = marker.end()
        parts += self._block(text[done:], line)
        return parts

    def _is_plain_sentence(self, text: str) -> bool:
        """Whether `_block` would leave `text` as it is. Most lines are spared that work."""
        return (
            text[:1].isalpha()
            and self._alphabet.is_spelt(text)
            and self._words.is_plain(text)
            and not any(self._sentence_ends(text))
        )

    def _block(self, block: str, line: MarkedLine) -> Iterator[str | Segment]:
        """The parts of text with no layout in it."""
        is_plain = self._words.is_plain(block) and self._alphabet.is_spelt(block)
        text, in_capitals = (block, False) if is_plain else self._words.recased(block)
        if not is_plain and (names := self._words.names(text)):
            text = line.with_marked_names(text, names)
        items = {m: line.items[m] for m in MARKER.findall(text)} if line.items else {}
        series = {m: own for m, item in items.items() if (own := self._proxies.series(item))}
        pairs = {marker for marker, item in items.items() if item.partner}
        plain, lifted = self._alphabet.lift(text, series, pairs)
        if not any(map(str.isalpha, plain)):  # a model would make up a sentence
            yield block if in_capitals else text
            return
        queue = LiftedQueue(lifted, items) if lifted else None
        gap = " " * text.startswith(" ")
        for start, end, segment in self._sentences(plain, items, series):
            if queue:
                before, open_tags, inside = queue.take(start, end)
                gap = before or gap
                if inside:
                    place = _Places(plain[start:end], segment.pieces, segment.shown).start
                    kept = tuple(own._replace(position=place(own.position)) for own in inside)
                    segment = segment._replace(kept=kept, open_tags=open_tags)
            yield gap
            yield segment._replace(in_capitals=True) if in_capitals else segment
            gap = self._gap
        yield (queue and queue.rest()) or " " * text.endswith(" ")

    def _sentences(
        self, text: str, items: Mapping[str, Item], series: Series
    ) -> Iterator[tuple[int, int, Segment]]:
        # Where a sentence ends, a number counts as a digit, and any other item as a capital letter.
        likeness = {ord(m): "1" if items[m].kind is Kind.NUMBER else "Ŋ" for m in series}
        ends = list(self._sentence_ends(text.translate(likeness) if series else text))
        if ends:  # what has no letter belongs to the sentence before it, or else after it
            spans = pairwise([0, *ends, len(text)])
            ends = [start for start, end in spans if any(map(str.isalpha, text[start:end]))][1:]
        for start, end in pairwise([0, *ends, len(text)]):
            yield from self._parts(text, start, end, items, series)

    def _parts(
        self, text: str, start: int, end: int, items: Mapping[str, Item], series: Series
    ) -> Iterator[tuple[int, int, Segment]]:
        """Halve `text[start:end]` at its strongest breaks until each part is short enough."""
        span = text[start:end].strip()
        if not span:
            return
        start = text.index(span[0], start)
        end = start + len(span)
        segment = (
            self._with_proxies(span, items, series) if series else Segment(span, self._encode(span))
        )
        if len(segment.pieces) <= self._max_pieces or len(span) == 1:
            yield start, end, segment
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
        yield from self._parts(text, start, cut, items, series)
        yield from self._parts(text, cut, end, items, series)

    def _with_proxies(self, sentence: str, items: Mapping[str, Item], series: Series) -> Segment:
        """Each item takes the proxy of its series that the sentence has used least."""
        markers = MARKER.findall(sentence)
        used = Counter(series[marker][0] for marker in markers if len(series[marker]) == 1)
        shown = []
        for marker in markers:
            item = items[marker]
            used[proxy := min(series[marker], key=used.__getitem__)] += 1
            shown.append(Shown(marker, proxy, 0, 0, item.kind, item.text, item.is_unnumbered))
        text = sentence.translate({ord(own.marker): own.proxy for own in shown})
        pieces = self._encode(text)
        places, offsets = _Places(sentence, pieces, shown), MARKER.finditer(sentence)
        placed = (
            own._replace(start=places.start(marker.start()), end=places.end(marker.end()))
            for own, marker in zip(shown, offsets, strict=True)
        )
        return Segment(text, pieces, tuple(placed))


class _Places:
    """Turns offsets in a sentence with markers into positions among its pieces."""

    def __init__(self, sentence: str, pieces: Pieces, shown: Sequence[Shown]) -> None:
        sizes = {" ": 0, **{own.marker: len(own.proxy.replace(" ", "")) for own in shown}}
        self._letters = list(accumulate((sizes.get(c, 1) for c in sentence), initial=0))
        self._edges = list(accumulate((len(without_marks(p)) for p in pieces), initial=0))

    def start(self, offset: int) -> int:
        """The first piece of the text from `offset` on."""
        letters = min(self._letters[offset], self._edges[-1])
        return min(bisect_left(self._edges, letters), bisect_right(self._edges, letters) - 1)

    def end(self, offset: int) -> int:
        """The piece after the text up to `offset`."""
        return bisect_left(self._edges, min(self._letters[offset], self._edges[-1]))
