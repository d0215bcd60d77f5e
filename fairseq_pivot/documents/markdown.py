"""Markdown: CommonMark with tables, front matter and the common extensions."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from markdown_it.token import Token

from fairseq_pivot.documents import html
from fairseq_pivot.documents.document import Document, Passage
from fairseq_pivot.documents.html_tokens import Tokenizer
from fairseq_pivot.documents.markdown_inline import Inline, parser
from fairseq_pivot.documents.text_file import Edit, line_starts

DECLARED_ENCODING = None

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(?!\n)(?:.*\n)*?(?:\1|\.\.\.)[ \t]*(?:\n|\Z)")
_MATHEMATICS = re.compile(r"(?m)^\$\$\n[^$`~]*\n\$\$$")
_EMBEDDED = re.compile(r"base64,[\w+/=]+")  # such as an image
# In a paragraph, the marks of extensions that hold only at the start of a line: whole lines for
# alerts, containers and mathematics, and the starts of footnotes, tasks and definitions.
_LINE_MARKS = re.compile(
    r"(?m)(\n?^[ \t]*(?:(?:\[![\w-]+\][+-]?|\[TOC\]|(?::::|!!!|\?\?\?|=== ).*|\$\$[^$]*\$\$)$\n?"
    r"|\[\^[^\]\s]+\]: *|\[[ xX]\] +|: +))"
)


def translate(document: Document) -> None:
    document.translate(_passages(document, html.attribute_passages, with_markdown=False))
    document.translate(_passages(document, html.text_passages, with_markdown=True))


def _passages(
    document: Document, in_html: Callable[..., Iterator[Passage]], with_markdown: bool
) -> Iterator[Passage]:
    text = document.file.text
    starts = line_starts(text)
    front = found[0] if (found := _FRONT_MATTER.match(text)) else ""
    environment: dict[str, Any] = {}
    tokens: list[Token] = []
    body = _MATHEMATICS.sub(lambda found: "\n" * found[0].count("\n"), text[len(front) :])
    parser().block.parse("\n" * front.count("\n") + body, parser(), environment, tokens)
    tokenizer = Tokenizer(document.source_lang)
    position = 0
    for parent, token in pairwise([Token("", "", 0), *tokens]):
        if token.type not in ("inline", "html_block") or not token.map or not token.content:
            continue
        is_cell = parent.type in ("th_open", "td_open")
        content = token.content.replace("|", "\\|") if is_cell else token.content.rstrip("\n")
        places = _line_places(text, content, starts[token.map[0] : token.map[1] + 1], position)
        start, position = places[0], places[-1] + len(content.rpartition("\n")[2])
        if token.type == "html_block":
            # The marks of a block quote would be read as part of the HTML.
            if text.count(">", start, position) == content.count(">"):
                yield from in_html(text, tokenizer.tokens(text, start, position))
            continue
        if not tokenizer.translatable:
            continue
        document.check_length(start, _EMBEDDED.sub("", content))
        if with_markdown:
            is_block = not is_cell and not parent.markup.startswith("#")
            yield from _inline_passages(text, content, places, environment, is_block, is_cell)
        elif "<" in content:
            [inline] = parser().parseInline(content, environment)
            for tag in (child for child in inline.children or [] if child.type == "html_inline"):
                if (at := text.find(tag.content, start, position)) >= 0:
                    start = at + len(tag.content)
                    yield from in_html(
                        text, Tokenizer(document.source_lang).tokens(text, at, start)
                    )


def _line_places(text: str, content: str, starts: list[int], position: int) -> list[int]:
    """Where each line of a block starts in the file, past the marks of lists and quotes."""
    places = []
    for line, (start, end) in zip(content.split("\n"), pairwise(starts), strict=False):
        bare = line.lstrip(" \t")  # the parser turns some tabs into spaces
        # A row of a table has several cells; any other content ends its line.
        find = text.find if "|" in text[start:end] and "\n" not in content else text.rfind
        places.append(find(bare, max(start, position), end) - (len(line) - len(bare)))
    return places


def _inline_passages(
    text: str,
    content: str,
    places: list[int],
    environment: dict[str, Any],
    is_block: bool,
    is_cell: bool,
) -> Iterator[Passage]:
    def place(offset: int) -> int:
        return places[content.count("\n", 0, offset)] + offset - content.rfind("\n", 0, offset) - 1

    offset = 0
    for index, part in enumerate(_LINE_MARKS.split(content) if is_block else [content]):
        if part.strip() and not index % 2:
            end = offset + len(part.rstrip())
            start, end = place(end - len(part.strip())), place(end)
            margin = re.sub(r"[^>\t]", " ", text[text.rfind("\n", 0, start) + 1 : start])
            written = part.strip().replace("\\|", "|") if is_cell else part.strip()
            inline = Inline(written, environment, is_block)
            yield _passage(inline, start, end, margin, is_cell)
        offset += len(part)


def _passage(inline: Inline, start: int, end: int, margin: str, is_cell: bool) -> Passage:
    def write(translations: list[str]) -> list[Edit]:
        if translations == inline.texts:
            return []
        written = inline.write(translations).replace("\n", f"\n{margin}")
        return [Edit(start, end, written.replace("|", "\\|") if is_cell else written)]

    return Passage(start, inline.codes, inline.texts, write)
