"""The inside of a Markdown paragraph, heading or cell, as coded text and back."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from fairseq_pivot.documents.codes import CODE, BrokenTranslation, Code, Codes
from fairseq_pivot.documents.html import TEMPLATE, template_code
from fairseq_pivot.documents.html_tokens import VERBATIM, VOID

# What CommonMark takes for text, though it is not: templates, footnotes, wiki links, attributes,
# mathematics, and HTML elements that are not to be translated.
_KEPT = re.compile(
    rf"(?P<template>{TEMPLATE}|\{{[#.:][^{{}}]*\}})|\[\^[^\[\]\s]+\]|\[\[[^\[\]]+\]\](?![(\[])"
    r"|\$\$[^$]+\$\$|\$(?!\s)[^$\n]+(?<![\s\\])\$(?!\w)"
    rf"|<(?P<name>(?:{'|'.join(sorted(VERBATIM))})\b"
    r"""|\w+(?=\s[^<>]*(?:translate\s*=\s*["']?no|notranslate))).*?</(?P=name)>""",
    re.DOTALL,
)
_ADDRESS = re.compile(
    r"(\b(?:https?://|www\.)[!-;=?-~]*[\w/=#]|(?<![\w:]):[a-z][a-z0-9_+-]*:(?![\w:]))", re.ASCII
)
_AFTER_SCHEME = re.compile(r"://[\w.~:/?#@!$&+,;=%-]*[A-Za-z0-9/]", re.ASCII)
_SPECIAL = r"[\\`*\[\]~$<{]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|!$"
_BLOCK_START = re.compile(r"(?m)^([ \t]*)(\d+(?=[.)](?:\s|$))|(?=[#>=:|]|[-+](?:[\s-]|$)))")


@cache
def parser() -> MarkdownIt:
    """CommonMark with GitHub's tables, whose inline tokens remember how they were written."""
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    markdown.inline.ruler.before("backticks", "kept", _kept)
    markdown.inline.ruler.before("backticks", "address", _address)
    markdown.block.ruler.at("reference", _reference)
    for name, rule in (
        ("backticks", rules_inline.backtick),
        ("autolink", rules_inline.autolink),
        ("link", rules_inline.link),
        ("image", rules_inline.image),
    ):
        markdown.inline.ruler.at(name, partial(_remembering, rule))
    return markdown


def _reference(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Read a link's definition, but not a footnote of one word, which looks the same."""
    is_footnote = state.src.startswith("[^", state.bMarks[line] + state.tShift[line])
    return not is_footnote and rules_block.reference(state, line, end, silent)


def _address(state: StateInline, silent: bool) -> bool:
    """Read the rest of a web address as text, so that its _ and * are no emphasis."""
    found = _AFTER_SCHEME.match(state.src, state.pos, state.posMax)
    if found:
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)


def _kept(state: StateInline, silent: bool) -> bool:
    found = _KEPT.match(state.src, state.pos, state.posMax)
    if found:
        if not silent:
            state.push("template" if found["template"] else "kept", "", 0).content = found[0]
        state.pos = found.end()
    return bool(found)


def _remembering(
    rule: Callable[[StateInline, bool], bool], state: StateInline, silent: bool
) -> bool:
    start, count = state.pos, len(state.tokens)
    if not rule(state, silent):
        return False
    if len(state.tokens) > count:
        written = state.src[start : state.pos]
        if written[0] in "[!":  # a link or an image: what follows its text
            bracket = state.src.index("[", start)
            end = state.md.helpers.parseLinkLabel(state, bracket)
            written = state.src[end : state.pos]
            if written in ("]", "][]"):  # the text is also the name of its definition
                written = f"]{state.src[bracket : end + 1]}"
        state.tokens[-1].meta["written"] = written
    return True


class Inline:
    """`texts` are the parts between hard line breaks."""

    def __init__(self, written: str, environment: dict[str, Any], starts_block: bool) -> None:
        """`environment` has the link definitions. Text that `starts_block` could become a list."""
        self._written, self._environment, self._starts_block = written, environment, starts_block
        self.codes = Codes()
        self._coded = self._read(written, self.codes)
        breaks = "".join(
            character
            for character in re.findall(CODE, self._coded)
            if re.fullmatch(r"(?:  |\\)\n|<br\s*/?>", self.codes[character].written)
        )
        parts = re.split(f"([{breaks}])", self._coded) if breaks else [self._coded]
        self.texts, self._breaks = parts[::2], [*parts[1::2], ""]

    def write(self, translations: list[str]) -> str:
        """Markdown that has the source's markup and no other. Raises BrokenTranslation."""
        text = "".join(map("".join, zip(translations, self._breaks, strict=True)))
        # Signs that the source leaves bare may be the syntax of an extension.
        bare = {sign for sign in self._coded if f"\\{sign}" not in self._written} - set("<&")
        written = self._escaped(text, bare)
        if self._reads_as(written, text):
            return written
        for character in re.findall(CODE, text):  # _ is no emphasis within a word
            if (code := self.codes[character]).written in ("_", "__") and not code.is_text:
                self.codes[character] = code._replace(written=code.written.replace("_", "*"))
        written = self._escaped(text, set())
        if self._reads_as(written, text):
            return written
        raise BrokenTranslation

    def _escaped(self, text: str, bare: set[str]) -> str:
        escape = partial(re.sub, _SPECIAL, lambda s: s[0] if s[0] in bare else f"\\{s[0]}")
        # An exclamation mark needs its escape only where it would make a link into an image.
        written = re.sub(r"(?<!\\)\\!(?!\[)", "!", self.codes.write(text, escape))
        if self._starts_block:
            return _BLOCK_START.sub(r"\1\2\\", written)
        return re.sub(r"(?<!\S)(?=#+$)", r"\\", written)  # which would close a heading

    def _reads_as(self, written: str, text: str) -> bool:
        if self._starts_block:
            blocks = parser().parse(written, {})
            if [block.type for block in blocks] != ["paragraph_open", "inline", "paragraph_close"]:
                return False
        codes = Codes()
        return _meaning(self._read(written, codes), codes) == _meaning(text, self.codes)

    def _read(self, written: str, codes: Codes) -> str:
        [inline] = parser().parseInline(written, self._environment)
        parts = _parts(inline.children or [], "\\\n" if "\\\n" in written else "  \n")
        return "".join(codes.text(p) if isinstance(p, str) else codes.add(p) for p in parts)


def _meaning(text: str, codes: Codes) -> list[str]:
    """The words of coded text, with its markup told apart from text that looks the same."""

    def spell(found: re.Match[str]) -> str:
        code = codes[found[0]]
        return (
            code.written if code.is_text or _ADDRESS.match(code.written) else f"\0{code.written}\0"
        )

    return re.sub(CODE, spell, text).replace("\0\0", "").replace("\n\0", "\n\0 ").split()


def _parts(tokens: list[Token], hard_break: str) -> Iterator[str | Code]:
    remaining = iter(tokens)
    for token in remaining:
        written = token.meta.get("written", token.markup)
        if token.type in ("text", "text_special"):
            for index, part in enumerate(_ADDRESS.split(token.content)):
                yield Code(part, is_word=part[0] != ":") if index % 2 else part
        elif token.type == "softbreak":
            yield "\n"
        elif token.type == "hardbreak":
            yield Code(hard_break)
        elif token.type == "template":
            yield template_code(token.content)
        elif token.type == "kept":
            yield Code(token.content, is_word=not token.content.startswith("[^"))
        elif token.type == "code_inline":
            yield Code(written, is_word=True)
        elif token.type == "html_inline":
            tag = re.match(r"<(/?)([\w-]+)", token.content)
            name = tag[2].lower() if tag and tag[2].lower() not in VOID else ""
            closes = bool(tag and tag[1])
            yield Code(token.content, name * (not closes), name * closes)
        elif token.type == "image":
            yield Code("![", opens="image")
            yield from _parts(token.children or [], hard_break)
            yield Code(written, closes="image")
        elif token.markup == "autolink":
            closing = next(later for later in remaining if later.type == "link_close")
            yield Code(closing.meta["written"], is_word=True)
        elif token.nesting > 0:
            yield Code(written or "[", opens=token.tag)
        else:
            yield Code(written, closes=token.tag)
