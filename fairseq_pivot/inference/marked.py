"""A line in which a marker, one private character, stands for each item that is to be copied.

Markers pass through every model of a cascade, and only the last step puts the items back.
"""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, filterfalse

from fairseq_pivot.errors import PivotError
from fairseq_pivot.inference.glossary import Glossary
from fairseq_pivot.inference.placement import is_boundary
from fairseq_pivot.inference.separators import with_separators
from fairseq_pivot.text.normalise import normalise
from fairseq_pivot.text.protected import Kind, Span, find_items, is_unnumbered
from fairseq_pivot.text.stand_ins import replaced
from fairseq_pivot.text.tags import ENTITY, has_entities

MAX_ITEMS = 65_000  # in one line
_FIRST_MARKER = 0xF0000
_MARKERS = "\U000f0000-\U000ffffd"
MARKER = re.compile(f"[{_MARKERS}]")
# Where an item touches another, a digit or a letter, or is parted from a digit by a separator
_TOUCH = re.compile(f"(?<=[{_MARKERS}])[.,]?(?=[{_MARKERS}\\w])|(?<=\\w)[.,]?(?=[{_MARKERS}])")
_LINE_BREAK = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_ASCII_WORD = re.compile(r"\w[\w@#]", re.ASCII)
_LEFT_OUT = dict.fromkeys([*range(9), *range(0xE, 0x1B), *range(0xD800, 0xE000)])


@dataclass
class Item:
    kind: Kind
    text: str  # as the translation is to have it
    reading: str  # as the next model may read it; for a term, in that model's language
    partner: str | None = None  # the marker of a pair's other tag
    is_glued: bool = False  # it touches a letter in the source, as in "%dx"

    @property
    def is_unnumbered(self) -> bool:
        return self.kind is Kind.PLACEHOLDER and is_unnumbered(self.text)


class MarkedLine:
    """`text` is normalised, has no entities, and is replaced as each model translates it."""

    def __init__(
        self, line: str, patterns: Sequence[re.Pattern[str]] = (), glossary: Glossary | None = None
    ) -> None:
        self.items: dict[str, Item] = {}  # by marker
        if not line.isprintable():
            line = _LINE_BREAK.sub(" ", line.removeprefix("\ufeff")).translate(_LEFT_OUT)
        if line.strip() and (spans := find_items(line, patterns)):
            line = self._marked(line, spans)
        self._escaped = "&" in line and has_entities(line)
        if self._escaped:
            line = ENTITY.sub(_unescaped, line)
        self.text = self._source = normalise(line)
        if glossary:
            self._mark_terms(glossary)

    def add(self, item: Item) -> str:
        """Keep `item`, and return its marker."""
        if len(self.items) >= MAX_ITEMS:
            raise PivotError(
                f"A line has over {MAX_ITEMS:,} numbers, names and tags. Give one paragraph a line."
            )
        self.items[marker := chr(_FIRST_MARKER + len(self.items))] = item
        return marker

    def with_marked_names(self, text: str, names: Sequence[Span]) -> str:
        """`text`, which is part of this line, with a marker for each of `names`."""
        found = ((span, text[span.start : span.end]) for span in names)
        return replaced(text, {span: self.add(Item(Kind.NAME, own, own)) for span, own in found})

    def with_names(self, text: str) -> str:
        """`text` with its names written out, so that the next model judges them by itself."""
        names = {ord(m): item.text for m, item in self.items.items() if item.kind is Kind.NAME}
        return text.translate(names) if names else text

    def restored(self, text: str, languages: tuple[str, str]) -> str:
        """The translation `text` with its items."""
        if self._escaped:
            text = html.escape(text, quote=False)
        if not self.items:
            return text
        text = _TOUCH.sub(self._parted, text)
        # A program fills these from left to right, wherever the model has moved them.
        in_order = (item for item in self.items.values() if item.is_unnumbered)

        def written(marker: re.Match[str]) -> str:
            item = self.items[marker[0]]
            if item.kind is Kind.TERM:
                term = self._cased(item.text, text, marker.start())
                return html.escape(term, quote=False) if self._escaped else term
            is_argument = text.endswith(("(", "["), 0, marker.start())  # as in f(100,200)
            if item.kind is Kind.NUMBER and not is_argument:
                return with_separators(item.text, *languages)
            return next(in_order).text if item.is_unnumbered else item.text

        return MARKER.sub(written, text)

    def _marked(self, line: str, spans: list[Span]) -> str:
        markers = {}
        for span in spans:
            text = line[span.start : span.end]
            neighbours = line[span.start - 1 : span.start] + line[span.end : span.end + 1]
            is_glued = any(map(str.isalpha, neighbours))
            markers[span.start] = self.add(Item(span.kind, text, text, is_glued=is_glued))
        for span in spans:
            if span.partner is not None:
                self.items[markers[span.start]].partner = markers[span.partner]
        return replaced(line, {span: markers[span.start] for span in spans})

    def _mark_terms(self, glossary: Glossary) -> None:
        """A term may hold whole numbers and codes, as "Windows 10" does, but no part of one."""
        parts = [
            item.text if item and item.kind in (Kind.NUMBER, Kind.CODE) else character
            for character, item in zip(self.text, map(self.items.get, self.text), strict=True)
        ]
        offsets = {offset: n for n, offset in enumerate(accumulate(map(len, parts), initial=0))}
        text, terms = "".join(parts), {}
        for start, end, spelling, translation in glossary.find(text):
            if start in offsets and end in offsets:
                reading = spelling if text[start:end].isupper() else text[start:end]
                marker = self.add(Item(Kind.TERM, translation, reading))
                terms[Span(offsets[start], offsets[end], Kind.TERM)] = marker
        self.text = replaced(self.text, terms)

    def _parted(self, touch: re.Match[str]) -> str:
        """Add a space where what the model has put together would be read as one new item."""
        neighbours = touch.string[touch.start() - 1], touch.string[touch.end()]
        items = [self.items[sign] for sign in neighbours if sign in self.items]
        if any(item.kind.is_markup for item in items):
            return touch[0]
        left, right = (self.items[sign].text if sign in self.items else sign for sign in neighbours)
        edges = left[-1] + right[0]
        is_code = any(i.kind in (Kind.PLACEHOLDER, Kind.CODE) and not i.is_glued for i in items)
        are_words = len(items) == 2 and edges.isalnum() and not is_boundary(edges, 1)
        runs_on = are_words or (is_code and _ASCII_WORD.fullmatch(edges))
        return touch[0] + " " * bool(edges.isdigit() or (runs_on and not touch[0]))

    def _cased(self, term: str, text: str, position: int) -> str:
        """A term's translation, with the capitals that its place in `text` calls for."""
        if self._source.isupper() and " " in self._source:
            return term.upper()
        before = "".join(filterfalse(self._is_markup, text[max(position - 9, 0) : position]))
        opens = before.rstrip(' "«“„¿¡(')[-1:] in ".!?" and not self._source.islower()
        return term[0].upper() + term[1:] if opens and term.split()[0].islower() else term

    def _is_markup(self, character: str) -> bool:
        return character in self.items and self.items[character].kind.is_markup


def _unescaped(entity: re.Match[str]) -> str:
    text = html.unescape(entity[0])
    return "\ufffd" if text >= chr(_FIRST_MARKER) else text
