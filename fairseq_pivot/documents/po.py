"""gettext's PO and POT files."""

import codecs
import gettext
import logging
import re
from collections.abc import Iterator
from typing import NamedTuple

import polib
from babel.messages.plurals import PLURALS

from fairseq_pivot.documents.accelerators import marks_in_use
from fairseq_pivot.documents.codes import Codes
from fairseq_pivot.documents.document import Document, Passage, contradicts, usual_tag
from fairseq_pivot.documents.messages import Message
from fairseq_pivot.documents.text_file import Edit, TextFile
from fairseq_pivot.text.languages import equivalent_codes, macrolanguage, parse_tag

logger = logging.getLogger(__name__)

DECLARED_ENCODING = r'(?mi)^(?:msgstr )?"Content-Type:[^"\n]*charset=([\w.:-]+)'

# Libraries that read PO files rewrite all of a file, and tell no entry's place in it.
_STRING = r'"(?:[^"\\\n]|\\[abfnrtv"\\0-7]|\\x[0-9A-Fa-f]{2})*"'
_STRINGS = rf"{_STRING}(?:\s*{_STRING})*"
_COMMENTS = re.compile(r"\s*((?:#.*(?:\n\s*|\Z))*)")
_FORM = re.compile(rf"\s*(msgstr(?:\s*\[\d+\])?)\s*({_STRINGS})")
_ENTRY = re.compile(
    rf"(?:msgctxt\s*(?P<context>{_STRINGS})\s*)?msgid\s*(?P<singular>{_STRINGS})"
    rf"(?:\s*msgid_plural\s*(?P<plural>{_STRINGS}))?\s*(?P<forms>(?:{_FORM.pattern})+)"
)
# By convention these ask for the translators' own names, not for a translation.
_CREDITS = ("translator-credits", "translator_credits", "Your names", "Your emails")
_MODIFIERS = {"Latn": "latin", "Cyrl": "cyrillic"}


class _Entry(NamedTuple):
    found: re.Match[str]
    comments_start: int  # past those of any obsolete entry before it
    sources: list[str]  # the singular, and any plural
    translations: list[str]

    @property
    def comments(self) -> str:
        return self.found.string[self.comments_start : self.found.start()]

    @property
    def is_header(self) -> bool:
        return self.sources == [""] and self.found["context"] is None


def translate(document: Document) -> None:
    """Fill the empty translations and mark them as fuzzy."""
    entries = list(_entries(document.file))
    header = next((entry for entry in entries if entry.is_header), None)
    entries = [entry for entry in entries if entry.sources[0] and entry.sources[0] not in _CREDITS]
    fields = _target_fields(document, header, entries)
    plurals = any(len(entry.sources) > 1 for entry in entries)
    numbers = _numbers_by_form(document, fields["Plural-Forms"]) if plurals else []
    marks = marks_in_use(entry.sources[0] for entry in entries)
    unfinished = []
    for entry in entries:
        forms = numbers if len(entry.sources) > 1 else [[1]]
        if len(entry.translations) >= len(forms) and all(entry.translations[: len(forms)]):
            document.existing += 1
        else:
            document.check_length(entry.found.start(), max(entry.sources, key=len))
            unfinished.append((entry, forms))
    document.translate(_passage(entry, forms, marks) for entry, forms in unfinished)
    _write_header(document.file, fields)


def _entries(file: TextFile) -> Iterator[_Entry]:
    position = 0
    while (comments := _COMMENTS.match(file.text, position)) and comments.end() < len(file.text):
        found = _ENTRY.match(file.text, comments.end())
        if not found:
            raise file.error(comments.end(), "not a whole PO entry. msgfmt names the fault.")
        obsolete = [line.end() for line in re.finditer(r"(?m)^#~.*\n\s*", comments[1])]
        try:
            yield _Entry(
                found,
                comments.start(1) + max(obsolete, default=0),
                [_unquote(strings) for strings in found.group("singular", "plural") if strings],
                [_unquote(strings) for _, strings in _FORM.findall(found["forms"])],
            )
        except ValueError as error:
            raise file.error(found.start(), "an escape that is no UTF-8 text.") from error
        position = found.end()


def _unquote(strings: str) -> str:
    content = "".join(string[1:-1] for string in re.findall(_STRING, strings))
    return codecs.escape_decode(content.encode())[0].decode()


def _field(keyword: str, text: str) -> str:
    """A keyword and its string, with a line of the file for each line of the string."""
    lines = re.findall(".*\n|.+", text)
    quoted = [f'"{polib.escape(line)}"' for line in (lines if len(lines) == 1 else ["", *lines])]
    escaped = re.sub("[\0-\x08\x0e-\x1f]", lambda c: f"\\{ord(c[0]):03o}", "\n".join(quoted))
    return f"{keyword} {escaped}"


def _passage(entry: _Entry, forms: list[list[int]], marks: str) -> Passage:
    """`forms` has, for each plural form, some numbers that it serves."""
    flags = re.findall(r"[\w+-]+", " ".join(re.findall(r"(?m)^#,(.*)", entry.comments)))
    formats = [flag.removeprefix("possible-").removesuffix("-format") for flag in flags]
    codes = Codes()
    messages = [Message(codes.text(source), codes, formats, marks) for source in entry.sources]
    singular, plural = messages[0], messages[-1]

    def write(translations: list[str]) -> list[Edit]:
        one = many = codes.write(singular.join(translations[: len(singular.texts)]))
        if plural is not singular:
            many = codes.write(plural.join(translations[len(singular.texts) :]))
        # "One file" must not serve for 21 files, as the first form does in Russian.
        counts_too = singular.has_same_codes(plural) and len(forms) > 1
        if not singular.takes_arguments_of(plural):
            one = many
        texts = [one if n == [1] or (1 in n and counts_too) else many for n in forms]
        for index, existing in enumerate(entry.translations[: len(texts)]):
            texts[index] = existing or texts[index]
        fields = [
            _field("msgstr" if plural is singular else f"msgstr[{index}]", text)
            for index, text in enumerate(texts)
        ]
        edits = [Edit(*entry.found.span("forms"), "\n".join(fields))]
        return edits if "fuzzy" in flags else [*edits, _mark_fuzzy(entry)]

    texts = [text for message in messages for text in message.texts]
    return Passage(entry.found.start(), codes, texts, write)


def _mark_fuzzy(entry: _Entry) -> Edit:
    # msgfmt heeds only the last line of flags.
    if flags := list(re.finditer(r"(?m)^#,", entry.comments)):
        position = entry.comments_start + flags[-1].end()
        return Edit(position, position, " fuzzy,")
    previous = re.search(r"(?m)^#\|", entry.comments)
    position = entry.comments_start + previous.start() if previous else entry.found.start()
    return Edit(position, position, "#, fuzzy\n")


def _target_fields(
    document: Document, header: _Entry | None, entries: list[_Entry]
) -> dict[str, str]:
    """The header's fields as the translation needs them. Refuses a file for other languages."""
    content = header.translations[0] if header else ""
    stated = {k.lower(): v.strip() for k, v in re.findall(r"(?m)^([\w-]+):(.*)", content)}
    position = header.found.start() if header else 0
    document.check_language(position, stated.get("x-source-language"))
    language, rule = stated.get("language", ""), stated.get("plural-forms", "")
    is_empty = not any(any(entry.translations) for entry in entries)
    for_source = not contradicts(language, document.source_lang)
    if is_empty and for_source and contradicts(language, document.target_lang):
        language = ""  # some projects keep their template as the source language's catalog
    document.check_language(position, language, is_target=True)
    if not re.search(r"nplurals\s*=\s*\d", rule) or (is_empty and not language):
        rule = _plural_rule(document, any(len(entry.sources) > 1 for entry in entries))
    fields = {"Language": language or _locale_name(document.target_lang), "Plural-Forms": rule}
    if "charset=" not in stated.get("content-type", ""):
        fields["Content-Type"] = "text/plain; charset=UTF-8"
    return fields


def _locale_name(code: str) -> str:
    """gettext's name for a language: `pt_BR`, `sr@latin`."""
    tag = usual_tag(code)
    modifier = _MODIFIERS.get(tag.script) or "".join(tag.variants[:1])
    script = "" if tag.script in _MODIFIERS else tag.script
    return "_".join(filter(None, (tag.language, script, tag.region))) + f"@{modifier}".rstrip("@")


def _plural_rule(document: Document, is_needed: bool) -> str:
    tag = parse_tag(code := document.target_lang)
    for name in (f"{tag.language}_{tag.region}", *equivalent_codes(code), macrolanguage(code)):
        if name in PLURALS:
            return "nplurals={}; plural={};".format(*PLURALS[name])
    if not is_needed:
        return ""
    logger.warning(
        "The plural forms of %s are not known, so the header has those of English. "
        "If they differ, state Plural-Forms in %s.",
        code,
        document.file.name,
    )
    return "nplurals=2; plural=(n != 1);"


def _numbers_by_form(document: Document, rule: str) -> list[list[int]]:
    try:
        [count] = re.findall(r"nplurals\s*=\s*(\d\d?)\b", rule)
        [expression] = re.findall(r"\bplural\s*=([^;]+)", rule)
        form_for = gettext.c2py(expression)
        numbers: list[list[int]] = [[] for _ in range(int(count))]
        for number in range(200):
            numbers[form_for(number)].append(number)
    except (ValueError, ArithmeticError, IndexError) as error:
        position = max(document.file.text.find("Plural-Forms"), 0)
        raise document.file.error(position, "Plural-Forms is wrong. Mend or remove it.") from error
    return numbers


def _write_header(file: TextFile, fields: dict[str, str]) -> None:
    header = next((entry for entry in _entries(file) if entry.is_header), None)
    content = old = header.translations[0] if header else ""
    for name, value in fields.items():
        found = re.search(rf"(?mi)^{name}:(.*)", content)
        if found and found[1].strip() != value:
            line = f"{name}: {value}\n" * bool(value)
            content = content[: found.start()] + line + content[found.end() + 1 :]
        elif value and not found:
            content = f"{content.rstrip()}\n{name}: {value}\n".lstrip()
    if not header:
        file.edit([Edit(0, 0, f'msgid ""\n{_field("msgstr", content)}\n\n')])
    elif content != old:
        file.edit([Edit(*header.found.span("forms"), _field("msgstr", content))])
