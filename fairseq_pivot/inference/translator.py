"""Raw text in, raw text out, line for line."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise, tee
from pathlib import Path

from fairseq_pivot.errors import PivotError
from fairseq_pivot.inference import bundle
from fairseq_pivot.inference.doubts import Doubts, Translation
from fairseq_pivot.inference.engine import Search
from fairseq_pivot.inference.glossary import Glossary, Terms
from fairseq_pivot.inference.marked import MarkedLine
from fairseq_pivot.inference.model import Hypothesis, Model
from fairseq_pivot.text.languages import same_language

__all__ = ["Hypothesis", "Translation", "Translator"]

MAX_LINE_CHARACTERS = 1_000_000
_CHUNK_LINES = 8192


class Translator:
    """Translates with one bundle, or with a cascade of them. Threads and forks may share it.

    Args:
        bundles: Folders written by `run` or `export`; each one's target is the next one's source.
        terms: A glossary: a corpus in the two languages, or a mapping from term to translation.
        keep: Regular expressions for more text to copy, beside numbers, placeholders and tags.
        beam_size: 1 is greedy search.
        threads: Batches to translate at once; by default one for each usable core.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        precision: `auto` is the device's fastest, int8 on a CPU; `float32` is fairseq's.
        shortlist: Score only the pieces that the input calls for. That is faster, but they are
            pooled over a batch, so a line's translation can then depend on its neighbours.
        length_penalty: A score is divided by the length to this power; more gives longer text.
            By default each bundle's own.
    """

    def __init__(
        self,
        *bundles: str | os.PathLike[str],
        terms: Terms | None = None,
        keep: str | Iterable[str] = (),
        beam_size: int = 5,
        threads: int | None = None,
        device: str = "auto",
        precision: str = "auto",
        shortlist: bool = False,
        length_penalty: float | None = None,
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
        self._patterns = list(map(_compiled, [keep] if isinstance(keep, str) else keep))
        self._languages = self.source_lang, self.target_lang
        self._glossary = None if terms is None else Glossary(terms, self._languages)
        self._models = [
            Model(folder, manifest, self._search, is_last=number == len(chain))
            for number, (folder, manifest) in enumerate(chain, 1)
        ]

    def translate(self, lines: Sequence[str]) -> list[str]:
        """One translation for each line; that of a blank line is empty."""
        return [best.text for [best] in self.n_best(lines, 1)]

    def review(self, lines: Iterable[str]) -> list[Translation]:
        """As `translate`, with each line's confidence and the reasons to check it."""
        reviewed: list[Translation] = []
        for chunk in _chunks(lines):
            doubts = [Doubts() for _ in chunk]
            found = self._translated(chunk, 1, doubts)
            reviewed += (own.about(best.text) for own, [best] in zip(doubts, found, strict=True))
        return reviewed

    def n_best(self, lines: Iterable[str], n: int) -> list[list[Hypothesis]]:
        """Up to `n` translations of each line, best first. A cascade varies its last step."""
        if not 1 <= n <= self._search.beam_size:
            raise PivotError(f"n-best is from 1 to the beam size, {self._search.beam_size}.")
        return [found for chunk in _chunks(lines) for found in self._translated(chunk, n)]

    def _translated(
        self, lines: list[str], n: int, doubts: Sequence[Doubts] = ()
    ) -> Iterator[list[Hypothesis]]:
        """Pass `lines` through every model, and note in `doubts` what each of them did."""
        # The first model starts while later lines are still being marked.
        marking = (MarkedLine(line, self._patterns, self._glossary) for line in lines)
        ahead, behind = tee(marking)
        marked: Iterable[MarkedLine] = ahead
        for model in self._models:
            is_last = model is self._models[-1]
            results = model.translate(marked, n if is_last else 1)
            marked = list(behind) if marked is ahead else marked
            for own, line, parts in zip(doubts, marked, results, strict=False):
                own.add(model.evidence(parts), model.copied(line))
            if not is_last:
                for line, parts in zip(marked, results, strict=True):
                    model.hand_on(line, parts)
        for line, parts in zip(marked, results, strict=True):
            yield [
                Hypothesis(line.restored(text, self._languages), score)
                for text, score in model.joined(parts, n)
            ]


def _chunks(lines: Iterable[str]) -> Iterator[list[str]]:
    if isinstance(lines, str):
        raise TypeError("Give a list of lines, not one string.")
    remaining = iter(lines)
    while chunk := list(islice(remaining, _CHUNK_LINES)):
        if (longest := max(map(len, chunk))) > MAX_LINE_CHARACTERS:
            raise PivotError(
                f"A line has {longest:,} characters, and the limit is "
                f"{MAX_LINE_CHARACTERS:,}. Give one paragraph a line."
            )
        yield chunk


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise PivotError(
            f"The pattern to keep, {pattern}, is no regular expression: {error}."
        ) from error
