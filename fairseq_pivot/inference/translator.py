"""Raw text in, raw text out, line for line."""

import heapq
import logging
import os
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise, tee
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import shown_path
from fairseq_pivot.inference import bundle, markup
from fairseq_pivot.inference.engine import Engine, Result, Search
from fairseq_pivot.inference.segments import Segment, Segmenter
from fairseq_pivot.inference.sentence_ends import sentence_gap
from fairseq_pivot.text.languages import same_language
from fairseq_pivot.text.normalise import normalise
from fairseq_pivot.text.subwords import load_subwords

logger = logging.getLogger(__name__)

MAX_LINE_CHARACTERS = 1_000_000
_CHUNK_LINES = 8192


class Hypothesis(NamedTuple):
    """A translation, with its mean natural log-probability for each piece."""

    text: str
    score: float


class Translator:
    """Translates with one bundle, or with a cascade of them. Threads and forks may share it.

    Args:
        bundles: Folders written by `run` or `export`; each one's target is the next one's source.
        beam_size: 1 is greedy search.
        threads: Batches to translate at once; by default one for each usable core.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        precision: `auto` is the device's fastest, int8 on a CPU; `float32` is fairseq's.
        shortlist: Score only the pieces that the input calls for. That is faster, but they are
            pooled over a batch, so a line's translation can then depend on its neighbours.
        length_penalty: A score is divided by the length to this power; more gives longer text.
    """

    def __init__(
        self,
        *bundles: str | os.PathLike[str],
        beam_size: int = 5,
        threads: int | None = None,
        device: str = "auto",
        precision: str = "auto",
        shortlist: bool = False,
        length_penalty: float = 1,
    ) -> None:
        if not bundles:
            raise PivotError("Name a bundle to translate with.")
        self._search = Search(beam_size, threads, device, precision, shortlist, length_penalty)
        chain = [(Path(path), bundle.Manifest.read(Path(path))) for path in bundles]
        for (first, giver), (second, taker) in pairwise(chain):
            if not same_language(giver.target_lang, taker.source_lang):
                raise PivotError(
                    f"{first} writes {giver.target_lang}, but {second} reads {taker.source_lang}. "
                    "In a cascade, the source-pivot bundle comes first."
                )
        self.source_lang = chain[0][1].source_lang
        self.target_lang = chain[-1][1].target_lang
        self._models = [_Model(folder, manifest, self._search) for folder, manifest in chain]

    def translate(self, lines: Sequence[str]) -> list[str]:
        """One translation for each line; that of a blank line is empty."""
        return [best.text for [best] in self.n_best(lines, 1)]

    def n_best(self, lines: Iterable[str], n: int) -> list[list[Hypothesis]]:
        """Up to `n` translations of each line, best first. A cascade varies its last step."""
        if isinstance(lines, str):
            raise TypeError("Give a list of lines, not one string.")
        if not 1 <= n <= self._search.beam_size:
            raise PivotError(f"n-best is from 1 to the beam size, {self._search.beam_size}.")
        found: list[list[Hypothesis]] = []
        remaining = iter(lines)
        while chunk := list(islice(remaining, _CHUNK_LINES)):
            if (longest := max(map(len, chunk))) > MAX_LINE_CHARACTERS:
                raise PivotError(
                    f"A line has {longest:,} characters, and the limit is "
                    f"{MAX_LINE_CHARACTERS:,}. Give one paragraph a line."
                )
            for model in self._models[:-1]:
                chunk = [best.text for [best] in model.translate(chunk, 1)]
            found += self._models[-1].translate(chunk, n)
        return found


class _Choice(NamedTuple):
    """A translation of part of a line. Its weight is the length of that part's best one."""

    weighted_score: float
    weight: int
    text: str


class _Model:
    def __init__(self, folder: Path, manifest: bundle.Manifest, search: Search) -> None:
        if manifest.pretrained and (unlearnt := manifest.pretrained["unlearnt"]):
            logger.warning(
                "%s has not been trained on %s, and takes it for a related language. "
                "It is meant as a parent for fine-tuning.",
                *(shown_path(folder), " or ".join(unlearnt)),
            )
        self._engine = Engine(folder, manifest, search)
        self._decode = load_subwords(folder / bundle.TARGET_SUBWORDS).decode
        self._segmenter = Segmenter(
            load_subwords(folder / bundle.SOURCE_SUBWORDS),
            bundle.read_dictionary(folder, manifest.source_lang),
            manifest.source_lang,
            manifest.max_source_pieces,
            gap=sentence_gap(manifest.target_lang),
        )

    def translate(self, lines: Sequence[str], n: int) -> list[list[Hypothesis]]:
        ahead, layouts = tee(list(self._segmenter.split(normalise(line))) for line in lines)
        segments = (part for parts in ahead for part in parts if isinstance(part, Segment))
        choices = {
            segment: self._choices(segment, result)
            for segment, result in self._engine.search(segments, n)
        }
        return [
            _join([[_Choice(0, 0, p)] if isinstance(p, str) else choices[p] for p in parts], n)
            for parts in layouts
        ]

    def _choices(self, segment: Segment, result: Result) -> list[_Choice]:
        hypotheses, attention = result.hypotheses, result.attention
        weight = len(hypotheses[0]) + 1
        write = markup.escape if segment.escaped else str
        choices = []
        for rank, (pieces, score) in enumerate(zip(hypotheses, result.scores, strict=True)):
            text = write(self._decode(pieces))
            if segment.kept:
                ends = [len(write(self._decode(pieces[: t + 1]))) for t in range(len(pieces))]
                on_text = [row[: len(segment.pieces)] for row in attention[rank][: len(pieces)]]
                text = markup.restore(text, ends, segment.kept, on_text)
            choices.append(_Choice(score * weight, weight, text))
        return choices


def _join(parts: list[list[_Choice]], n: int) -> list[Hypothesis]:
    """The `n` best ways to take one choice for each part of a line."""
    # Each way is its score and a linked list, last choice first: copying would be quadratic.
    ways: list[tuple[float, Any]] = [(0, None)]
    for choices in parts:
        longer = [(score + c.weighted_score, (c, rest)) for score, rest in ways for c in choices]
        ways = heapq.nlargest(n, longer, key=itemgetter(0))
    weight = sum(choices[0].weight for choices in parts) or 1
    hypotheses = []
    for score, rest in ways:
        texts = []
        while rest:
            choice, rest = rest
            texts.append(choice.text)
        hypotheses.append(Hypothesis(normalise("".join(reversed(texts))), score / weight))
    return hypotheses
