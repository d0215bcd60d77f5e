"""Finding what a translation must copy: numbers, placeholders, addresses, code and markup.

Training, translating and scoring all use these definitions.
"""

import html
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from fairseq_pivot.text.tags import BLOCK_TAG, ENTITY, TAG


class Kind(Enum):
    NUMBER = "number"
    PLACEHOLDER = "placeholder"
    CODE = "code"  # also addresses, runs of letters and digits, and the user's own patterns
    NAME = "name"
    TERM = "term"
    TAG = "tag"  # inline markup, which is no word of the sentence
    BREAK = "break"  # layout, which also ends a sentence

    @property
    def is_markup(self) -> bool:
        return self in (Kind.TAG, Kind.BREAK)


class Span(NamedTuple):
    start: int
    end: int
    kind: Kind
    partner: int | None = None  # where the other tag of a pair starts


_DIGIT = r"[\d²³¹⁰⁴-⁹₀-₉¼-¾⅐-⅞]"
_ALNUM = "A-Za-z0-9"
_WORD = f"{_ALNUM}_À-ÖØ-öø-ɏ"
_NEW_WORD = f"(?<![{_WORD}])"
_NUMBER = (
    r"(?:(?<![^\s(])[-+−±])?"
    rf"(?:\d{{1,3}}(?:[ \xa0\u2009\u202f'’]\d{{3}})+(?!\d)|{_DIGIT}+)(?:[.,:/٫٬–-]{_DIGIT}+)*"
)
_ORDINAL_ENDING = rf"(?:st|nd|rd|th|s|er|re|e|ère|ème)(?![{_WORD}])"
_PRINTF = r"[-+#0']{0,3}(?:\d{1,3}|\*)?(?:\.(?:\d{1,3}|\*))?(?:hh?|ll?|[Ljzt])?[A-Za-z@]"
_PLACEHOLDERS = [
    r"%%|%[A-Z][A-Z_\d]{3,}%?|%\w{2,40}%(?![\w%(])|%\d\d?%(?![\w%])",
    r"%(?:\d\d?\$|\([\w.]{1,60}\)|<\w{1,60}>)" + _PRINTF,
    rf"(?!(?<=\d)%(?:-|[a-z]{{2}}))%{_PRINTF}|%L?\d+",  # but not the suffix of "100%ig"
    r"\{\{\{[^{}]{0,200}\}\}\}|[$%#]?(?:\{\{[^{}]{0,200}\}\}|\{(?:(?!</)[^{}]){0,200}\})",
    r"\$\(\w{1,60}\)|\$[A-Za-z_][A-Za-z_\d]*(?:\$(?!\w))?|\$[1-9](?!\d|[.,]\d| ?[mb]illion)",
    r"\\[nrt]|#[A-Za-z]{1,60}#|\[X\d+X\]",  # the last is Weblate's
]
_URL_CHARACTER = r"""[^\s<>"`()\[\]«»“”\u200b\u2026\u3000-\u303f\uff00-\uff65।॥۔،؟።។။]"""
_CODES = [
    r"``[^`]{1,1000}``|`[^`]{1,1000}(?<! )`(?![\w%])",  # but not two `quoted' `words'
    rf"{_NEW_WORD}(?:[a-z]{{2,12}}://|www\.|mailto:)"
    rf"(?:{_URL_CHARACTER}|\({_URL_CHARACTER}*\))+(?<![.,;:!?'’*])",
    rf"(?<![{_WORD}.+-])[{_WORD}.+-]{{1,64}}@[{_WORD}-]+(?:\.[{_WORD}-]+)+",
    r"(?<![\w&])[@#][^\W\d](?:[\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff]|[.@-](?=\w))*",
    rf"(?<![\w*])\*\.[{_ALNUM}]{{1,12}}(?![{_WORD}])",  # the files of a kind, as in *.txt
    # Domains and file names, paths, options, calls and identifiers
    rf"(?<![{_WORD}.-])(?:[{_WORD}-]{{2,63}}\.){{1,9}}[a-z][a-z\d]{{1,11}}(?![{_WORD}])"
    rf"(?:\(\)|/{_URL_CHARACTER}*(?<![.,;:!?'’*]))?",
    rf"(?<![^\s(\"'«“])(?:~|\.\.?)?(?:/[{_WORD}.-]*[{_WORD}])+/?",
    rf"{_NEW_WORD}[A-Z]:(?:\\[{_WORD}.-]*[{_WORD}])+",
    rf"(?<![\w-])--[a-z][{_ALNUM}-]*|{_NEW_WORD}[A-Za-z_][{_ALNUM}_]*\(\)",
    rf"{_NEW_WORD}[A-Za-z](?:\+\+|#)(?![{_WORD}#])",
    # "Op_tions" is a word with a keyboard shortcut.
    rf"{_NEW_WORD}(?![A-Z][a-z]*_[a-z]+\b)[{_ALNUM}]+(?:_+[{_ALNUM}]+)+(?![{_WORD}])",
    # Runs of letters and digits, such as B7, v1.2, UTF-8 and 10px
    rf"{_NEW_WORD}(?:[A-Z]{{2,}}-|[A-Za-z]+|\d+(?:[.,]\d+)?(?!{_ORDINAL_ENDING})(?=[A-Za-z]))"
    rf"(?:(?<=\d)|{_DIGIT})(?:[A-Za-z]|{_DIGIT}|(?<=\d)[.:](?=\w?\d))*(?![{_WORD}])",
    "[\U000f0000-\U0010ffff]",  # private characters, which stand for spans inside the translator
]
_INDENT = (
    r"^[ \t]*(?:(?:#{1,6}|[-*+•>]|\d{1,3}[.)]|\[[ x]\])[ \t]+)+|^[ \t]+(?=\S)|(?:(?<! ) +)?\t[ \t]*"
)
_GROUPS = {
    "BREAK": rf"{_INDENT}|^(?:```|~~~).*| \| |^\| | \|$",
    "tag": TAG.pattern,
    "entity": ENTITY.pattern,
    "PLACEHOLDER": "|".join(_PLACEHOLDERS),
    "CODE": "|".join(_CODES),
    "NUMBER": _NUMBER,
    "mark": r"\*{1,3}|_{1,3}|~~|!?\[|\](?:\((?:[^()]|\([^()]{0,200}\)){0,2000}\))?",
}
_ANY = "|".join(f"(?P<{name}>{pattern})" for name, pattern in _GROUPS.items())
# ICU's plural and select hold text to translate, between pieces of syntax.
_ICU_CASE = r"=?\w+\s*\{"
_ICU_START = rf"\{{\s*\w+\s*,\s*(?:plural|select|selectordinal)\s*,\s*(?:offset:\d+\s*)?{_ICU_CASE}"
_ANY_WITH_ICU = rf"(?P<icu>{_ICU_START}|\}}\s*{_ICU_CASE}|\}}\s*\}})|{_ANY}|(?P<count>#)"
# Most sentences have none of these signs, and are spared the long pattern.
_SIGN = re.compile(
    rf"[%{{$\\`@#<&*_~\[\]|/\t\U000f0000-\U0010ffff{_DIGIT[1:]}|[.:][a-z]|--|\+\+|\(\)|^[ +•>-]"
)

_ELEMENT = re.compile(r"<(/?)([^\s/>]*)")
_NOT_TEXT = re.compile(r"<(?:script|style|pre)[\s>]", re.IGNORECASE)
_NOT_TRANSLATED = re.compile(
    r"""<(?:code|kbd|samp|var)[\s>]|<.*\s(?:translate\s*=\s*["']?no\b|class\s*=.*notranslate)""",
    re.IGNORECASE | re.DOTALL,
)
_JOINT = re.compile(r"[-:/.,=+x_@#]?")
_UNNUMBERED = re.compile(rf"%(?![A-Z]{{3}}){_PRINTF}|\{{(?::[^{{}}]*)?\}}")


def find_spans(line: str, patterns: Sequence[re.Pattern[str]] = ()) -> list[Span]:
    """Each protected span of a line, in order. The user's `patterns` come before all but markup."""
    spans = _paired(line, _scan(line)) if _SIGN.search(line) else []
    own = [Span(*m.span(), Kind.CODE) for p in patterns for m in p.finditer(line) if m[0].strip()]
    return _with_own(spans, own) if own else spans


def find_items(line: str, patterns: Sequence[re.Pattern[str]] = ()) -> list[Span]:
    """As `find_spans`, but spans that touch, as in `%s:%d`, are joined: they move as one."""
    items: list[Span] = []
    for span in find_spans(line, patterns):
        kinds = {span.kind, items[-1].kind} if items else {Kind.BREAK}
        if any(kind.is_markup for kind in kinds) or not _JOINT.fullmatch(
            line, items[-1].end, span.start
        ):
            items.append(span)
        else:
            kind = Kind.PLACEHOLDER if Kind.PLACEHOLDER in kinds else Kind.CODE
            items[-1] = Span(items[-1].start, span.end, kind)
    return items


def is_unnumbered(placeholder: str) -> bool:
    """Whether a program fills it by its place among the others, as it does `%s` and `{}`."""
    return _UNNUMBERED.search(placeholder.replace("%%", "")) is not None


def digit_groups(number: str) -> tuple[str, ...]:
    """What stays when a number takes another script's digits or other separators."""
    groups = re.findall(rf"{_DIGIT}+", number)
    return tuple("".join(str(unicodedata.decimal(c, c)) for c in group) for group in groups)


def _scan(line: str) -> Iterator[re.Match[str]]:
    # `re` compiles these at their first use, which plain text never comes to.
    has_icu = "{" in line and re.search(_ICU_START, line)
    return re.finditer(_ANY_WITH_ICU if has_icu else _ANY, line, re.DOTALL)


def _paired(line: str, matches: Iterable[re.Match[str]]) -> list[Span]:
    """Pair the tags and Markdown's marks. An element that holds no prose becomes one span."""
    spans: dict[int, Span] = {}  # by start
    waiting: dict[str, list[Span]] = defaultdict(list)  # opening tags, by name
    for match in matches:
        text, group, (start, end) = match[0], str(match.lastgroup), match.span()
        if group == "entity":
            if html.unescape(text) == text:  # a document's own, such as &brandName;
                spans[start] = Span(start, end, Kind.PLACEHOLDER)
            continue
        if group not in ("tag", "mark"):
            kind = {"icu": Kind.BREAK, "count": Kind.PLACEHOLDER}.get(group) or Kind[group]
            spans[start] = Span(start, end, kind)
            continue
        name, opens, closes = _role(line, match)
        span = Span(start, end, Kind.BREAK if BLOCK_TAG.match(text) else Kind.TAG)
        if group == "tag" or text.startswith("]("):
            spans[start] = span
        if closes and waiting[name]:
            first = waiting[name].pop()
            if kind_of_whole := _kind_of_whole(line[first.start : first.end], first.kind):
                while spans.popitem()[0] != first.start:
                    pass
                for tags in waiting.values():
                    while tags and tags[-1].start > first.start:
                        tags.pop()
                spans[first.start] = Span(first.start, end, kind_of_whole)
            elif text != "]":
                spans[first.start] = first._replace(partner=start)
                spans[start] = span._replace(partner=first.start)
        elif opens:
            waiting[name].append(span)
    return sorted(spans.values())


def _role(line: str, match: re.Match[str]) -> tuple[str, bool, bool]:
    """The name that pairs a tag or mark, and whether it can open and close a pair."""
    text = match[0]
    if element := _ELEMENT.match(text):
        return element[2].lower(), not (element[1] or text.endswith("/>")), bool(element[1])
    if text[0] in "![]":
        return "[", text[0] != "]", text[0] == "]"
    before, after = line[match.start() - 1 : match.start()], line[match.end() : match.end() + 1]
    anywhere = text in ("**", "***", "~~")  # these also serve in scripts without spaces
    opens = bool(after.strip()) and (anywhere or not (before.isalnum() or after in ".,;)"))
    return text, opens, bool(before.strip()) and (anywhere or not after.isalnum())


def _kind_of_whole(opening_tag: str, kind: Kind) -> Kind | None:
    """The kind of an element that is copied with its content."""
    if _NOT_TEXT.match(opening_tag):
        return Kind.BREAK
    if _NOT_TRANSLATED.match(opening_tag):
        return Kind.CODE if kind is Kind.TAG else kind
    return None


def _with_own(spans: list[Span], own: list[Span]) -> list[Span]:
    """Add the user's spans. One that overlaps others grows to hold them whole."""
    merged: list[Span] = []
    for span in sorted([*spans, *own], key=lambda span: (span.start, -span.end)):
        if not merged or merged[-1].end <= span.start:
            merged.append(span)
        elif merged[-1].end < span.end:
            merged[-1] = Span(merged[-1].start, span.end, Kind.CODE)
    starts = {span.start for span in merged if span.partner is not None}
    return [span if span.partner in starts else span._replace(partner=None) for span in merged]
