"""HTML pages and fragments."""

import html
import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby

from fairseq_pivot.documents.attributes import attribute_spans, with_attributes
from fairseq_pivot.documents.codes import Code, Codes, has_letters
from fairseq_pivot.documents.document import Document, Passage, contradicts
from fairseq_pivot.documents.html_tokens import Token, Tokenizer
from fairseq_pivot.documents.text_file import Edit
from fairseq_pivot.text.languages import is_right_to_left

DECLARED_ENCODING = r"""(?i)<(?:meta\s[^<>]*charset|\?xml\s[^<>]*encoding)\s*=\s*["']?([\w.:-]+)"""
# The syntax of Jinja, Liquid, Hugo and their kind.
TEMPLATE = r"\{\{[^{}]*\}\}\}?|\{%[^{}]*%\}|\{#[^{}]*#\}|<%[^%]*%>"

_TEXT_ATTRIBUTES = ("alt", "aria-description", "aria-label", "label", "placeholder", "title")
_TEXT_METADATA = re.compile(r"(?:og:|twitter:)?(?:description|title)|keywords", re.IGNORECASE)
_escape = partial(html.escape, quote=False)


def translate(document: Document) -> None:
    file = document.file

    def tokens() -> list[Token]:
        return Tokenizer(document.source_lang).tokens(file.text, 0, len(file.text))

    found = tokens()
    for token in found:
        if token.name == "html":
            document.check_language(token.start, token.attributes.get("lang"))
    # Attributes go first, since their tags then move within the sentences.
    document.translate(attribute_passages(file.text, found))
    document.translate(text_passages(file.text, tokens()))
    file.edit(list(_declarations(document, tokens())))


def attribute_passages(text: str, tokens: list[Token]) -> Iterator[Passage]:
    """The values of attributes that a reader sees or hears."""
    for token in tokens:
        get = token.attributes.get
        is_field = token.name == "textarea" and get("translate") != "no"
        if not token.attributes or not (token.translatable or is_field):
            continue
        names = list(_TEXT_ATTRIBUTES)
        if token.name == "meta" and _TEXT_METADATA.fullmatch(get("name") or get("property") or ""):
            names.append("content")
        # The value of a button with a name is sent to the server.
        if (
            get("type") in ("button", "reset", "submit")
            and token.name == "input"
            and not get("name")
        ):
            names.append("value")
        for name, start, end in attribute_spans(text[token.start : token.end]):
            if name.lower() in names:
                yield _attribute_passage(text, token.start + start, token.start + end)


def text_passages(text: str, tokens: list[Token]) -> Iterator[Passage]:
    """The runs of text and inline elements between the other tags."""
    for is_inline, group in groupby(tokens, lambda token: token.is_inline):
        run = list(group)
        if not is_inline or not any(_is_words(text, token) for token in run):
            continue
        if _is_only_links(text, run):  # such as a menu, which is no sentence
            runs = [list(g) for is_link, g in groupby(run, lambda t: t.name == "a") if not is_link]
            yield from (_text_passage(text, link) for link in runs)
        else:
            yield _text_passage(text, run)


def _is_words(text: str, token: Token) -> bool:
    is_text = token.kind == "text" and token.translatable
    return is_text and has_letters(html.unescape(text[token.start : token.end]))


def _is_only_links(text: str, run: list[Token]) -> bool:
    in_link = False
    for token in run:
        if token.name == "a":
            in_link = token.kind == "start"
        elif not in_link and _is_words(text, token):
            return False
    return True


def _coded(written: str, codes: Codes) -> str:
    parts = re.split(f"({TEMPLATE})", written)
    parts[::2] = [codes.text(html.unescape(part)) for part in parts[::2]]
    parts[1::2] = [codes.add(template_code(part)) for part in parts[1::2]]
    return "".join(parts)


def template_code(written: str) -> Code:
    """A value may move in its sentence. A statement keeps its place among its kind."""
    is_value = re.match(r"\{\{(?![#/^<%]|\s*(?:else|end|if|range)\b)|<%=", written)
    return Code(written, is_word=True) if is_value else Code(written, opens="statement")


def _attribute_passage(text: str, start: int, end: int) -> Passage:
    codes = Codes()
    quote = text[start] if text[start] in "\"'" else ""
    coded = _coded(text[start + len(quote) : end - len(quote)], codes)
    quote = quote or '"'

    def write(translations: list[str]) -> list[Edit]:
        value = codes.write(
            translations[0], lambda t: _escape(t).replace(quote, html.escape(quote))
        )
        return [Edit(start, end, quote + value + quote)] if translations != [coded] else []

    return Passage(start, codes, [coded], write)


def _text_passage(text: str, run: list[Token]) -> Passage:
    codes, coded = Codes(), ""
    for (translatable, is_text), group in groupby(
        run, lambda t: (t.translatable, t.kind == "text" and t.translatable)
    ):
        tokens = list(group)
        written = text[tokens[0].start : tokens[-1].end]
        if is_text:
            coded += _coded(written, codes)
        elif not translatable:
            is_word = any(token.kind == "text" for token in tokens) and tokens[0].name not in (
                "rp",
                "rt",
                "svg",
            )
            coded += codes.add(Code(written, is_word=is_word))
        else:
            for kind, name, _, start, end, *_ in tokens:
                opens = name if kind == "start" else "comment" if kind == "other" else ""
                coded += codes.add(Code(text[start:end], opens, name * (kind == "end")))

    def write(translations: list[str]) -> list[Edit]:
        edit = Edit(run[0].start, run[-1].end, codes.write(translations[0], _escape))
        return [edit] if translations != [coded] else []

    return Passage(run[0].start, codes, [coded], write)


def _declarations(document: Document, tokens: list[Token]) -> Iterator[Edit]:
    """State the new language, its direction and, where it has come to matter, the encoding."""
    text = document.file.text
    direction, old_direction = (
        "rtl" if is_right_to_left(code) else "ltr"
        for code in (document.target_lang, document.source_lang)
    )
    needs_charset = not text.isascii() and not re.search(DECLARED_ENCODING, text)
    for token in tokens:
        if token.kind != "start" or not token.translatable:
            continue
        values: dict[str, str] = {
            name: document.target_tag
            for name in ("lang", "xml:lang")
            if name in token.attributes
            and not contradicts(token.attributes[name], document.source_lang)
        }
        if token.name == "html":
            values["lang"] = document.target_tag
        if direction != old_direction and (
            token.name == "html" or token.attributes.get("dir", "").lower() == old_direction
        ):
            values["dir"] = direction
        if values:
            yield Edit(
                token.start, token.end, with_attributes(text[token.start : token.end], values)
            )
        if needs_charset and token.name == "head":
            needs_charset = False
            yield Edit(token.end, token.end, '<meta charset="utf-8"/>')
