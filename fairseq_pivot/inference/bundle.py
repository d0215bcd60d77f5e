"""A bundle is a finished model in one folder. This is its layout and its manifest."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from fairseq_pivot.errors import PivotError, check_format
from fairseq_pivot.files import read_json, shown_path, write_json
from fairseq_pivot.text import dictionary
from fairseq_pivot.text.marks import SPECIALS

FORMAT_VERSION = 1

MANIFEST = "bundle.json"
CHECKPOINT = "model.pt"
ENGINE = "ctranslate2"
SHORTLIST = f"{ENGINE}/vmap.txt"
SOURCE_SUBWORDS = "source_subwords"
TARGET_SUBWORDS = "target_subwords"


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

    @classmethod
    def read(cls, bundle: Path) -> "Manifest":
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
            check_format(stored["format"], FORMAT_VERSION, bundle)
            return cls(
                **{entry.name: stored[entry.name] for entry in fields(cls) if entry.name in stored}
            )
        except (ValueError, KeyError, TypeError) as error:
            raise PivotError(f"{path} is damaged ({error!r}). Export the model again.") from error

    def write(self, bundle: Path) -> None:
        write_json(bundle / MANIFEST, {"format": FORMAT_VERSION, **asdict(self)})


def add_scores(bundle: Path, scores: Mapping[str, Any]) -> None:
    """Store `scores` in the bundle, in place of any that it holds."""
    replace(Manifest.read(bundle), scores=dict(scores)).write(bundle)


def dictionary_path(bundle: Path, language: str) -> Path:
    """fairseq's own name for it, so that the bundle can stand in for a data folder."""
    return bundle / f"dict.{language}.txt"


def read_dictionary(bundle: Path, language: str) -> list[str]:
    """One side's pieces in id order, without fairseq's four special symbols."""
    path = dictionary_path(bundle, language)
    try:
        return list(dictionary.read_dictionary(path))
    except (ValueError, FileNotFoundError) as error:
        raise _damaged(path) from error


def check_dictionaries(
    bundle: Path, manifest: Manifest, source: Sequence[str], target: Sequence[str]
) -> None:
    """Refuse a bundle whose dictionaries differ from the symbols that its model has."""
    for language, symbols in ((manifest.source_lang, source), (manifest.target_lang, target)):
        if read_dictionary(bundle, language) != symbols[len(SPECIALS) :]:
            raise _damaged(dictionary_path(bundle, language))


def _damaged(path: Path) -> PivotError:
    return PivotError(
        f"{shown_path(path)} is missing, cut short or not this model's dictionary. "
        "Copy the bundle again, or export the model again."
    )
