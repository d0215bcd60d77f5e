"""One unit of coded text as a line for the translator, and the check of what comes back."""

import re
from collections import Counter

from fairseq_pivot.documents.codes import CODE, BrokenTranslation, Code, Codes, has_letters
from fairseq_pivot.documents.wrapping import join_lines
from fairseq_pivot.text.tags import ENTITY, TAG

PRINTF = r"%(?:\d+\$|\([\w.-]+\))?[-+#0']*\d*(?:\.\d+)?(?:hh|ll|[hlLjzt])?[diouxXeEfFgGcsp]"
# The placeholders that a translator gets as they are written.
PLACEHOLDER = re.compile(
    rf"{PRINTF}|\{{\{{ ?[\w.]+ ?\}}\}}|\$?\{{[\w.]*\}}|\$[A-Za-z_]\w*", re.ASCII
)
_OWN_TAG = r'<g id="\d+">|</g>|<x id="\d+"/>'
_CONTROLS = "\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff"
# Text that a translator would take for markup, or drop, and a terminal's colour codes.
_UNREADABLE = re.compile(rf"{TAG.pattern}|{ENTITY.pattern}|\x1b\[[\d;]*[A-Za-z]|[{_CONTROLS}]")


class Unit:
    """Text that is translated in one piece. `line` is empty if it has nothing to translate."""

    def __init__(self, text: str, codes: Codes) -> None:
        self._text, self._codes = text, codes
        text = _merge_empty_pairs(text, codes)
        self._pairs = codes.pairs(text)
        start, end = self._inner_span(text)
        self._before, self._after = text[:start], text[end:]
        self._inner = re.sub("[ \t]+", " ", join_lines(text[start:end]))
        self._inner = _UNREADABLE.sub(self._hide, self._inner)
        self._forms: dict[str, str] = {}  # how each code is shown
        closing, number = set(self._pairs.values()), 0
        names_are_free = "{x" not in codes.write(text)
        for character in re.findall(CODE, self._inner):
            if character in closing:
                self._forms[character] = "</g>"
            elif shown := codes[character].shown:
                self._forms[character] = shown
            elif codes[character].is_word and names_are_free:
                # A model leaves room in its sentence for a placeholder, and none for a tag.
                number += 1
                self._forms[character] = f"{{x{number}}}"
            else:
                number += 1
                paired = character in self._pairs
                self._forms[character] = f'<g id="{number}">' if paired else f'<x id="{number}"/>'
        line = re.sub(CODE, lambda found: self._forms[found[0]], self._inner)
        self.line = line if has_letters(PLACEHOLDER.sub("", self._inner)) else ""

    def restore(self, translation: str) -> str:
        """The coded text for a translation of `line`. Raises BrokenTranslation."""
        if translation == self.line:
            return self._text
        if re.search(CODE, translation):
            raise BrokenTranslation
        text = self._read_codes(re.sub(f"[ \t\n{_CONTROLS}]+", " ", translation))
        ordered = [c for c in self._forms if self._codes[c].ordered or self._is_half_a_pair(c)]
        placeholders = Counter(PLACEHOLDER.findall(self._inner))
        if (
            sorted(ordered, key=text.index) != ordered
            or any(text.count(placeholder) < n for placeholder, n in placeholders.items())
            or not re.sub(CODE, "", text).strip()
        ):
            raise BrokenTranslation
        for opening, closing in self._pairs.items():
            if opening in self._forms and _between(self._inner, opening, closing).strip():
                if not _between(text, opening, closing).strip():  # such as a link with no text
                    raise BrokenTranslation
                # Markdown's emphasis ends at a space, and an underlined space looks wrong.
                text = text.replace(f"{opening} ", f" {opening}")
                text = text.replace(f" {closing}", f"{closing} ")
        return self._before + re.sub(" +", " ", text).strip() + self._after

    def _inner_span(self, text: str) -> tuple[int, int]:
        """The text without the spaces and the markup that enclose all of it."""
        start, end = 0, len(text)
        while start < end:
            first, last = text[start], text[end - 1]
            if self._pairs.get(first) == last:
                start, end = start + 1, end - 1
            elif first.isspace() or self._is_half_a_pair(first):
                start += 1
            elif last.isspace() or self._is_half_a_pair(last):
                end -= 1
            else:
                break
        return start, end

    def _is_half_a_pair(self, character: str) -> bool:
        if not re.match(CODE, character) or character in self._pairs:
            return False
        code = self._codes[character]
        return bool(code.opens or (code.closes and character not in self._pairs.values()))

    def _hide(self, found: re.Match[str]) -> str:
        parts = re.split(f"({CODE})", found[0])
        parts[::2] = [part and self._codes.add(Code(part, is_text=True)) for part in parts[::2]]
        return "".join(parts)

    def _read_codes(self, translation: str) -> str:
        """Replace tags and placeholders with their codes, each of which must be there once."""
        waiting: dict[str, list[str]] = {}
        for character, form in self._forms.items():
            if form != "</g>":
                waiting.setdefault(form, []).append(character)
        unclosed: list[str] = []

        def read(found: re.Match[str]) -> str:
            candidates = unclosed if found[0] == "</g>" else waiting.get(found[0])
            if not candidates:
                raise BrokenTranslation
            character = candidates.pop(0)
            if character in self._pairs:
                unclosed.insert(0, self._pairs[character])
            return character

        shown = sorted((form for form in waiting if form[0] != "<"), key=len, reverse=True)
        text = re.sub("|".join([_OWN_TAG, *map(re.escape, shown)]), read, translation)
        if unclosed or any(waiting.values()):
            raise BrokenTranslation
        return text


def _merge_empty_pairs(text: str, codes: Codes) -> str:
    """Make one code of a pair that holds only markup, such as an icon, so no word lands in it."""
    for opening, closing in reversed(codes.pairs(text).items()):  # the outer ones first
        span = text[text.find(opening) : text.find(closing) + 1] if opening in text else ""
        if re.fullmatch(f"{CODE}+", span):
            inside = codes.within(span)
            if all(code.is_text == inside[0].is_text and not code.is_word for code in inside):
                merged = Code("".join(code.written for code in inside), is_text=inside[0].is_text)
                text = text.replace(span, codes.add(merged))
    return text


def _between(text: str, opening: str, closing: str) -> str:
    return text[text.index(opening) + 1 : text.index(closing)]
