"""XML as a tree whose elements know their place in the text, so that they can be edited there."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from fairseq_pivot.documents.text_file import TextFile
from fairseq_pivot.errors import PivotError

MAX_DEPTH = 200
_TAG = re.compile(r"""<(?:[^>"']|"[^"]*"|'[^']*')*>""")


@dataclass
class Element:
    """The tags are as written. An empty element, `<x/>`, has no end tag."""

    qualified_name: str
    attributes: dict[str, str]
    start: int
    start_tag: str
    end: int = 0
    end_tag: str = ""
    content: list[Element | str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.qualified_name.rpartition(":")[2]

    @property
    def text(self) -> str:
        return "".join(part if isinstance(part, str) else part.text for part in self.content)

    def children(self) -> Iterator[Element]:
        return (part for part in self.content if isinstance(part, Element))

    def child(self, name: str) -> Element | None:
        return next((child for child in self.children() if child.name == name), None)

    def descendants(self) -> Iterator[Element]:
        for child in self.children():
            yield child
            yield from child.descendants()


def parse(file: TextFile) -> Element:
    """The root element of `file`."""
    content = file.text.lstrip().encode()
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    stack = [Element("", {}, 0, "")]
    offset, position = 0, len(file.text) - len(file.text.lstrip())  # in bytes, in characters

    def tag_here() -> str:
        nonlocal offset, position
        position += len(content[offset : parser.CurrentByteIndex].decode())
        offset = parser.CurrentByteIndex
        found = _TAG.match(file.text, position)
        return found[0] if found else ""

    def start(name: str, attributes: dict[str, str]) -> None:
        tag = tag_here()
        if len(stack) > MAX_DEPTH:
            raise file.error(position, f"elements are nested over {MAX_DEPTH} deep.")
        stack[-1].content.append(element := Element(name, attributes, position, tag))
        stack.append(element)

    def end(name: str) -> None:
        element = stack.pop()
        if element.start_tag.endswith("/>"):
            element.end = element.start + len(element.start_tag)
        else:
            element.end_tag = tag_here()
            element.end = position + len(element.end_tag)

    def refuse_entity(*_: object) -> None:
        raise PivotError(f"{file.name} has XML entities of its own, which are refused as unsafe.")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda text: stack[-1].content.append(text)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise PivotError(f"{file.name}, line {error.lineno}: refused as XML: {cause}.") from error
    return next(stack[0].children())
