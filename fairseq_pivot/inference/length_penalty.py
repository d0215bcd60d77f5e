"""Choosing a bundle's length penalty. Beam search tends to write too little."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fairseq_pivot.evaluation.scores import score
from fairseq_pivot.inference.bundle import Manifest
from fairseq_pivot.inference.translator import Translator

CANDIDATES = (1.0, 1.6, 2.2)
FEWEST_LINES = 100  # with fewer, chance would decide
_MOST_CHARACTERS = 50_000


def choose_length_penalty(
    bundle: Path, sources: Sequence[str], references: Sequence[str], threads: int
) -> None:
    """Store the candidate with the best BLEU on these validation pairs. The first wins a tie."""
    if len(sources) < FEWEST_LINES:
        return
    manifest = Manifest.read(bundle)
    lines = max(len(sources) * _MOST_CHARACTERS // sum(map(len, sources)), FEWEST_LINES)

    def bleu(penalty: float) -> float:
        found = Translator(bundle, threads=threads, length_penalty=penalty).translate(
            sources[:lines]
        )
        return score(found, [references[:lines]], manifest.target_lang, ["bleu"], 1).bleu or 0

    replace(manifest, length_penalty=max(CANDIDATES, key=bleu)).write(bundle)
