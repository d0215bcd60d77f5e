"""HTML as tokens that know their place in the text, and whether they may be translated."""

import re
from html.parser import HTMLParser
from typing import NamedTuple

from fairseq_pivot.documents.document import contradicts
from fairseq_pivot.documents.text_file import line_starts


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


VOID = _names("area base br col embed hr img input link meta param source track wbr")
# Elements that can stand inside a sentence.
INLINE = _names(
    "a abbr acronym b bdi bdo big cite code data del dfn em font i img input ins kbd mark math "
    "nobr output picture q rp rt ruby s samp small source span strike strong sub sup svg time tt "
    "u var wbr"
)
VERBATIM = _names("code kbd listing math pre rp rt samp script style svg textarea tt var xmp")
# The open elements that a start tag ends, since their end tags may be left out.
_IMPLIED_ENDS = {
    "body": {"head"},
    "li": {"li"},
    "option": {"option"},
    "tr": {"td", "th", "tr"},
    **{name: {"dd", "dt"} for name in ("dd", "dt")},
    **{name: {"td", "th"} for name in ("td", "th")},
}
_WITHIN_PARAGRAPH = INLINE | _names("br button label script select textarea")
_MAX_DEPTH = 512  # as in browsers


class Token(NamedTuple):
    kind: str  # start, end, empty (a tag that needs no end), text or other
    name: str
    attributes: dict[str, str]
    start: int
    end: int
    translatable: bool  # for a tag: what it holds
    is_inline: bool  # it does not end a sentence


class Tokenizer(HTMLParser):
    """Keeps track of the open elements, also from one stretch of a text to the next."""

    def __init__(self, language: str) -> None:
        super().__init__()
        self._language = language
        self._open: list[tuple[str, bool]] = []

    @property
    def translatable(self) -> bool:
        return self._open[-1][1] if self._open else True

    def tokens(self, text: str, start: int, end: int) -> list[Token]:
        self.reset()
        self._lines = [start + offset for offset in line_starts(text[start:end])]
        self._tokens: list[Token] = []
        # Python's parser is slow on many tags that never end, and fails on an unknown <![name.
        tail = max(text.rfind(">", start, end), start)
        self.feed(
            re.sub(r"<!\[(?!CDATA\[)", "<! ", text[start:tail]) + text[tail:end].replace("<", " ")
        )
        self.close()
        ends = [*(token.start for token in self._tokens[1:]), end]
        return [token._replace(end=end) for token, end in zip(self._tokens, ends, strict=False)]

    def is_excluded(self, attributes: dict[str, str]) -> bool:
        """Whether an element's attributes say that it is not to be translated."""
        return (
            attributes.get("translate", "").lower() == "no"
            or "notranslate" in attributes.get("class", "").split()
            or contradicts(attributes.get("lang") or self._language, self._language)
        )

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._start("empty" if tag in VOID else "start", tag, attrs)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._start("empty", tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        depths = [depth for depth, (name, _) in enumerate(self._open) if name == tag]
        self._add("end", tag, {}, self._open[depths[-1]][1] if depths else self.translatable)
        if depths:
            del self._open[depths[-1] :]

    def handle_data(self, data: str) -> None:
        self._add("text", "", {}, self.translatable)

    def handle_comment(self, data: str) -> None:
        self._add("other", "", {}, self.translatable)

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]

    def _start(self, kind: str, name: str, attrs: list[tuple[str, str | None]]) -> None:
        ended = _IMPLIED_ENDS.get(name, set()) | (set() if name in _WITHIN_PARAGRAPH else {"p"})
        while self._open and self._open[-1][0] in ended:
            self._open.pop()
        attributes = {key: value or "" for key, value in reversed(attrs)}
        translatable = self.translatable or attributes.get("translate", "").lower() == "yes"
        translatable = translatable and name not in VERBATIM and not self.is_excluded(attributes)
        self._add(kind, name, attributes, translatable)
        if kind == "start":
            self._open[_MAX_DEPTH:] = [(name, translatable)]

    def _add(self, kind: str, name: str, attributes: dict[str, str], translatable: bool) -> None:
        line, column = self.getpos()
        start = self._lines[line - 1] + column
        is_inline = (
            not name
            or name in INLINE
            or (not translatable and any(outer in ("math", "svg") for outer, _ in self._open))
        )
        self._tokens.append(Token(kind, name, attributes, start, start, translatable, is_inline))
