"""The `languages` and `data` sections of a config."""

import re
from pathlib import PurePath
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, model_validator

from fairseq_pivot.corpus.reading_settings import ReadingSettings, check_distinct, language_code
from fairseq_pivot.settings import Settings

HELD_OUT_TEST = "heldout"


def _as_list(given: Any) -> Any:
    entries = given if isinstance(given, list | tuple) else [] if given is None else [given]
    return [str(entry) if isinstance(entry, PurePath) else entry for entry in entries]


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
TestSets = Annotated[
    dict[Annotated[str, AfterValidator(_test_name)], str], BeforeValidator(_as_named)
]


class Languages(Settings):
    source: Code
    pivot: Code
    target: Code

    @model_validator(mode="after")
    def _distinct(self) -> "Languages":
        check_distinct(self.source, self.pivot, self.target)
        return self


class DataSettings(ReadingSettings):
    source_pivot: Corpora = Field(min_length=1)
    pivot_target: Corpora = Field(min_length=1)
    source_target: Corpora = ()
    join_on_pivot: bool = False  # more source-target pairs, where the pivot corpora overlap
    upper_bound: Corpora = ()
    target_text: Corpora = ()
    valid: Corpora = ()
    test: TestSets = Field(default_factory=dict)
    valid_size: PositiveInt = 1000
    test_size: PositiveInt | None = None  # to hold out, also where `test` names other sets
    heldout_seed: int = Field(1, ge=0, lt=2**32)

    @model_validator(mode="after")
    def _held_out_name_is_free(self) -> "DataSettings":
        if self.test_size and HELD_OUT_TEST in self.test:
            raise ValueError(f"test_size makes the set '{HELD_OUT_TEST}'. Rename yours.")
        return self
