"""Stand-ins: single pieces that take the place of protected spans, and that a model learns to copy.

Each is a private character. A sentence uses them in order, and starts again when they run out.
A model has learnt those that both of its dictionaries hold.
"""

import random
import re
from collections import Counter, defaultdict, deque
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain, cycle, filterfalse, takewhile

from fairseq_pivot.text.protected import Kind, Span, digit_groups, find_items
from fairseq_pivot.text.subwords import Subwords

# Numbers have their own, since a sentence is built differently round a number and round a name.
FOR_NUMBERS = "".join(map(chr, range(0x10FF00, 0x10FF08)))
FOR_OTHERS = "".join(map(chr, range(0x10FF10, 0x10FF18)))
STAND_IN = re.compile(f"([{FOR_NUMBERS}{FOR_OTHERS}])")

RAW_SHARE = 0.2  # of training pairs stay as they are, so that the model also reads raw text
RARE_NAME = 10  # occurrences; the model learns a commoner name as it does any word
# A text teaches stand-ins if this share of its lines calls for one, or the larger number of
# lines does. Each single stand-in needs the smaller number.
_NEEDED_SHARE, _NEEDED_LINES = 0.05, (50, 2000)

# The accents and vowel signs of the scripts that part their words with spaces, and the joiners
_MARKS = (
    "\u0300-\u036f\u0591-\u05bd\u0610-\u061a\u064b-\u065f\u0670\u07a6-\u07b0\u07eb-\u07f3"
    "\u0900-\u0963\u0981-\u09e3\u0a01-\u0df3\u1dc0-\u1dff\u200c\u200d"
)
# A word that a keyboard shortcut cuts in two, such as "Op_tions", is none.
WORD = re.compile(rf"(?<![\w~&{_MARKS}])(?:[^\W\d_]|[{_MARKS}])+(?![\w~&{_MARKS}])")


class StandIns:
    """The stand-ins that a model with these two dictionaries uses; maybe none."""

    def __init__(self, source: Container[str], target: Container[str]) -> None:
        self._numbers, self._others = (
            "".join(takewhile(lambda piece: piece in source and piece in target, series))
            for series in (FOR_NUMBERS, FOR_OTHERS)
        )

    def __bool__(self) -> bool:
        return bool(self._numbers or self._others)

    def series(self, kind: Kind, text: str) -> str:
        """The stand-ins for such an item. A single digit has none, since grammar depends on it."""
        if kind is Kind.NUMBER:
            return (self._numbers or self._others) * (not _is_digit(text))
        return self._others * (not kind.is_markup)

    def in_pairs(
        self, pairs: Iterable[tuple[str, str]], rare: Set[str], seed: int = 1
    ) -> Iterator[tuple[str, str]]:
        """Training pairs with a stand-in for each item, or `rare` name, that both sides hold."""
        draw = random.Random(seed).random
        for source, target in pairs:
            yield (source, target) if draw() < RAW_SHARE else self._in_pair(source, target, rare)

    def _in_pair(self, source: str, target: str, rare: Set[str]) -> tuple[str, str]:
        if not (spans := _items_and_names(source, rare)):
            return source, target
        copies: dict[object, deque[Span]] = defaultdict(deque)
        for span in _items_and_names(target, rare):
            copies[_identity(target, span)].append(span)
        unused = {series: cycle(series) for series in (self._numbers, self._others)}
        in_source, in_target = {}, {}
        for span in spans:
            series = self.series(span.kind, source[span.start : span.end])
            if series and (same := copies[_identity(source, span)]):
                in_source[span] = in_target[same.popleft()] = next(unused[series])
        return replaced(source, in_source), replaced(target, in_target)


def learnable(texts: Mapping[str, Sequence[str]]) -> dict[str, dict[str, int]]:
    """By language, the stand-ins that its lines call for often enough, and how often."""
    rare = {language: rare_capitalised_words(lines) for language, lines in texts.items()}
    counts = {language: Counter[str]() for language in texts}
    for language, lines in texts.items():
        # With no pairs at hand, a name is a rare word that is rare in another language too.
        others = (words for other, words in rare.items() if other != language)
        names = rare[language] & set[str]().union(*others)
        for line in lines:
            kinds = [
                span.kind is Kind.NUMBER
                for span in _items_and_names(line, names)
                if not span.kind.is_markup and not _is_digit(line[span.start : span.end])
            ]
            if kinds:
                called = FOR_NUMBERS[: sum(kinds)] + FOR_OTHERS[: kinds.count(False)]
                counts[language].update(called)
    fewest, enough = _NEEDED_LINES
    calling = sum(own[FOR_NUMBERS[0]] + own[FOR_OTHERS[0]] for own in counts.values())
    is_common = calling >= min(_NEEDED_SHARE * sum(map(len, texts.values())), enough * len(texts))
    return {
        language: {piece: count for piece, count in own.items() if is_common and count >= fewest}
        for language, own in counts.items()
    }


def dictionary_entries(subwords: Subwords, counts: Mapping[str, int]) -> Counter[str]:
    """The pieces for these stand-ins; none if the subword model would take them apart."""
    entries = Counter[str]()
    for stand_in, count in counts.items():
        pieces = apart(subwords.encode([2 * stand_in])[0])
        if stand_in in pieces:
            entries.update(dict.fromkeys(pieces, count))
    return entries


def apart(pieces: list[str]) -> list[str]:
    """`pieces` with each stand-in alone: SentencePiece joins characters that it does not know."""
    if not STAND_IN.search("".join(pieces)):
        return pieces
    return [
        part
        for piece in pieces
        for part in ([piece] if piece[1:] == "@@" else filter(None, STAND_IN.split(piece)))
    ]


def rare_capitalised_words(lines: Iterable[str]) -> set[str]:
    counts = Counter[str]()
    for token, count in Counter(
        filterfalse(str.islower, chain.from_iterable(map(str.split, lines)))
    ).items():
        for word in WORD.findall(token):
            counts[word] += count * word[0].isupper()
    return {word for word, count in counts.items() if 0 < count < RARE_NAME and len(word) > 1}


def replaced(line: str, replacements: Mapping[Span, str]) -> str:
    """`line` with other text in the place of some spans."""
    parts: list[str] = []
    done = 0
    for span in sorted(replacements, key=lambda span: span.start):
        parts += line[done : span.start], replacements[span]
        done = span.end
    return "".join(parts) + line[done:]


def _items_and_names(line: str, names: Set[str]) -> list[Span]:
    spans = find_items(line)
    # Most lines have neither. Only a word with a capital can be a name.
    if not spans and names.isdisjoint(
        WORD.findall(" ".join(filterfalse(str.islower, line.split())))
    ):
        return spans
    rest = replaced(line, {span: " " * (span.end - span.start) for span in spans})
    spans += (Span(*word.span(), Kind.NAME) for word in WORD.finditer(rest) if word[0] in names)
    return sorted(spans, key=lambda span: span.start)


def _identity(line: str, span: Span) -> object:
    text = line[span.start : span.end]
    return digit_groups(text) if span.kind is Kind.NUMBER else text


def _is_digit(text: str) -> bool:
    return len(text) == 1 and text.isdecimal()
