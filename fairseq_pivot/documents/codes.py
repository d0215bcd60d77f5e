"""Inline codes: the markup and placeholders inside a passage, which are not translated.

In *coded text*, each code is one character from Unicode's unassigned planes. Such text can be
split, searched and wrapped as a plain string, and no code is ever cut in two.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

_FIRST = 0x40000
CODE = "[\U00040000-\U000dffff]"


class BrokenTranslation(Exception):
    """A translation cannot be written without damage to the file."""


class Code(NamedTuple):
    """What a file has at one place in a passage."""

    written: str
    opens: str = ""  # the name of the pair that it starts
    closes: str = ""
    shown: str = ""  # what the translator gets, if that is not for `Unit` to choose
    is_word: bool = False  # it has the role of a word in its sentence, as a file name does
    ordered: bool = False  # it may not pass another ordered code
    is_text: bool = False  # it is escaped like the text round it


class Codes:
    """The codes of one passage."""

    def __init__(self) -> None:
        self._codes: list[Code] = []

    def __getitem__(self, character: str) -> Code:
        return self._codes[ord(character) - _FIRST]

    def __setitem__(self, character: str, code: Code) -> None:
        self._codes[ord(character) - _FIRST] = code

    def add(self, code: Code) -> str:
        """The character that stands for `code`."""
        self._codes.append(code)
        return chr(_FIRST + len(self._codes) - 1)

    def text(self, text: str) -> str:
        """A file's plain text as coded text."""
        return re.sub(CODE, lambda found: self.add(Code(found[0], is_text=True)), text)

    def within(self, text: str) -> list[Code]:
        return [self[character] for character in re.findall(CODE, text)]

    def pairs(self, text: str) -> dict[str, str]:
        """The closing code for each opening one that is properly closed within `text`."""
        pairs: dict[str, str] = {}
        stack: list[str] = []
        for character in re.findall(CODE, text):
            code = self[character]
            if code.opens:
                stack.append(character)
            elif code.closes and any(self[o].opens == code.closes for o in reversed(stack)):
                while self[opening := stack.pop()].opens != code.closes:
                    pass
                pairs[opening] = character
        return pairs

    def write(self, text: str, escape: Callable[[str], str] = str) -> str:
        """Coded text as it goes into the file, with `escape` applied to all but markup."""
        parts = re.split(f"({CODE})", text)
        for index, part in enumerate(parts):
            code = self[part] if index % 2 else Code(part, is_text=True)
            parts[index] = escape(code.written) if code.is_text else code.written
        return "".join(parts)


def has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))
