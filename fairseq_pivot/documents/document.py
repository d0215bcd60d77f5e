"""What all formats share: sending passages to the translator, and counting what became of them."""

import logging
from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

from fairseq_pivot.documents.codes import BrokenTranslation, Codes
from fairseq_pivot.documents.text_file import Edit, TextFile
from fairseq_pivot.documents.units import Unit
from fairseq_pivot.errors import PivotError
from fairseq_pivot.text.languages import (
    Tag,
    equivalent_codes,
    is_registered,
    parse_tag,
    same_language,
    script_of,
)

logger = logging.getLogger(__name__)

MAX_PASSAGE_CHARACTERS = 50_000
_BATCH_PASSAGES = 4096


class Passage(NamedTuple):
    """A message, cue or paragraph, which is translated whole or not at all."""

    position: int
    codes: Codes
    texts: list[str]  # coded text, each translated by itself
    write: Callable[[list[str]], list[Edit]]  # takes their translations


class Counts(NamedTuple):
    """How many passages were translated, had a translation already, and were left untranslated."""

    translated: int
    existing: int
    untranslated: int


class Outcome(NamedTuple):
    """What became of the passage that starts in `line`. The translator got its `texts`."""

    line: int
    texts: list[str]
    is_translated: bool


class Document:
    """A file that is being translated."""

    def __init__(
        self,
        file: TextFile,
        translate: Callable[[list[str]], list[str]],
        source_lang: str,
        target_lang: str,
    ) -> None:
        self.file, self.source_lang, self.target_lang = file, source_lang, target_lang
        self.existing = 0
        self._translate = translate
        self._known = {"": ""}
        self.outcomes: list[Outcome] = []

    @property
    def target_tag(self) -> str:
        """The target language as a BCP 47 tag."""
        return usual_code(self.target_lang)

    def check_language(self, position: int, stated: str | None, is_target: bool = False) -> None:
        """Refuse a file that names another language than the model reads, or writes."""
        ours = self.target_lang if is_target else self.source_lang
        if stated and contradicts(stated, ours):
            side, verb = ("target", "writes") if is_target else ("source", "reads")
            raise self.file.error(
                position,
                f"the file's {side} language is {stated}, but the model {verb} {ours}. "
                "Use another bundle, or correct the file.",
            )

    def check_length(self, position: int, text: str) -> None:
        if len(text) > MAX_PASSAGE_CHARACTERS:
            raise self.file.error(
                position, f"a passage of over {MAX_PASSAGE_CHARACTERS:,} characters. Split it."
            )

    def translate(self, passages: Iterable[Passage]) -> None:
        """Translate `passages` and edit the file. One whose codes do not survive stays as it is."""
        edits: list[Edit] = []
        tried: list[tuple[int, list[str], bool]] = []  # by position
        remaining = iter(passages)
        while batch := list(islice(remaining, _BATCH_PASSAGES)):
            units = [self._units(passage) for passage in batch]
            lines = dict.fromkeys(unit.line for group in units for unit in group)
            if new := [line for line in lines if line not in self._known]:
                self._known.update(zip(new, self._translate(new), strict=True))
            for passage, group in zip(batch, units, strict=True):
                texts = [unit.line for unit in group if unit.line]
                try:
                    edits += passage.write([u.restore(self._known[u.line]) for u in group])
                    tried += [(passage.position, texts, True)] if texts else []
                except BrokenTranslation:
                    tried.append((passage.position, texts, False))
        line, done = 1, 0
        for position, texts, is_translated in sorted(tried):
            line, done = line + self.file.text.count("\n", done, position), position
            self.outcomes.append(Outcome(line, texts, is_translated))
        self.file.edit(edits)

    def finish(self) -> Counts:
        """Refuse a file that had no text, and warn of what was left untranslated."""
        self.outcomes.sort()
        failed = [outcome.line for outcome in self.outcomes if not outcome.is_translated]
        counts = Counts(len(self.outcomes) - len(failed), self.existing, len(failed))
        if not any(counts):
            raise PivotError(
                f"{self.file.name}: no text to translate was found. "
                "Check that the file has the format that its suffix names."
            )
        if counts.untranslated:
            logger.warning(
                "%s: %d of %d passages stay untranslated, since their markup or placeholders did "
                "not survive: line %s.",
                self.file.name,
                counts.untranslated,
                counts.untranslated + counts.translated,
                ", ".join(map(str, failed[:10])) + " and more" * (counts.untranslated > 10),
            )
        elif not counts.translated:
            logger.warning("%s: every passage has a translation already.", self.file.name)
        return counts

    def _units(self, passage: Passage) -> list[Unit]:
        self.check_length(passage.position, "".join(passage.texts).strip())
        return [Unit(text, passage.codes) for text in passage.texts]


def usual_tag(code: str) -> Tag:
    """A language as programs and browsers name it: `ar` for `arb_Arab`."""
    tag = parse_tag(code)
    language = "fil" if tag.language == "fil" else min(equivalent_codes(code), key=len)
    is_implied = tag.script == script_of(f"{language}-{tag.region}") and language != "zh"
    return tag._replace(language=language, script="" if is_implied else tag.script)


def usual_code(code: str) -> str:
    """`usual_tag`, written as a BCP 47 tag."""
    *parts, variants = usual_tag(code)
    return "-".join(filter(None, (*parts, *variants)))


def contradicts(stated: str, ours: str) -> bool:
    """Whether a file's language is another language or script. A region makes no difference."""
    one, other = parse_tag(stated), parse_tag(ours)
    if not is_registered(stated) or not is_registered(ours) or one.language in ("und", "mul"):
        return False
    if same_language(stated, ours):
        return False
    return not same_language(one.language, other.language) or script_of(stated) != script_of(ours)
