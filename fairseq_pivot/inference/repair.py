"""Checking a model's translation of a sentence, and mending it so that each item is there once."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import chain, pairwise

from fairseq_pivot.inference import placement
from fairseq_pivot.inference.loops import looping
from fairseq_pivot.inference.placement import Word, is_boundary
from fairseq_pivot.inference.proxies import Shown
from fairseq_pivot.inference.segments import Segment
from fairseq_pivot.text.protected import Kind, Span, digit_groups, find_spans
from fairseq_pivot.text.stand_ins import STAND_IN, replaced

Attention = Sequence[Sequence[float]]  # by target piece and source piece

_MAY_BE_INVENTED = re.compile(r"[\d%{}<>$@\U000f0000-\U0010ffff]|://")
_INSIDE_NUMBER = re.compile(r"(?<=\d)[.,]?\d|(?<=\d[.,])\d")
_SEPARATOR = re.compile(r"[.,'’\s]")
_ROUND_NUMBER = re.compile(r"\d\d?(?:[.,\s]?0)*[^\W\d]*")  # such as 12, 5,000 or 3D
_ALIGNED = 0.5  # a word translates an item if this share of its attention goes there
_SIMILAR = 0.6  # the least likeness in spelling between a name and the model's try at it
_UNSURE = -0.25  # a score


class Checked:
    """One hypothesis for a segment, and what is wrong with it.

    `text` has each item's marker once. If it `needs_attention`, that is so only after `mend`.
    """

    # What holds for a plain sentence, which is spared the checks
    faults = 0
    has_loop = is_reordered = needs_attention = False
    missing: Sequence[Shown] = ()
    added: tuple[str, ...] = ()  # numbers that stand for a word of the source, it seems
    removed: tuple[str, ...] = ()  # what the model made up
    readings: Mapping[str, str] = {}  # by marker, the model's words that an item replaced

    def __init__(
        self,
        segment: Segment,
        pieces: Sequence[str],
        score: float,
        decode: Callable[[Sequence[str]], str],
        is_public: bool = False,
        own_numbers: bool = False,
    ) -> None:
        """With `own_numbers`, the model's separators in a number stand."""
        self.segment, self.pieces, self._decode = segment, pieces, decode
        self._is_public, self._own_numbers = is_public, own_numbers
        self._loop = looping(pieces, decode, segment.text, segment.pieces)
        self._pieces = self._without_loop(pieces)
        self.text = self._text = decode(self._pieces)
        self.score = score
        has_signs = _MAY_BE_INVENTED.search(self._text) is not None
        if segment.shown or segment.kept or self._loop or has_signs or " " not in segment.text:
            self._check(has_signs)

    def _check(self, has_signs: bool) -> None:
        self._found: dict[Span, Shown] = {}
        self._surplus: list[Span] = []
        self._repeated: list[Span] = []
        self.missing = self._missing = list(self.segment.shown)
        self._find_items()
        if has_signs:
            self._find_surplus()
        # Some languages double a word, but then the model is sure of it.
        if self.score < _UNSURE:
            self._find_repeated()
        self.has_loop = bool(self._loop or self._repeated)
        order = [s.marker for _, s in sorted(self._found.items()) if s.is_unnumbered]
        self.is_reordered = order != sorted(order)
        wrong_items = max(len(self.missing), len(self._surplus))
        self.faults = wrong_items + self.has_loop + self.is_reordered
        self.score -= self.faults
        self.needs_attention = bool(self.missing or self._surplus or self.segment.kept)
        markers = {span: self._written(span, shown) for span, shown in self._found.items()}
        self.text = replaced(self._text, markers | dict.fromkeys(self._repeated, ""))

    def _without_loop[Row](self, rows: Sequence[Row]) -> Sequence[Row]:
        """`rows`, one for each piece, without those of a loop."""
        return [row for n, row in enumerate(rows) if n not in self._loop] if self._loop else rows

    def mend(self, attention: Attention, lone: Mapping[str, str] = {}) -> None:
        """Put in what is missing or went round the model, and take out what the model made up.

        `lone` has the model's translation of each missing term by itself.
        """
        words = self._words(attention)
        surplus = [word for span, word in words.items() if span in self._surplus]
        sentence = [word for span, word in words.items() if span not in self._repeated]
        for shown in self.missing:
            if stretch := self._counterpart(shown, sentence, surplus, lone.get(shown.proxy, "")):
                self.readings = {
                    **self.readings,
                    shown.marker: placement.joined(sentence[stretch], ()),
                }
                space = sentence[stretch.start].space
                sentence[stretch] = [Word(space, shown.marker, self._only_to(shown), is_item=True)]
            else:
                placement.insert(sentence, shown.marker, shown.start, self._only_to(shown))
        for number in reversed(range(len(sentence))):
            word = sentence[number]
            if not any(word is other for other in surplus):
                continue
            if self._translates_a_word(word):
                self.added += (word.text,)
                continue
            self.removed += () if STAND_IN.match(word.text) else (word.text,)
            del sentence[number]
            for following in sentence[number : number + 1]:
                is_word = following.is_item or following.text[0].isalnum()
                following.space = following.space or word.space * is_word
        self.text = placement.joined(sentence, self.segment.kept, self.segment.open_tags)

    def _find_items(self) -> None:
        """Match proxies in the order of the source, and look for each term's translation."""
        by_form: dict[str, list[Shown]] = defaultdict(list)
        for shown in self.segment.shown:
            if shown.kind is Kind.TERM:
                by_form[shown.text].append(shown)
            if shown.proxy != shown.text or shown.kind is not Kind.TERM:
                by_form[shown.proxy].append(shown)
        rest = self._text
        for form in sorted(by_form, key=len, reverse=True):
            wanted = [shown for shown in by_form[form] if shown in self.missing]
            is_term = all(shown.kind is Kind.TERM and shown.text == form for shown in wanted)
            starts = _term_occurrences(form, rest) if is_term else _occurrences(form, rest)
            for shown, start in zip(wanted, starts, strict=False):
                self._found[span := Span(start, start + len(form), shown.kind)] = shown
                self._missing.remove(shown)
                rest = replaced(rest, {span: " " * len(form)})

    def _find_surplus(self) -> None:
        """Find the numbers, placeholders, tags and stand-ins that belong to no item."""
        rest = replaced(self._text, {span: " " * (span.end - span.start) for span in self._found})
        spans = [Span(*found.span(), Kind.CODE) for found in STAND_IN.finditer(rest)]
        rest = STAND_IN.sub(" ", rest)
        for span in find_spans(rest):
            holds_an_item = rest[span.start : span.end] != self._text[span.start : span.end]
            spans += [] if span.kind is Kind.BREAK or holds_an_item else [span]
        rest = replaced(rest, {span: " " * (span.end - span.start) for span in spans})
        has_placeholders = any(s.kind is Kind.PLACEHOLDER for s in self.segment.shown)
        strays = re.finditer("[{}<>%]" if has_placeholders else "[{}]", rest)
        source = self.segment.text
        for shown in self.segment.shown:
            source = source.replace(shown.proxy, " ", 1)
        for span in [*spans, *(Span(*stray.span(), Kind.CODE) for stray in strays)]:
            text = self._text[span.start : span.end]
            numbers = (s for s in self.missing if s.kind is span.kind is Kind.NUMBER)
            if same := [s for s in numbers if digit_groups(s.proxy) == digit_groups(text)]:
                self._found[span] = same[0]
                self._missing.remove(same[0])
            elif _MAY_BE_INVENTED.search(text) and text not in source:
                if self.segment.shown or not self._may_be_a_word(text):
                    self._surplus.append(span)
                else:  # it translates a word, as 5月 does May
                    self.added += (text,)

    def _find_repeated(self) -> None:
        """In the translation of one word, find a word that comes again."""
        if not self.segment.shown and self.segment.text.strip(".:!?…").isalpha():
            seen = set()
            for word in re.finditer(r"(?:^| )(\w+)(?=[ .:!?…]|$)", self._text):
                if word[1].lower() in seen:
                    self._repeated.append(Span(*word.span(), Kind.CODE))
                seen.add(word[1].lower())

    def _written(self, span: Span, shown: Shown) -> str:
        """The item's marker. A public model may give a number its language's separators."""
        text = self._text[span.start : span.end]
        is_its_own = self._own_numbers and shown.kind is Kind.NUMBER and shown.proxy == shown.text
        is_same = _SEPARATOR.sub("", text) == _SEPARATOR.sub("", shown.text)
        return text if is_its_own and is_same and text != shown.text else shown.marker

    def _words(self, attention: Attention) -> dict[Span, Word]:
        """The text cut into words, items and surplus, each with its pieces' mean attention."""
        text, size = self._text, len(self.segment.pieces)
        ends = [len(self._decode(self._pieces[: n + 1])) for n in range(len(self._pieces))]
        rows = [row[:size] for row in self._without_loop(attention[: len(self.pieces)])]
        spans = {span.start: span for span in (*self._found, *self._surplus, *self._repeated)}
        inside = {i for span in spans.values() for i in range(span.start + 1, span.end)}
        cuts = {end for end in ends if is_boundary(text, end)} - inside
        cuts |= {0, len(text), *spans, *(span.end for span in spans.values())}
        words, space = {}, ""
        for start, end in pairwise(sorted(cuts)):
            part = text[start:end]
            space = space or " " * part.startswith(" ")
            if not part.strip():
                continue
            span = spans.get(start, Span(start, end, Kind.CODE))
            if shown := self._found.get(span):
                words[span] = Word(space, self._written(span, shown), self._only_to(shown), True)
            else:
                first = min(bisect_right(ends, start), len(ends) - 1)
                own = rows[first : max(bisect_right(ends, end), first + 1)]
                sums = [sum(column) for column in zip(*own, strict=True)]
                total = sum(sums) or 1
                words[span] = Word(space, part.strip(" "), [share / total for share in sums])
            space = " " * part.endswith(" ")
        return words

    def _counterpart(
        self, shown: Shown, words: list[Word], surplus: list[Word], usual: str
    ) -> slice | None:
        """The words that the model wrote for a missing item, if any. It may be the `usual` ones."""
        shares = [0 if w.is_item else sum(w.attention[shown.start : shown.end]) for w in words]
        is_word = shown.kind in (Kind.NAME, Kind.TERM) and shown.proxy[0].isalpha()
        wrong = [n for n, word in enumerate(words) if any(word is other for other in surplus)]
        if wrong and not is_word:
            best = max(wrong, key=shares.__getitem__)
            return slice(best, best + 1)
        for number, word in enumerate(words):
            if not word.text[0].isalnum():
                shares[number] = 0
            elif is_word and (like := _likeness(word.text, f"{shown.proxy} {usual}")) >= _SIMILAR:
                shares[number] += like
        start = max(range(len(words)), key=shares.__getitem__, default=None)
        if start is None or shares[start] < (_ALIGNED / 2 if is_word else _ALIGNED):
            return None
        end, most = start + 1, len(shown.proxy.split())
        while (
            end < len(words)
            and shares[end] >= _ALIGNED
            and _spaces(words[start + 1 : end + 1]) < most
        ):
            end += 1
        while start and shares[start - 1] >= _ALIGNED and _spaces(words[start:end]) < most:
            start -= 1
        return slice(start, end)

    def _translates_a_word(self, word: Word) -> bool:
        """Whether a surplus number stands for a word of the source, such as "twelve"."""
        proxies = {shown.proxy for shown in self.segment.shown}
        if not self._may_be_a_word(word.text):
            return False
        if self._is_public:
            return word.text not in proxies
        items = {n for shown in self.segment.shown for n in range(shown.start, shown.end)}
        others = (share for n, share in enumerate(word.attention) if n not in items)
        return max(others, default=0) > _ALIGNED

    def _may_be_a_word(self, text: str) -> bool:
        """Whether a source may have spelt out `text`. A public model is trusted with more."""
        if self._is_public:
            return text[0].isalnum() and not re.search("://|@", text)
        return _ROUND_NUMBER.fullmatch(text) is not None

    def _only_to(self, shown: Shown) -> list[float]:
        own = range(shown.start, max(shown.end, shown.start + 1))
        return [(piece in own) / len(own) for piece in range(len(self.segment.pieces))]


def _occurrences(form: str, text: str) -> Iterator[int]:
    """Where `form` stands in `text`, and not as part of a longer number or word."""
    start = text.find(form)
    while start >= 0:
        end = start + len(form)
        is_whole = not any(_INSIDE_NUMBER.match(text, edge) for edge in (start, end))
        # A name or number may take an ending.
        if (
            is_whole
            and is_boundary(text, start)
            and (len(form) > 3 or not form.isalpha() or is_boundary(text, end))
        ):
            yield start
        start = text.find(form, end)


def _term_occurrences(term: str, text: str) -> Iterator[int]:
    """As `_occurrences`, but the term may have the capital of a sentence's first word."""
    found = _occurrences(term, text)
    if term[0].islower():
        capitals = _occurrences(term[0].title()[0] + term[1:], text)
        return chain(found, (start for start in capitals if not text[:start].strip('¿¡«“„" ')))
    return found


def _likeness(word: str, phrase: str) -> float:
    """How like `word` is to a word of `phrase`. Short ones are articles, unless all are short."""
    parts = [part for part in phrase.lower().split() if len(part) > 3] or phrase.lower().split()
    return max(SequenceMatcher(None, word.lower(), part).ratio() for part in parts)


def _spaces(words: Sequence[Word]) -> int:
    return sum(bool(word.space) for word in words)
