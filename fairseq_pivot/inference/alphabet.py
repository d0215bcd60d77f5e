"""The characters that a model knows. The others are replaced, or go round the model."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterator
from typing import NamedTuple

from fairseq_pivot.text.normalise import normalise

APOSTROPHES = "'’ʼꞌ‘ʻ´`"
_INNER_APOSTROPHE = re.compile(rf"[{APOSTROPHES}](?<=[^\W\d].)(?=[^\W\d])")
_ALPHABETIC = "A-Za-zÀ-ÖØ-öø-ʯ\u0300-ԯḀ-ỿ"  # Latin, Greek and Cyrillic, where a space ends a word
_UNITS = re.compile(f"[{_ALPHABETIC}]+|.")
# Normalised text keeps these where a spelling needs them, but a model may never have seen them.
_SEPARATORS = {"\u202f": " ", "\u180e": "", "\u200b": ""}
_RESPELT = re.compile(f"[{APOSTROPHES}{''.join(_SEPARATORS)}]")
LOOKALIKES = {
    **dict(zip("’‘ʼꞌ'“”„‐‑–—", "''''’\"\"\"----", strict=True)),
    **{mark: f"{plain} " for mark, plain in zip("。、，！？", ".,,!?", strict=True)},
}


class Lifted(NamedTuple):
    """Text that the model does not see, with the spaces beside it, and where it stood."""

    position: int
    text: str


class Alphabet:
    def __init__(self, characters: str, ranked: bool = True) -> None:
        """If `characters` are `ranked`, those that the model has seen most come first."""
        self.known = frozenset(characters) | {" "}
        self.is_spelt = self.known.issuperset
        self._unknown_separators = [s for s in _SEPARATORS.items() if s[0] not in self.known]
        known = self.known.intersection(APOSTROPHES)
        usual = min(known.intersection("'’") or known, key=characters.index, default="")
        # A model that knows ʼ or ‘ may know it as a letter, but ' and ’ are always one sign.
        others = {*APOSTROPHES} - known | ({*"'’"} if ranked else set())
        self._apostrophes = dict.fromkeys(others - {usual}, usual) if usual else {}
        self.script = main_script(characters)

    def respelt(self, line: str) -> str:
        """A normalised `line` with the separators and apostrophes that the model knows."""
        if not _RESPELT.search(line):
            return line
        for separator, plain in self._unknown_separators:
            if separator in line:
                line = normalise(line.replace(separator, plain))
        return _INNER_APOSTROPHE.sub(lambda sign: self._apostrophes.get(sign[0], sign[0]), line)

    def lift(
        self, text: str, shown: Container[str] = (), joining: Container[str] = ()
    ) -> tuple[str, list[Lifted]]:
        """Return what the model can read of `text`, and the rest by its position in that.

        The characters in `shown` stay. Those in `joining` may stand inside a word.
        """
        if self.is_spelt(text):
            return text, []
        plain: list[str] = []  # characters
        lifted: list[Lifted] = []
        run = ""
        for unit, readable in (*self._units(text, shown), ("", "")):
            if readable is None or (run and unit == " "):
                run += unit
                continue
            spaced = plain[-1:] == [" "]
            if run:
                lifted.append(Lifted(len(plain), " " * spaced + run))
                is_needed = " " in run or (
                    unit[:1].isalnum() and not all(character in joining for character in run)
                )
                plain += " " * (is_needed and not spaced)
                run = ""
            plain += "" if spaced and unit == " " else readable
        return "".join(plain), lifted

    def _units(self, text: str, shown: Container[str]) -> Iterator[tuple[str, str | None]]:
        """Each word or other character, with what the model may read in its place."""
        for unit in _UNITS.findall(text):
            forms = unit, LOOKALIKES.get(unit, unit), unicodedata.normalize("NFKC", unit)
            readable = filter(self.is_spelt, (*forms, unit.lower()))
            yield unit, unit if unit in shown else next(readable, None)


def main_script(text: str) -> str:
    """The script of most letters at the start of `text`."""
    scripts = Counter(map(script_of_letter, filter(str.isalpha, text[:1000])))
    return max(scripts, key=scripts.__getitem__, default="")


def script_of_letter(letter: str) -> str:
    """The first word of its name in Unicode, such as LATIN."""
    return unicodedata.name(letter, "").partition(" ")[0]
