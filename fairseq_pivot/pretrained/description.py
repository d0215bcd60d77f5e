"""All of a public model but its weights: its config, vocabulary, languages and origin."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from sentencepiece import SentencePieceProcessor

from fairseq_pivot.errors import PivotError
from fairseq_pivot.pretrained import card, families, tokenizer_files
from fairseq_pivot.pretrained.families import ROLES, Family, Prompt, Role
from fairseq_pivot.pretrained.tokenizer_files import CONFIG, TOKENIZER, Files, dumped, parsed
from fairseq_pivot.text.languages import closest_tags, script_of

NOTES = "fairseq_pivot.json"
FILE_NAMES = (CONFIG, NOTES, card.CARD, "LICENSE", *tokenizer_files.NAMES)
UNKNOWN = "<unk>"
_SPECIAL = re.compile(r"</?s>|<(pad|unk|mask|extra_id_\d+)>|madeupword\d+")
_LISTED_LANGUAGES = 12  # in an error


@dataclass(frozen=True)
class Notes:
    """Where a model comes from and what was added to it. It is stored beside the model."""

    name: str
    revision: str  # the hub's commit, or the digest of a folder
    licence: str | None
    related: dict[str, str] = field(default_factory=dict)  # the language that a new one starts from
    learnt: dict[str, list[str]] = field(default_factory=dict)  # in fine-tuning, by side
    tags: dict[str, str] = field(default_factory=dict)  # the tag of each added language
    letters: dict[str, int] = field(default_factory=dict)  # how often each added one occurred
    letter_share: float = 0.0  # of the text that they were counted in


def check_config(config: Mapping[str, Any], name: str) -> None:
    """Refuse a model of another kind, which its `config.json` is enough to tell."""
    if config.get("model_type") not in families.MODEL_TYPES:
        raise PivotError(
            f"{name} is a model of type {config.get('model_type')!r}. The families that work are "
            f"{families.NAMES}."
        )
    if "quantization_config" in config:
        raise PivotError(f"{name} is quantised. Name the model that it was made from.")
    if config.get("share_encoder_decoder_embeddings") is False:
        raise PivotError(f"{name} has a vocabulary for each side, which is not supported.")


@dataclass(frozen=True)
class Description:
    """The small files of a model's folder. A checkpoint holds them too, so it needs no parent."""

    files: Files

    @classmethod
    def read(cls, folder: Path, name: str, revision: str) -> Description:
        """Read and check the files in `folder`. A model that has notes keeps its first name."""
        files = {n: (folder / n).read_bytes() for n in FILE_NAMES if (folder / n).is_file()}
        try:
            check_config(parsed(files, CONFIG), name)
            family = families.family_of(files)
            needed = {families.MARIAN.name: "vocab.json", families.NLLB.name: TOKENIZER}
            if TOKENIZER in files and family.subword_files[0] not in files:
                files[family.subword_files[0]] = tokenizer_files.subword_model_from(
                    files[TOKENIZER]
                )
            for file in (*family.subword_files, needed.get(family.name, CONFIG)):
                if file not in files:
                    raise PivotError(f"{name} has no {file}. Save its tokenizer beside the model.")
        except (KeyError, TypeError, ValueError) as error:
            raise PivotError(f"The tokenizer's files of {name} are damaged: {error!r}.") from error
        files.setdefault(NOTES, dumped(asdict(Notes(name, revision, card.licence(files)))))
        return cls(files)

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name in FILE_NAMES:  # never a name that a checkpoint made up
            if name in self.files:
                (folder / name).write_bytes(self.files[name])

    @cached_property
    def config(self) -> dict[str, Any]:
        return parsed(self.files, CONFIG)

    @cached_property
    def notes(self) -> Notes:
        return Notes(**parsed(self.files, NOTES))

    def with_notes(self, **changes: Any) -> Description:
        return Description({**self.files, NOTES: dumped(asdict(replace(self.notes, **changes)))})

    @cached_property
    def family(self) -> Family:
        return families.family_of(self.files)

    @cached_property
    def ids(self) -> dict[str, int]:
        """The id of each piece that the tokenizer has."""
        return tokenizer_files.read_ids(self.files, self.family.subword_files[0])

    @cached_property
    def pieces(self) -> list[str]:
        """The piece of each row of the embeddings. Spare rows are named like fairseq's."""
        by_row = {row: piece for piece, row in self.ids.items()}
        rows = range(self.config["vocab_size"])
        return [by_row.get(row) or f"madeupword{row:06}" for row in rows]

    @cached_property
    def text_pieces(self) -> list[str]:
        """The pieces that text is made of, in id order: no special token, tag or white space."""
        tags = set(self._tags.values())
        return [
            piece
            for piece in self.pieces
            if not (piece in tags or _SPECIAL.fullmatch(piece)) and piece.split() == [piece]
        ]

    def special(self, role: str) -> int:
        """The id of `eos`, `pad` or `decoder_start`."""
        stated = self.config.get(f"{role}_token_id")
        if stated is not None:
            return stated
        # transformers leaves out of a config what equals its class's default.
        starts_from_end = role == "decoder_start" and self.config["model_type"] == "m2m_100"
        return self.ids["</s>" if role == "eos" or starts_from_end else "<pad>"]

    @property
    def max_positions(self) -> int:
        """T5's positions are relative, and have no end."""
        return self.config.get("max_position_embeddings", 1024)

    def subword_model(self, role: Role) -> bytes:
        return self.files[self.family.subword_files[ROLES.index(role)]]

    @cached_property
    def _tags(self) -> dict[str, str]:
        """Each language's tag, by its code."""
        family, rows = self.family, self.config["vocab_size"]
        codes = {family.code_in(piece): piece for piece, row in self.ids.items() if row < rows}
        own = {family.misnamed.get(code, code): tag for code, tag in codes.items() if code}
        return own | self.notes.tags

    def is_tagged(self, role: Role) -> bool:
        """Whether a tag states this side's language. A Marian model of one pair has none."""
        return role in self.family.tagged and bool(self._tags)

    def _languages(self, role: Role) -> dict[str, str]:
        """For each language of a side, the model's name for it: its tag, or else its code."""
        if self.is_tagged(role) or not self.family.listed:
            return self._tags
        return {code: code for code in self.family.listed(self.files, role)}

    def own_name(self, role: Role, language: str) -> str | None:
        """The model's name for `language` on one side, or None if it lacks the language."""
        known = self._languages(role)
        if language in known or (not known and self.family is families.MARIAN):
            return known.get(language, language)  # a model that names no language is taken on trust
        codes = list(known)
        fits = [codes[place] for place in closest_tags(codes, language)]
        if len(fits) > 1:  # zh is zho_Hans rather than zho_Hant
            fits = [code for code in fits if script_of(code) == script_of(language)] or fits
        if len(fits) > 1 and self.is_tagged(role):
            raise PivotError(
                f"For {self.notes.name}, {language} could be {' or '.join(fits)}. "
                "Use one of those codes."
            )
        return known[fits[0]] if fits else None

    def name_or_related(self, role: Role, language: str, related: Mapping[str, str]) -> str:
        """The model's name for `language`, or for the related language that stands in for it."""
        relative = {**self.notes.related, **related}.get(language)
        found = self.own_name(role, language) or (relative and self.own_name(role, relative))
        if found:
            return found
        known = sorted(self._languages(role))
        if not known:
            raise PivotError(f"{self.notes.name} names no languages: it is no translation model.")
        more = len(known) - _LISTED_LANGUAGES
        listed = ", ".join(known[:_LISTED_LANGUAGES]) + (f" and {more} more" if more > 0 else "")
        asked = f"{language}, nor its related language {relative}" if relative else language
        raise PivotError(
            f"{self.notes.name} does not translate {'from' if role == 'source' else 'into'} "
            f"{asked}; it knows {listed}. Check the code. To fine-tune it for {language}, name "
            "one of those as the related language."
        )

    def unlearnt(self, source: str, target: str) -> list[str]:
        """Those of the two languages that the model lacked, and has not been trained on since."""
        return [
            language
            for role, language in zip(ROLES, (source, target), strict=True)
            if (language in self.notes.tags or not self.own_name(role, language))
            and language not in self.notes.learnt.get(role, [])
        ]

    def prompt(self, source: str, target: str, related: Mapping[str, str] = {}) -> Prompt:
        """The pieces that ask for this language pair. A pair that the model lacks is an error."""
        names = (
            self.name_or_related("source", source, related),
            self.name_or_related("target", target, related),
        )
        subwords = SentencePieceProcessor(model_proto=self.subword_model("source"))
        try:
            return self.family.prompt(self.files, *names, partial(subwords.encode, out_type=str))
        except KeyError as error:
            raise PivotError(f"{self.notes.name} does not translate {source}-{target}.") from error
