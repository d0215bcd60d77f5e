"""The `subwords` section of a config."""

from pathlib import Path
from typing import Literal

from pydantic import PositiveInt, model_validator

from fairseq_pivot.settings import Settings


class SubwordSettings(Settings):
    """How words are split. `size` counts pieces for SentencePiece and merges for the others."""

    kind: Literal["sentencepiece", "subword_nmt", "fastbpe"] = "sentencepiece"
    algorithm: Literal["bpe", "unigram"] = "bpe"
    size: PositiveInt | None = None
    model: Path | None = None  # an existing model or codes file, used instead of learning one
    per_stage: bool = False  # each stage learns its own, as in the thesis

    @model_validator(mode="after")
    def _unigram_needs_sentencepiece(self) -> SubwordSettings:
        if self.algorithm == "unigram" and self.kind != "sentencepiece":
            raise ValueError(f"{self.kind} has no unigram algorithm; use kind: sentencepiece.")
        return self
