"""A user's terms, each with the translation that it must get."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import filterfalse

from fairseq_pivot.errors import PivotError
from fairseq_pivot.inference.alphabet import APOSTROPHES
from fairseq_pivot.inference.placement import is_boundary
from fairseq_pivot.text.normalise import normalise

logger = logging.getLogger(__name__)

Terms = str | os.PathLike[str] | Mapping[str, str] | Iterable[tuple[str, str]]

_FOLDED = str.maketrans({**dict.fromkeys(APOSTROPHES, "'"), "İ": "i", "ı": "i", "ς": "σ"})


class Glossary:
    """Finds terms as whole words, in any case. Only an acronym, such as IT, must match exactly."""

    def __init__(self, terms: Terms, languages: tuple[str, str], encoding: str = "utf-8") -> None:
        from ahocorasick_rs import AhoCorasick

        # By folded term, then by spelling
        self._translations: dict[str, dict[str, str]] = defaultdict(dict)
        clashes = []
        for term, translation in _pairs(terms, languages, encoding):
            term, translation = normalise(term), normalise(translation)
            if term and translation:
                first = self._translations[_folded(term)].setdefault(term, translation)
                clashes += [term] * (first != translation)
        if clashes:
            logger.warning(
                "Terms with several translations get the first: %s.", ", ".join(clashes[:5])
            )
        if isinstance(terms, str | os.PathLike) and not self._translations:
            raise PivotError(f"{terms} holds no {'-'.join(languages)} term with its translation.")
        self._terms = list(self._translations)
        self._matcher = AhoCorasick(self._terms)

    def find(self, text: str) -> Iterator[tuple[int, int, str, str]]:
        """Each term's start and end, the glossary's spelling of it, and its translation.

        Of two that overlap, the first wins, or else the longer.
        """
        matches = self._matcher.find_matches_as_indexes(_folded(text), overlapping=True)
        done = 0
        for index, start, end in sorted(matches, key=lambda match: (match[1], -match[2])):
            if start < done or not (is_boundary(text, start) and is_boundary(text, end)):
                continue
            spellings = self._translations[self._terms[index]]
            fitting = [text[start:end], *filterfalse(str.isupper, spellings)]
            if spelling := next(filter(spellings.__contains__, fitting), None):
                yield start, end, spelling, spellings[spelling]
                done = end


def _pairs(terms: Terms, languages: tuple[str, str], encoding: str) -> Iterable[tuple[str, str]]:
    if isinstance(terms, str | os.PathLike):
        from fairseq_pivot.corpus.reader import read_pairs
        from fairseq_pivot.corpus.reading_settings import ReadingSettings

        settings = ReadingSettings.model_validate({"encoding": encoding})
        return read_pairs(os.fspath(terms), languages, settings)
    return terms.items() if isinstance(terms, Mapping) else terms


def _folded(text: str) -> str:
    """`text` in lower case and with one kind of apostrophe, and just as long."""
    return text.translate(_FOLDED).lower().translate(_FOLDED)
