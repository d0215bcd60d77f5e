"""XLIFF 1.2 and 2."""

import html
import re
from collections.abc import Iterator

from fairseq_pivot.documents.accelerators import marks_in_use
from fairseq_pivot.documents.attributes import with_attributes
from fairseq_pivot.documents.codes import Code, Codes
from fairseq_pivot.documents.document import Document, Passage, contradicts
from fairseq_pivot.documents.messages import Message
from fairseq_pivot.documents.text_file import Edit
from fairseq_pivot.documents.xml_tree import Element, parse

DECLARED_ENCODING = r"""\A\s*<\?xml[^>]*encoding\s*=\s*["']([\w.:-]+)"""

_UNREVIEWED_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
# Tools take the next state, "translated", for a person's work.
_UNREVIEWED_2 = {"state": "initial", "subState": "fairseq-pivot:needs-review"}
_UNTRANSLATED = ("new", "needs-translation", "initial")
_OPENING, _CLOSING = ("bpt", "bx", "sc", "sm"), ("ept", "ex", "ec", "em")


def translate(document: Document) -> None:
    """Fill the empty targets and mark them as needing review."""
    root = parse(document.file)
    if root.name != "xliff":
        raise document.file.error(root.start, f"the root element is <{root.name}>, not <xliff>.")
    _set_languages(document, root)
    root = parse(document.file)
    segments = list(_segments(root, translatable=True, preserve=False))
    marks = marks_in_use(source.text for _, source, _ in segments)
    document.translate(
        passage
        for segment, source, preserve in segments
        if (passage := _passage(document, segment, source, preserve, marks))
    )


def _set_languages(document: Document, root: Element) -> None:
    if root.attributes.get("version", "").startswith("2"):
        holders, names = [root], ("srcLang", "trgLang")
    else:
        holders = [child for child in root.children() if child.name == "file"]
        names = ("source-language", "target-language")
    edits = []
    for holder in holders:
        source, target = (holder.attributes.get(name, "") for name in names)
        document.check_language(holder.start, source)
        is_template = source == target and contradicts(target, document.target_lang)
        if is_template and any(e.name == "target" and e.text for e in holder.descendants()):
            is_template = False
        if target and not is_template:
            document.check_language(holder.start, target, is_target=True)
        else:
            edits.append(_set(holder, {names[1]: document.target_tag}))
    document.file.edit(edits)


def _set(element: Element, attributes: dict[str, str]) -> Edit:
    end = element.start + len(element.start_tag)
    return Edit(element.start, end, with_attributes(element.start_tag, attributes))


def _segments(
    element: Element, translatable: bool, preserve: bool
) -> Iterator[tuple[Element, Element, bool]]:
    """Each element to translate, with its source, and whether its white space counts."""
    translatable = element.attributes.get("translate", "yes" if translatable else "no") != "no"
    preserve = preserve or element.attributes.get("xml:space") == "preserve"
    if element.name in ("trans-unit", "segment"):
        source = element.child("seg-source") or element.child("source")
        if source and translatable:
            yield element, source, preserve or source.attributes.get("xml:space") == "preserve"
    elif element.name in ("xliff", "file", "body", "group", "unit"):
        for child in element.children():
            yield from _segments(child, translatable, preserve)


def _marked_segments(element: Element | None) -> dict[str, Element]:
    """The sentences into which a translation tool has split a unit of XLIFF 1.2."""
    inside = element.descendants() if element else ()
    return {e.attributes.get("mid", ""): e for e in inside if e.attributes.get("mtype") == "seg"}


def _passage(
    document: Document, segment: Element, source: Element, preserve: bool, marks: str
) -> Passage | None:
    text, target = document.file.text, segment.child("target")
    holder = target if segment.name == "trans-unit" else segment
    state = holder.attributes.get("state") if holder else None
    is_copy = target and state in _UNTRANSLATED and target.text == source.text
    sources = _marked_segments(source)
    # The new target is `model` with a translation in each of its `slots`.
    if target and (target.text.strip() or any(target.children())) and not is_copy:
        empty = {k: e for k, e in _marked_segments(target).items() if not e.text.strip()}
        model, slots = target, [(e, sources[k]) for k, e in empty.items() if k in sources]
        if not slots and not target.text.strip() and not sources:
            model, slots = source, [(source, source)]
    else:
        model, slots = source, [(e, e) for e in sources.values() or [source]]
    if not source.text.strip():
        return None
    if not slots or segment.attributes.get("approved") == "yes":
        document.existing += 1
        return None
    document.check_length(segment.start, source.text)
    codes = Codes()
    coded = [_coded(inner, codes, text) for _, inner in slots]
    if not preserve:  # then an indented line is only the layout of the XML
        coded = [re.sub(r"\n[ \t]+", " ", inner) for inner in coded]
    messages = [Message(inner, codes, ["unstated"], marks) for inner in coded]

    def write(translations: list[str]) -> list[Edit]:
        content, done, remaining = "", model.start + len(model.start_tag), iter(translations)
        for (slot, _), message in zip(slots, messages, strict=True):
            inner = codes.write(message.join([next(remaining) for _ in message.texts]), _escape)
            if slot is model:
                return _target_edits(segment, source, inner, text)
            content += text[done : slot.start] + _filled(slot.start_tag, slot.qualified_name, inner)
            done = slot.end
        content += text[done : model.end - len(model.end_tag)]
        return _target_edits(segment, source, content, text)

    return Passage(segment.start, codes, [t for m in messages for t in m.texts], write)


def _coded(element: Element, codes: Codes, text: str) -> str:
    coded = ""
    for part in element.content:
        if isinstance(part, str):
            coded += codes.text(part)
            continue
        get = part.attributes.get
        is_kept = get("translate") == "no" or get("mtype") in ("protected", "x-sdl-deleted")
        if part.name in ("g", "pc", "mrk") and part.end_tag and not is_kept:
            coded += codes.add(Code(part.start_tag, opens=part.name))
            coded += _coded(part, codes, text) + codes.add(Code(part.end_tag, closes=part.name))
        else:
            coded += codes.add(_code(part, text[part.start : part.end]))
    return coded


def _code(element: Element, written: str) -> Code:
    """An inline element that is copied whole."""
    get = element.attributes.get
    pair = f"#{get('rid') or get('startRef') or get('id')}"
    if angular := re.fullmatch(r"#(START|CLOSE)_(.*?)(?:_\d+)?", pair):
        return (
            Code(written, angular[2]) if angular[1] == "START" else Code(written, closes=angular[2])
        )
    if element.name in _OPENING:
        return Code(written, opens=pair)
    if element.name in _CLOSING:
        return Code(written, closes=pair)
    stands_for = (get("equiv-text") or get("disp") or element.text).strip()
    return Code(written, is_word=stands_for[:1] not in ("", "<", "\\"))


def _escape(text: str) -> str:
    return html.escape(text, quote=False).replace("\r", "&#13;")


def _filled(start_tag: str, name: str, content: str) -> str:
    return f"{start_tag[:-1].removesuffix('/').rstrip()}>{content}</{name}>"


def _target_edits(segment: Element, source: Element, content: str, text: str) -> list[Edit]:
    target = segment.child("target")
    name = source.qualified_name.removesuffix(source.name) + "target"
    tag = target.start_tag if target else f"<{name}>"
    if space := source.attributes.get("xml:space"):
        tag = with_attributes(tag, {"xml:space": space})
    edits = []
    if segment.name == "trans-unit":
        tag = with_attributes(tag, _UNREVIEWED_1)
    else:
        edits.append(_set(segment, _UNREVIEWED_2))
    if target:
        return [
            *edits,
            Edit(target.start, target.end, _filled(tag, target.qualified_name, content)),
        ]
    indentation = text[text.rfind(">", 0, source.start) + 1 : source.start]
    return [*edits, Edit(source.end, source.end, indentation + _filled(tag, name, content))]
