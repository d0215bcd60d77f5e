"""What a model cannot read is lifted out of a sentence and put back into its translation.

That is markup, which training text is cleaned of, web addresses, and characters that the model
never saw.
"""

import html
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fairseq_pivot.text.normalise import normalise
from fairseq_pivot.text.tags import ENTITY, TAG

_ADDRESS = r"""\b(?:https?://|www\.)[^ <>"]*[^ <>"'.,;:!?)»”]"""
_VERBATIM = re.compile(f"({TAG.pattern}|{_ADDRESS})")
_ALPHABETIC = "A-Za-zÀ-ÖØ-öø-ԯḀ-ỿ"  # Latin, Greek and Cyrillic, where a space ends a word
_UNITS = re.compile(f"[{_ALPHABETIC}]+|.")
_INSIDE_WORD = re.compile(f"[{_ALPHABETIC}0-9]{{2}}")
_SPACES = re.compile(r"[^\S\u202f]+")
# Normalised text keeps these where a spelling needs them, but a model may never have seen them.
_SEPARATORS = {"\u202f": " ", "\u180e": "", "\u200b": ""}
_LOOKALIKES = dict(zip("’‘ʼ'“”„‐‑–—", "'''’\"\"\"----", strict=True))


class Kept(NamedTuple):
    """Text that goes round the model, with the spaces beside it, and where it stood."""

    position: int
    text: str


class Alphabet:
    """The characters that a model knows."""

    def __init__(self, characters: Iterable[str]) -> None:
        self._known = frozenset(characters) | {" "}
        self._unknown_separators = [s for s in _SEPARATORS.items() if s[0] not in self._known]

    def respace(self, line: str) -> str:
        """A normalised `line` with none of the narrow or invisible separators that are unknown."""
        for separator, plain in self._unknown_separators:
            if separator in line:
                line = normalise(line.replace(separator, plain))
        return line

    def lift(self, text: str, escaped: bool) -> tuple[str, list[Kept]]:
        """Return what the model can read of `text`, and the rest by its position in that."""
        if not escaped and self._known.issuperset(text) and not _VERBATIM.search(text):
            return text, []
        plain: list[str] = []  # characters
        kept: list[Kept] = []
        run = ""
        for unit, readable in (*self._units(text, escaped), ("", "")):
            if readable is None or (run and unit == " "):
                run += unit
                continue
            if run:
                spaced = plain[-1:] == [" "]
                kept.append(Kept(len(plain), " " * spaced + run))
                if not spaced and TAG.sub("", run):
                    plain.append(" ")
                run = ""
            plain += readable
        return "".join(plain), kept

    def _units(self, text: str, escaped: bool) -> Iterable[tuple[str, str | None]]:
        """Each tag, address, word or other character, with what the model may read in its place."""
        for index, part in enumerate(_VERBATIM.split(text)):
            if index % 2:
                yield part, None
                continue
            if escaped:
                part = ENTITY.sub(lambda entity: html.unescape(entity[0]), part)
            for unit in _UNITS.findall(_SPACES.sub(" ", part)):
                stand_ins = (
                    unit,
                    _LOOKALIKES.get(unit, unit),
                    unicodedata.normalize("NFKC", unit),
                    unit.lower(),
                )
                readable = next(filter(self._known.issuperset, stand_ins), None)
                yield escape(unit) if escaped else unit, readable


def escape(text: str) -> str:
    return html.escape(text, quote=False)


def restore(
    text: str, ends: Sequence[int], kept: Sequence[Kept], attention: Sequence[Sequence[float]]
) -> str:
    """Put `kept`, whose positions count source pieces, into the translation `text`.

    Target piece t ends at `ends[t]` and attends to source piece s with `attention[t][s]`. Each
    item goes between the two words where the least attention crosses it, and the order stays.
    """
    cuts = [0, *ends]
    allowed = [t for t, cut in enumerate(cuts) if not (cut and _INSIDE_WORD.match(text, cut - 1))]
    result, done = "", 0
    for position, item in kept:
        lead = [0.0]
        for row in attention:
            lead.append(lead[-1] + (sum(row[:position]) - sum(row[position:])) / (sum(row) or 1))
        cut = cuts[max((t for t in allowed if cuts[t] >= done), key=lead.__getitem__)]
        result += text[done:cut]
        done = cut
        if text.startswith(" ", cut):
            if item != item.strip():  # it brings its own spacing
                done += 1
            elif re.match("<[^/]", item):  # an opening tag clings to the word after it
                result, done = result + " ", done + 1
        result += item
    return result + text[done:]
