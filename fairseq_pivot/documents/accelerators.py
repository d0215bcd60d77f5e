"""The marks of keyboard shortcuts in menus and buttons: `_File`, `&File` and `~File`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from fairseq_pivot.documents.codes import CODE
from fairseq_pivot.text.languages import is_unspaced_text
from fairseq_pivot.text.tags import ENTITY

_MARKS = "_&~"
_MAX_LABEL = 80


class Accelerator(NamedTuple):
    mark: str
    letter: str


def marks_in_use(messages: Iterable[str]) -> str:
    """The marks that start a word in some label. Only those count inside a word, as in `E_xit`."""
    return "".join({found.mark for text in messages if (found := take_accelerator(text, "")[1])})


def take_accelerator(text: str, marks: str) -> tuple[str, Accelerator | None]:
    """A label without its mark, and the accelerator if it has one."""
    if len(text) > _MAX_LABEL or "\n" in text:
        return text, None
    plain = ENTITY.sub(lambda entity: " " * len(entity[0]), text)
    for mark in _MARKS:
        single = [found.start() for found in re.finditer(f"(?<!{mark}){mark}(?![{mark} ])", plain)]
        if len(single) != 1 or not (letter := text[single[0] + 1 : single[0] + 2]).isalpha():
            continue
        before, after = text[: single[0]], text[single[0] + 1 :]
        if before.endswith("(") and after[1:2] == ")":  # as Chinese and Japanese write it
            return before[:-1] + after[2:], Accelerator(mark, letter)
        if next(filter(str.isalpha, text)).islower() and before:  # no label, so a name: _exit
            continue
        inside_word = before[-1:].isalnum()
        if not inside_word or (mark in marks and letter.islower() and len(text.split()) <= 6):
            return before + after, Accelerator(mark, letter)
    return text, None


def put_accelerator(text: str, accelerator: Accelerator) -> str:
    """Mark the same letter if the translation has it, or else its first."""
    mark, letter = accelerator
    text = re.sub(f"{mark}{mark}?", mark * 2, text)
    if is_unspaced_text(text) or re.search("[가-힣]", text):  # no key types such a letter
        label = re.sub(rf"(?:[.…:： ]|{CODE})*$", "", text)
        return f"{label}({mark}{letter.upper()}){text[len(label) :]}"
    for pattern in (rf"\b{letter}", letter, r"[^\W_]"):
        if found := re.search(f"(?<!{mark}){pattern}", text, re.IGNORECASE):
            return text[: found.start()] + mark + text[found.start() :]
    return text
