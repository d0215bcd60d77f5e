"""Finding and changing attributes in the text of an HTML or XML start tag."""

import html
import re
from collections.abc import Iterator

_NAME = re.compile(r"<[^\s/>]+")
_ATTRIBUTE = re.compile(r"""[\s/]*([^\s=/>]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""")


def attribute_spans(tag: str) -> Iterator[tuple[str, int, int]]:
    """The name of each attribute that has a value, and where that value is, with its quotes."""
    found = _NAME.match(tag)
    while found and (found := _ATTRIBUTE.match(tag, found.end())):
        if found[2]:
            yield found[1], *found.span(2)


def quoted(value: str) -> str:
    return '"' + html.escape(value, quote=False).replace('"', "&quot;") + '"'


def with_attributes(tag: str, values: dict[str, str]) -> str:
    """`tag` with `values` in place of its own, or after them."""
    for name, value in values.items():
        spans = [span for key, *span in attribute_spans(tag) if key.lower() == name.lower()]
        if spans:
            tag = tag[: spans[0][0]] + quoted(value) + tag[spans[0][1] :]
        else:
            end = len(tag[:-1].removesuffix("/").rstrip())
            tag = f"{tag[:end]} {name}={quoted(value)}{tag[end:]}"
    return tag
