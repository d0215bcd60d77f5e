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
    usual_length: float  # in pieces
    unknown: list[str]  # words

    @property
    def length_gap(self) -> float:
        """The logarithm of how much longer than usual the translation is."""
        length = len(self.checked.pieces)
        return math.log((length + _LENGTH_SLACK) / (self.usual_length + _LENGTH_SLACK))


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
        if any(s.checked.invented and not s.checked.missing for s in sentences):
            yield "invented number or code"
        if any(s.checked.is_reordered for s in sentences):
            yield "placeholders put back in order"
        yield from _listed("unknown words", (word for s in sentences for word in s.unknown))
        yield from _listed("copied", self._copied)
        if any(s.checked.has_loop for s in sentences):
            yield "loop"
        if any(abs(s.length_gap) > math.log(_LENGTH_FACTOR) for s in sentences):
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
