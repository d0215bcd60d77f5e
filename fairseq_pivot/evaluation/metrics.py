"""sacreBLEU's metrics, set up for the script of the references."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.metrics.base import Metric, Signature
from sacrebleu.tokenizers.tokenizer_char import TokenizerChar

from fairseq_pivot.errors import PivotError
from fairseq_pivot.evaluation import METRIC_NAMES
from fairseq_pivot.evaluation.ter import count_edits
from fairseq_pivot.installation import check_private_parts
from fairseq_pivot.text import languages

logger = logging.getLogger(__name__)

_WITHOUT_MECAB = {"ja": "char", "ko": "13a"}
_HAN = re.compile("[\u3400-\u9fff]")
_ETHIOPIC_WORD_SPACE = re.compile(r"\w፡\w")


@dataclass(frozen=True)
class Tokenization:
    """How text is split into the units that are compared. chrF needs none."""

    bleu: str  # sacreBLEU's name for a tokenizer
    ter: str  # `words`, `asian` for words and Han characters, or `char`

    @classmethod
    def choose(cls, language: str | None, references: str) -> Tokenization:
        """By the language where that settles it, and else by the text of the `references`."""
        base = languages.macrolanguage(language) if language else None
        unspaced = _lacks_spaces(references, language)
        if language and base in _WITHOUT_MECAB:
            return cls(bleu_tokenizer(language), "char" if unspaced else "words")
        if not unspaced:
            return cls("zh" if language == "zh" else "13a", "words")  # as sacreBLEU does
        han = len(_HAN.findall(references))
        others = len(re.findall(f"[{languages.UNSPACED_LETTERS}]", references)) - han
        return cls("zh", "asian") if han > 20 * others else cls("char", "char")


def _lacks_spaces(text: str, language: str | None) -> bool:
    if languages.is_unspaced_text(text):
        return True
    if language and languages.is_written_without_spaces(language):
        return re.search(f"[{languages.UNSPACED_LETTERS}]", text) is not None
    return "፡" in text and len(_ETHIOPIC_WORD_SPACE.findall(text)) > text.count(" ")


def bleu_tokenizer(language: str) -> str:
    """BLEU's tokenizer for Japanese or Korean, which depends on what is installed; else `""`."""
    base = languages.macrolanguage(language)
    return _mecab_or_other(base) if base in _WITHOUT_MECAB else ""


@cache
def _mecab_or_other(language: str) -> str:
    try:
        BLEU(tokenize=f"{language}-mecab")
    except RuntimeError:
        logger.warning(
            f"BLEU for {language} uses the tokenizer {_WITHOUT_MECAB[language]}. For MeCab, "
            f"as in most published scores: pip install 'fairseq-pivot[{language}]'"
        )
        return _WITHOUT_MECAB[language]
    return f"{language}-mecab"


class _Noting(Metric):
    """A metric whose signature says so if the text had to be normalised."""

    normalised = False

    def get_signature(self) -> Signature:
        signature = super().get_signature()
        signature.update("unicode", "nfc" if self.normalised else None)
        return signature

    def counts(self, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> list[Any]:
        """For each line, the counts from whose sum the score follows."""
        return self._extract_corpus_statistics(hypotheses, references)


class _Bleu(_Noting, BLEU):
    pass


class _Chrf(_Noting, CHRF):
    pass


class _Ter(_Noting, TER):
    def __init__(self, units: str) -> None:
        super().__init__(normalized=units == "asian", asian_support=units == "asian")
        self._characters = TokenizerChar() if units == "char" else None
        if self._characters:
            self.tokenizer_signature = self._characters.signature()

    def _units(self, line: str) -> list[str]:
        line = self.tokenizer(line.rstrip())
        return (self._characters(line) if self._characters else line).split()

    def counts(self, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> list[Any]:
        counted = []
        for lines in zip(hypotheses, *references, strict=True):
            hypothesis, *wanted = map(self._units, lines)
            edits = min(count_edits(hypothesis, reference) for reference in wanted)
            counted.append([edits, sum(map(len, wanted)) / len(wanted)])
        return counted


def build_metric(name: str, tokenization: Tokenization) -> _Noting:
    if name not in METRIC_NAMES:
        raise PivotError(f"There is no metric '{name}'; choose from {', '.join(METRIC_NAMES)}.")
    check_private_parts("sacrebleu")
    if name == "bleu":
        return _Bleu(tokenize=tokenization.bleu, force=True)
    return _Chrf() if name == "chrf" else _Ter(tokenization.ter)
