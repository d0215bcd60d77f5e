"""How far to trust a translation, and the reasons to check it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fairseq_pivot.inference.repair import Checked

# A translation is of odd length beyond this factor from the usual one, give or take a few pieces.
_LENGTH_FACTOR, _LENGTH_SLACK = 1.8, 2
_MOST_NAMED = 10


class Translation(NamedTuple):
    """A translation, a confidence from 0 to 1, and the reasons to check it."""

    text: str
    confidence: float
    reasons: list[str]


class Evidence(NamedTuple):
    """What is known of the translation of one sentence."""

    checked: Checked
    length_ratio: float  # the bundle's
    unknown: list[str]  # words

    @property
    def has_odd_length(self) -> bool:
        length, source = len(self.checked.pieces), len(self.checked.segment.pieces)
        # A bundle's ratio is a generous guess if its export had no text to measure.
        shortest = min(self.length_ratio, 1) * source / _LENGTH_FACTOR - _LENGTH_SLACK
        longest = self.length_ratio * source * _LENGTH_FACTOR + _LENGTH_SLACK
        return not shortest <= length <= longest


class Doubts:
    """Gathers the evidence on one line, from each model of a cascade."""

    def __init__(self) -> None:
        self._sentences: list[Evidence] = []
        self._copied: list[str] = []
        self._confidence = 1.0

    def add(self, sentences: Iterable[Evidence], copied: list[str]) -> None:
        """Note one model's work. `copied` is the words that it did not know, and did not see."""
        own = list(sentences)
        self._sentences += own
        self._copied += copied
        self._confidence *= _confidence(own)

    def about(self, text: str) -> Translation:
        return Translation(text, self._confidence, list(self._reasons()))

    def _reasons(self) -> Iterator[str]:
        sentences = self._sentences
        yield from _listed("repaired", (item.text for s in sentences for item in s.checked.missing))
        yield from _listed("removed", (text for s in sentences for text in s.checked.removed))
        yield from _listed("added number", (n for s in sentences for n in s.checked.added))
        if any(s.checked.is_reordered for s in sentences):
            yield "placeholders put back in order"
        yield from _listed("unknown words", (word for s in sentences for word in s.unknown))
        yield from _listed("copied", self._copied)
        if any(s.checked.has_loop for s in sentences):
            yield "loop"
        if any(s.has_odd_length for s in sentences):
            yield "odd length"


def _confidence(sentences: Sequence[Evidence]) -> float:
    """The model's probability for each piece, lowered for repairs and for unknown words."""
    weights = [len(s.checked.pieces) for s in sentences]
    logs = (s.checked.score - len(s.unknown) / len(s.checked.segment.pieces) for s in sentences)
    return math.exp(
        sum(w * log for w, log in zip(weights, logs, strict=True)) / (sum(weights) or 1)
    )


def _listed(reason: str, texts: Iterable[str]) -> Iterator[str]:
    if distinct := list(dict.fromkeys(texts)):
        yield f"{reason}: {', '.join(distinct[:_MOST_NAMED])}"
