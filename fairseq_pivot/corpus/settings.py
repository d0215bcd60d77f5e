"""The `languages` and `data` sections of a config."""

import re
from pathlib import PurePath
from typing import Annotated, Any, Literal, NamedTuple, cast

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, model_validator

from fairseq_pivot.corpus.reading_settings import ReadingSettings, check_distinct, language_code
from fairseq_pivot.errors import PivotError
from fairseq_pivot.settings import Settings

HELD_OUT_TEST = "heldout"
# The fields of `DataSettings` that hold paths.
PATH_KEYS = (
    *("root", "source_pivot", "pivot_target", "source_target", "upper_bound", "word_list"),
    *("synthetic", "source_text", "pivot_text", "target_text", "valid", "test"),
)

Origin = Literal["real", "synthetic", "word_list", "plain", "upper_bound"]


class CorpusKey(NamedTuple):
    """Identifies a training corpus by its languages and the kind of text in it."""

    languages: tuple[str, ...]  # source before pivot before target; one for plain text
    origin: Origin = "real"

    @property
    def name(self) -> str:
        """`fr-en` for real pairs, else like `word_list.fr-de` or `plain.de`."""
        codes = "-".join(self.languages)
        return codes if self.origin == "real" else f"{self.origin}.{codes}"

    @classmethod
    def from_name(cls, name: str) -> CorpusKey:
        origin, _, codes = name.rpartition(".")
        return cls(tuple(codes.split("-")), cast(Origin, origin or "real"))


def _as_list(given: Any) -> Any:
    entries = given if isinstance(given, list | tuple) else [] if given is None else [given]
    return [str(entry) if isinstance(entry, PurePath) else entry for entry in entries]


def _as_codes(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


def _as_list_or_by_pivot(given: Any) -> Any:
    if isinstance(given, dict):
        return {language_code(code): _entries(entries) for code, entries in given.items()}
    return _entries(given)


def _entries(given: Any) -> list[Any]:
    """Checks the type here, since pydantic would report each member of a union."""
    entries: list[Any] = _as_list(given)
    if not all(type(entry) in (str, int, float) for entry in entries):
        raise ValueError("give a path, a list of paths, or {PIVOT: path, ...}.")
    return entries


def _as_named(given: Any) -> Any:
    if isinstance(given, dict):
        return {name: str(e) if isinstance(e, PurePath) else e for name, e in given.items()}
    entries = _as_list(given)
    named = {re.sub(r"[^\w.-]", "_", PurePath(str(entry)).name): entry for entry in entries}
    if len(named) < len(entries):
        raise ValueError("two test sets have the same file name; write {name: path, ...}.")
    return named


def _test_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]{0,99}", name):
        raise ValueError(f"'{name}' cannot name a test set; use letters, digits, '_' and '-'.")
    return name


Code = Annotated[str, BeforeValidator(language_code)]
Corpora = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
CorporaByPivot = Annotated[
    tuple[str, ...] | dict[str, tuple[str, ...]], BeforeValidator(_as_list_or_by_pivot)
]
TestSets = Annotated[
    dict[Annotated[str, AfterValidator(_test_name)], str], BeforeValidator(_as_named)
]


class Languages(Settings):
    """The codes of the source language, one or more pivots, and the target language."""

    source: Code
    pivot: Annotated[tuple[Code, ...], BeforeValidator(_as_codes)]
    target: Code

    @model_validator(mode="after")
    def _distinct(self) -> Languages:
        if not self.pivot:
            raise ValueError("name at least one pivot language.")
        check_distinct(self.source, *self.pivot, self.target)
        return self


class DataSettings(ReadingSettings):
    """The text that a run learns from, validates on and is tested on."""

    source_pivot: CorporaByPivot = ()
    pivot_target: CorporaByPivot = ()
    source_target: Corpora = ()
    join_on_pivot: bool = False  # more source-target pairs, where the pivot corpora overlap
    upper_bound: Corpora = ()
    word_list: Corpora = ()
    synthetic: Corpora = ()
    source_text: Corpora = ()
    pivot_text: CorporaByPivot = ()
    target_text: Corpora = ()
    valid: Corpora = ()
    test: TestSets = Field(default_factory=dict)
    valid_size: PositiveInt = 1000
    test_size: PositiveInt | None = None  # to hold out, also where `test` names other sets
    heldout_seed: int = Field(1, ge=0, lt=2**32)

    @model_validator(mode="after")
    def _held_out_name_is_free(self) -> DataSettings:
        if self.test_size and HELD_OUT_TEST in self.test:
            raise ValueError(f"test_size makes the set '{HELD_OUT_TEST}'. Rename yours.")
        return self

    def corpora(self, languages: Languages) -> dict[CorpusKey, tuple[str, ...]]:
        """The entries of each training corpus that is given."""
        source, target = direct = languages.source, languages.target
        if len(languages.pivot) > 1 and self.pivot_text and isinstance(self.pivot_text, tuple):
            raise PivotError(
                "data.pivot_text: with several pivots, say which language each file is in, "
                f"as in {{{languages.pivot[0]}: {self.pivot_text[0]}}}."
            )
        corpora = {}
        for pivot in languages.pivot:
            corpora[CorpusKey((source, pivot))] = self._for_pivot("source_pivot", pivot, languages)
            corpora[CorpusKey((pivot, target))] = self._for_pivot("pivot_target", pivot, languages)
        corpora[CorpusKey(direct)] = self.source_target
        corpora[CorpusKey(direct, "upper_bound")] = self.upper_bound
        corpora[CorpusKey(direct, "word_list")] = self.word_list
        corpora[CorpusKey(direct, "synthetic")] = self.synthetic
        corpora[CorpusKey((source,), "plain")] = self.source_text
        for pivot in languages.pivot:
            corpora[CorpusKey((pivot,), "plain")] = self._for_pivot("pivot_text", pivot, languages)
        corpora[CorpusKey((target,), "plain")] = self.target_text
        return {key: entries for key, entries in corpora.items() if entries}

    def _for_pivot(self, field: str, pivot: str, languages: Languages) -> tuple[str, ...]:
        given: CorporaByPivot = getattr(self, field)
        if isinstance(given, tuple):
            return given
        if unknown := [code for code in given if code not in languages.pivot]:
            raise PivotError(
                f"data.{field} names '{unknown[0]}', which is not in languages.pivot "
                f"({', '.join(languages.pivot)}). Add it there, or remove it here."
            )
        return given.get(pivot, ())
