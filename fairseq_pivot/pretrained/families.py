"""The families of public translation models, and how each is told which languages to translate."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from fairseq_pivot.pretrained import card
from fairseq_pivot.pretrained.tokenizer_files import CONFIG, TOKENIZER_CONFIG, Files, parsed

Role = Literal["source", "target"]
ROLES: tuple[Role, Role] = ("source", "target")


@dataclass(frozen=True)
class Prompt:
    """The pieces that stand before a sentence and before its translation."""

    source: tuple[str, ...] = ()
    target: tuple[str, ...] = ()


Encode = Callable[[str], list[str]]


@dataclass(frozen=True)
class Family:
    """What sets one family apart. Everything else about public models is common code."""

    name: str
    subword_files: tuple[str, str]  # the SentencePiece models of the source and the target
    # From the model's files, its names for the two languages (tags, if it has any for that side),
    # and a function that splits text into pieces.
    prompt: Callable[[Files, str, str, Encode], Prompt]
    tag: str | None = None  # a language's piece, with {} for its code
    code: str = r"[a-z]{2,3}(?:[-_]\w+)*"  # what the codes in its tags look like
    tagged: tuple[Role, ...] = ()  # the sides whose language a tag states
    # A side's languages, where tags do not give them.
    listed: Callable[[Files, Role], list[str]] | None = None
    misnamed: Mapping[str, str] = field(default_factory=dict)  # the standard for its own codes

    def code_in(self, piece: str) -> str | None:
        """The language code in `piece`, if that is one of this family's tags."""
        found = self.tag and re.fullmatch(self.tag.format(f"({self.code})"), piece)
        return found[1] if found else None


def _marian_languages(files: Files, role: Role) -> list[str]:
    """The tokenizer names a language or a group, whose members only the model card lists."""
    settings = parsed(files, TOKENIZER_CONFIG)
    stated = {side: (settings.get(f"{side}_lang") or "").split("+") for side in ROLES}
    members = card.languages_of_side(files, role)
    if not members and len(stated[role][0]) != 2:
        other = stated["target" if role == "source" else "source"]
        members = [code for code in card.languages(files) if code not in other]
    return [code for code in dict.fromkeys([*stated[role], *members]) if code]


def _t5_tasks(files: Files) -> dict[tuple[str, ...], str]:
    """The instruction for each language pair that the config lists."""
    tasks: dict[str, Any] = parsed(files, CONFIG).get("task_specific_params") or {}
    return {
        pair.groups(): task["prefix"]
        for name, task in tasks.items()
        if (pair := re.fullmatch("translation_(.+)_to_(.+)", name)) and "prefix" in task
    }


def _t5_languages(files: Files, role: Role) -> list[str]:
    return list(dict.fromkeys(pair[ROLES.index(role)] for pair in _t5_tasks(files)))


def _t5_prompt(files: Files, source: str, target: str, encode: Encode) -> Prompt:
    return Prompt(tuple(encode(_t5_tasks(files)[source, target].strip())))


def _tag_on_each_side(files: Files, source: str, target: str, encode: Encode) -> Prompt:
    return Prompt((source,), (target,))


MARIAN = Family(
    "Marian",
    ("source.spm", "target.spm"),
    lambda files, source, target, encode: Prompt((target,) if target.startswith(">>") else ()),
    tag=">>{}<<",
    tagged=("target",),
    listed=_marian_languages,
)
M2M100 = Family(
    "M2M100",
    ("sentencepiece.bpe.model",) * 2,
    _tag_on_each_side,
    tag="__{}__",
    tagged=ROLES,
    misnamed={"ns": "nso"},
)
NLLB = Family(
    "NLLB",
    ("sentencepiece.bpe.model",) * 2,
    _tag_on_each_side,
    tag="{}",
    code="[a-z]{3}_[A-Z][a-z]{3}",
    tagged=ROLES,
)
T5 = Family("T5", ("spiece.model",) * 2, _t5_prompt, listed=_t5_languages)
MADLAD = Family(
    "MADLAD",
    ("spiece.model",) * 2,
    lambda files, source, target, encode: Prompt(("▁", target)),
    tag="<2{}>",
    tagged=("target",),
)

MODEL_TYPES = ("marian", "m2m_100", "t5")
NAMES = "Marian (OPUS-MT), M2M100, NLLB, T5 and MADLAD"


def family_of(files: Files) -> Family:
    """The family of a model whose type is one of `MODEL_TYPES`. Its tokenizer decides."""
    if parsed(files, CONFIG)["model_type"] == "t5":
        return T5 if _t5_tasks(files) else MADLAD
    if parsed(files, CONFIG)["model_type"] == "marian" or MARIAN.subword_files[0] in files:
        return MARIAN
    return M2M100 if "vocab.json" in files else NLLB
