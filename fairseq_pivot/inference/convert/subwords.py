"""SentencePiece models that do alone what our translator does round them."""

import tempfile
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

import sentencepiece

from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import shown_path
from fairseq_pivot.inference import bundle
from fairseq_pivot.inference.alphabet import LOOKALIKES
from fairseq_pivot.pretrained.tokenizer_files import proto
from fairseq_pivot.text.marks import WORD_START
from fairseq_pivot.text.normalise import normalise
from fairseq_pivot.text.subwords import SentencePiece, load_subwords

_MONGOLIAN_LETTERS = range(0x1820, 0x18AB)
_SUFFIX_SPACE = "\u202f"


def standalone_model(folder: Path, manifest: bundle.Manifest, side: str, tool: str) -> bytes:
    """The subword model in the folder `side` of a bundle, for use by `tool`.

    It splits text only into pieces that the side's dictionary holds, and normalises that text.
    """
    subwords = load_subwords(folder / side)
    if not isinstance(subwords, SentencePiece):
        raise PivotError(
            f"{shown_path(folder)} splits words with {subwords.kind}, and {tool} needs "
            "SentencePiece. Train with `subwords.kind: sentencepiece`."
        )
    if manifest.pretrained:
        return subwords.content
    language = manifest.source_lang if side == bundle.SOURCE_SUBWORDS else manifest.target_lang
    known = set(bundle.read_dictionary(folder, language))
    model, kinds = proto.ModelProto.FromString(subwords.content), proto.ModelProto.SentencePiece
    for entry in model.pieces:
        if entry.type == kinds.NORMAL and len(entry.piece) > 1 and entry.piece not in known:
            entry.type = kinds.UNUSED  # so that it is spelt with smaller pieces
    if not model.normalizer_spec.precompiled_charsmap:  # else the user's own rules stay
        alphabet = set("".join(known))
        model.normalizer_spec.precompiled_charsmap = _compiled(dict(_respellings(alphabet)))
        if (escaped := SentencePiece.escape(_SUFFIX_SPACE)) in alphabet:
            restoring = model.denormalizer_spec
            restoring.precompiled_charsmap = _compiled({escaped: _SUFFIX_SPACE})
            restoring.add_dummy_prefix = restoring.escape_whitespaces = False
    return model.SerializeToString()


def _respellings(alphabet: set[str]) -> Iterator[tuple[str, str]]:
    """Characters that a model with this alphabet has not seen, each with what it has seen."""
    for character in map(chr, range(1, 0x10000)):
        if unicodedata.category(character) in ("Cc", "Cf", "Zs", "Zl", "Zp"):
            plain = normalise(f"a{character}a")[1:-1]
            if plain != character and (character not in alphabet or plain.isspace()):
                yield character, plain
    for letter in alphabet - {WORD_START}:
        if (decomposed := unicodedata.normalize("NFD", letter)) != letter:
            yield decomposed, letter
    for sign, plain in LOOKALIKES.items():
        if sign not in alphabet and alphabet.issuperset(plain.strip()):
            yield sign, plain
    if (escaped := SentencePiece.escape(_SUFFIX_SPACE)) in alphabet:
        yield from ((_SUFFIX_SPACE + c, escaped + c) for c in map(chr, _MONGOLIAN_LETTERS))


def _compiled(rules: Mapping[str, str]) -> bytes:
    """SentencePiece's table for these replacements."""
    rows = ("\t".join(" ".join(f"{ord(c):X}" for c in text) for text in r) for r in rules.items())
    sentencepiece.set_min_log_level(2)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "rules.tsv").write_text("\n".join(sorted(rows)) + "\n")
        normaliser = sentencepiece.SentencePieceNormalizer(rule_tsv=f"{scratch}/rules.tsv")
    compiled = proto.ModelProto.FromString(normaliser.serialized_model_proto())
    return compiled.normalizer_spec.precompiled_charsmap
