"""A bundle is a finished model in one folder. This is its layout and its manifest."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypedDict

from fairseq_pivot.errors import PivotError, check_format
from fairseq_pivot.files import read_json, shown_path, write_json
from fairseq_pivot.inference.model_card import write_card
from fairseq_pivot.text import dictionary
from fairseq_pivot.text.marks import SPECIALS, is_filler
from fairseq_pivot.text.stand_ins import STAND_IN

FORMAT_VERSION = 1
PRETRAINED_FORMAT_VERSION = 2  # of a public model, and the newest that is read

MANIFEST = "bundle.json"
CHECKPOINT = "model.pt"
TRANSFORMERS = "transformers"  # a public model, in place of the checkpoint
ENGINE = "ctranslate2"
SHORTLIST = f"{ENGINE}/vmap.txt"
SOURCE_SUBWORDS = "source_subwords"
TARGET_SUBWORDS = "target_subwords"
WORDS = "source_words.txt"  # those that the model has learnt


class Pretrained(TypedDict):
    """What a manifest says of a public model."""

    name: str
    revision: str  # the hub's commit, or the digest of a folder
    licence: str | None
    related: dict[str, str]  # for a language that the model lacked, the one that it started from
    unlearnt: list[str]  # those of the bundle's two that it has not been trained on since
    added_letters: dict[str, int]  # how often each occurred
    source_prefix: list[str]  # the pieces before each sentence
    target_prefix: list[str]  # the pieces that each translation is made to start with
    text_pieces: int  # the size of each dictionary; the model's other pieces are never written


def describe_pretrained(public: Pretrained) -> Iterator[str]:
    """Lines that tell a user where a public model is from, and what was added to it."""
    licence = public["licence"] or "not stated"
    if re.search(r"\bnc\b", licence):
        licence += " (non-commercial)"
    yield f"From {public['name']}, revision {public['revision']}. Licence: {licence}."
    for language, relative in public["related"].items():
        untrained = ", and needs fine-tuning" if language in public["unlearnt"] else ""
        yield f"The language {language} starts from {relative}{untrained}."
    if letters := sorted(public["added_letters"].items(), key=lambda entry: -entry[1]):
        commonest = ", ".join(f"{letter} ({count:,})" for letter, count in letters[:20])
        yield f"Characters added: {len(letters):,}. The commonest in the text: {commonest}."


@dataclass(frozen=True)
class Manifest:
    """The content of `bundle.json`. A new field needs a default, which older bundles take."""

    source_lang: str
    target_lang: str
    max_source_pieces: int  # a longer sentence is translated in parts
    max_target_pieces: int  # the decoder has no position beyond this
    length_ratio: float  # target pieces for each source piece
    engine: str  # ctranslate2, or fairseq for an LSTM
    provenance: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Any] = field(default_factory=dict)
    pretrained: Pretrained | None = None
    length_penalty: float = 1  # a translator's default

    @classmethod
    def read(cls, bundle: Path) -> Manifest:
        path = bundle / MANIFEST
        if bundle.is_file():
            raise PivotError(
                f"{shown_path(bundle)} is a file, and a bundle is a folder. "
                "`fairseq-pivot export` makes one from a checkpoint."
            )
        if not path.is_file():
            raise PivotError(f"There is no bundle at {shown_path(bundle)}: {MANIFEST} is missing.")
        try:
            stored = read_json(path)
            check_format(stored["format"], PRETRAINED_FORMAT_VERSION, bundle)
            return cls(
                **{entry.name: stored[entry.name] for entry in fields(cls) if entry.name in stored}
            )
        except (ValueError, KeyError, TypeError) as error:
            raise PivotError(f"{path} is damaged ({error!r}). Export the model again.") from error

    def write(self, bundle: Path) -> None:
        """Write the manifest, and the model card that follows from it."""
        version = PRETRAINED_FORMAT_VERSION if self.pretrained else FORMAT_VERSION
        stated = {key: value for key, value in asdict(self).items() if value is not None}
        write_json(bundle / MANIFEST, {"format": version, **stated})
        write_card(bundle, self)


def check_unused(out: Path) -> None:
    """Refuse a place for a new bundle that holds anything."""
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise PivotError(
            f"{shown_path(out)} already exists. Choose another folder, or remove it first."
        )


@contextmanager
def drafted(out: Path) -> Iterator[Path]:
    """An empty folder that becomes the bundle `out` if the block ends without an error."""
    check_unused(out)
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as scratch:
        draft = Path(scratch, "bundle")
        draft.mkdir()
        yield draft
        draft.rename(out)


def add_scores(bundle: Path, scores: Mapping[str, Any], **provenance: Any) -> None:
    """Store `scores` in the bundle, in place of any that it holds, and further `provenance`."""
    manifest = Manifest.read(bundle)
    replace(manifest, scores=dict(scores), provenance=manifest.provenance | provenance).write(
        bundle
    )


def dictionary_path(bundle: Path, language: str) -> Path:
    """fairseq's own name for it, so that the bundle can stand in for a data folder."""
    return bundle / f"dict.{language}.txt"


def write_dictionary(bundle: Path, language: str, pieces: Sequence[str]) -> None:
    """`pieces` are in id order, without fairseq's four special symbols."""
    dictionary_path(bundle, language).write_bytes("".join(f"{p} 1\n" for p in pieces).encode())


def read_dictionary(bundle: Path, language: str) -> list[str]:
    """One side's pieces in id order, without fairseq's four special symbols."""
    path = dictionary_path(bundle, language)
    try:
        return list(dictionary.read_dictionary(path))
    except (ValueError, FileNotFoundError) as error:
        raise _damaged(path) from error


def converted_symbols(bundle: Path, side: str) -> list[str]:
    """The `source` or `target` vocabulary of the model in CTranslate2's format."""
    shared = bundle / ENGINE / "shared_vocabulary.json"
    return read_json(shared if shared.exists() else shared.with_name(f"{side}_vocabulary.json"))


def unwritten_pieces(bundle: Path, manifest: Manifest) -> list[str]:
    """The target pieces that a translation of raw text must not hold, apart from special ones."""
    pieces = read_dictionary(bundle, manifest.target_lang)
    return [piece for piece in pieces if is_filler(piece) or STAND_IN.match(piece)]


def check_dictionaries(
    bundle: Path, manifest: Manifest, source: Sequence[str], target: Sequence[str]
) -> None:
    """Refuse a bundle whose dictionaries differ from the symbols that its model has."""
    for language, symbols in ((manifest.source_lang, source), (manifest.target_lang, target)):
        pieces = read_dictionary(bundle, language)
        if manifest.pretrained:
            fits = len(set(symbols).intersection(pieces)) == manifest.pretrained["text_pieces"]
        else:
            fits = pieces == symbols[len(SPECIALS) :]
        if not fits:
            raise _damaged(dictionary_path(bundle, language))


def _damaged(path: Path) -> PivotError:
    return PivotError(
        f"{shown_path(path)} is missing, cut short or not this model's dictionary. "
        "Copy the bundle again, or export the model again."
    )
