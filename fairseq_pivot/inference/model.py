"""One bundle at work: lines with markers in, checked and mended translations out."""

import heapq
import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import tee
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from fairseq_pivot.files import shown_path
from fairseq_pivot.inference import bundle
from fairseq_pivot.inference.alphabet import main_script
from fairseq_pivot.inference.doubts import Evidence
from fairseq_pivot.inference.engine import Engine, Result, Search
from fairseq_pivot.inference.marked import MARKER, MarkedLine
from fairseq_pivot.inference.proxies import Proxies
from fairseq_pivot.inference.repair import Checked
from fairseq_pivot.inference.segments import Segment, Segmenter
from fairseq_pivot.inference.sentence_ends import sentence_gap
from fairseq_pivot.inference.vocabulary import SourceVocabulary
from fairseq_pivot.inference.words import Words, upper
from fairseq_pivot.text.marks import is_text
from fairseq_pivot.text.normalise import normalise
from fairseq_pivot.text.protected import Kind
from fairseq_pivot.text.subwords import load_subwords

logger = logging.getLogger(__name__)


class Hypothesis(NamedTuple):
    """A translation and its score: more is better.

    With a length penalty of 1, that is the mean natural log-probability of a piece, less 1 for
    each repair.
    """

    text: str
    score: float


Parts = list[str | list[Checked]]  # of a line: copied text, or a sentence's best translations


class Model:
    def __init__(
        self, folder: Path, manifest: bundle.Manifest, search: Search, is_last: bool
    ) -> None:
        """The model that `is_last` in a cascade writes the text that the user gets."""
        if manifest.pretrained and (unlearnt := manifest.pretrained["unlearnt"]):
            logger.warning(
                "%s has not been trained on %s, and takes it for a related language. "
                "It is meant as a parent for fine-tuning.",
                *(shown_path(folder), " or ".join(unlearnt)),
            )
        self._manifest, self._is_last = manifest, is_last
        self._is_public = bool(manifest.pretrained)
        self._engine = Engine(folder, manifest, search)
        self._decode = load_subwords(folder / bundle.TARGET_SUBWORDS).decode
        source = SourceVocabulary(
            load_subwords(folder / bundle.SOURCE_SUBWORDS),
            bundle.read_dictionary(folder, manifest.source_lang),
            ranked=not self._is_public,
        )
        target = list(filter(is_text, bundle.read_dictionary(folder, manifest.target_lang)))
        self._alphabet, self._encode = source.alphabet, source.encode
        self._words = Words(folder, manifest, source, main_script(self._decode(target[:500])))
        self._segmenter = Segmenter(
            source,
            self._words,
            Proxies(source, target, self._is_public),
            manifest.source_lang,
            manifest.max_source_pieces,
            gap=sentence_gap(manifest.target_lang),
        )

    def translate(self, lines: Iterable[MarkedLine], n: int) -> list[Parts]:
        """The parts of each line, with up to `n` translations of each sentence."""
        ahead, layouts = tee(map(self._segmenter.split, lines))
        segments = (part for parts in ahead for part in parts if isinstance(part, Segment))
        best = {
            segment: self._best(segment, result, n)
            for segment, result in self._engine.search(segments)
        }
        unfinished = [own for found in best.values() for own in found if own.needs_attention]
        pairs = [(checked.segment.pieces, checked.pieces) for checked in unfinished]
        lone = self._lone_terms(unfinished)
        for checked, attention in zip(unfinished, self._engine.align(pairs), strict=True):
            checked.mend(attention, lone)
        return [[p if isinstance(p, str) else best[p] for p in parts if p] for parts in layouts]

    def joined(self, parts: Parts, n: int) -> list[Hypothesis]:
        """The `n` best ways to take one translation for each sentence of a line."""
        if n == len(parts) == 1 and not isinstance(parts[0], str):
            return [Hypothesis(normalise(self._text(parts[0][0])), self._rank(parts[0][0]))]
        # Each way is its score and a linked list, last text first: copying would be quadratic.
        ways: list[tuple[float, Any]] = [(0, None)]
        total = 0
        for part in parts:
            if isinstance(part, str):
                ways = [(score, (part, rest)) for score, rest in ways]
                continue
            total += (weight := len(part[0].pieces) + 1)
            ways = [
                (score + weight * self._rank(checked), (self._text(checked), rest))
                for score, rest in ways
                for checked in part
            ]
            if len(ways) > 1:
                ways = heapq.nlargest(n, ways, key=itemgetter(0))
        hypotheses = []
        for score, rest in ways:
            texts = []
            while rest:
                text, rest = rest
                texts.append(text)
            hypotheses.append(Hypothesis(normalise("".join(reversed(texts))), score / (total or 1)))
        return hypotheses

    def hand_on(self, line: MarkedLine, parts: Parts) -> None:
        """Make `line` the best translation, for the next model of a cascade to read."""
        for part in parts:
            for marker, reading in (
                {}.items() if isinstance(part, str) else part[0].readings.items()
            ):
                if line.items[marker].kind is Kind.TERM:
                    line.items[marker].reading = reading
        line.text = line.with_names(self.joined(parts, 1)[0].text)

    def evidence(self, parts: Parts) -> Iterator[Evidence]:
        """What is known of the best translation of each sentence."""
        for checked in (part[0] for part in parts if not isinstance(part, str)):
            unknown = list(self._words.unknown(checked.segment.text))
            yield Evidence(checked, self._manifest.length_ratio, unknown)

    def copied(self, line: MarkedLine) -> list[str]:
        """The names and words of `line` that went round this model, since it does not know them."""
        names = [item.text for item in line.items.values() if item.kind is Kind.NAME]
        _, lifted = self._alphabet.lift(self._alphabet.respelt(MARKER.sub(" ", line.text)))
        return names + [own.text.strip() for own in lifted if any(map(str.isalpha, own.text))]

    def _lone_terms(self, unfinished: Iterable[Checked]) -> dict[str, str]:
        """The model's own translation of each missing term, by which to find it in a sentence."""
        terms = (s.proxy for own in unfinished for s in own.missing if s.kind is Kind.TERM)
        found = self._engine.search(Segment(term, self._encode(term)) for term in terms)
        return {segment.text: self._decode(result.hypotheses[0]) for segment, result in found}

    def _best(self, segment: Segment, result: Result, n: int) -> list[Checked]:
        """The `n` best of the beam, where one that needs no repair beats one that does."""
        found: list[Checked] = []
        sound = 0
        for pieces, score in zip(result.hypotheses, result.scores, strict=True):
            own_numbers = self._is_public and self._is_last
            mean = score * self._length_bonus(pieces)
            found.append(Checked(segment, pieces, mean, self._decode, self._is_public, own_numbers))
            if (sound := sound + (not found[-1].faults)) == n:
                break
        return heapq.nlargest(n, found, key=self._rank) if len(found) > 1 else found

    def _rank(self, checked: Checked) -> float:
        return checked.score / self._length_bonus(checked.pieces)

    def _length_bonus(self, pieces: Sequence[str]) -> float:
        """What the length penalty divides the mean log-probability by."""
        return float((len(pieces) + 1) ** (self._engine.length_penalty - 1))

    def _text(self, checked: Checked) -> str:
        in_capitals = checked.segment.in_capitals
        return upper(checked.text, self._manifest.target_lang) if in_capitals else checked.text
