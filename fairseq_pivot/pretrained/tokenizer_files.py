"""Reading and extending a public model's vocabulary in its tokenizer's own files.

A model's ids come from `vocab.json` or `tokenizer.json`, and not from its SentencePiece model,
which only splits text. Extended files stay valid for the stock tokenizers.
"""

import base64
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from sentencepiece import sentencepiece_model_pb2

from fairseq_pivot.errors import PivotError
from fairseq_pivot.pretrained.extra import require_transformers

proto: Any = sentencepiece_model_pb2  # its classes are made as it loads
Files = Mapping[str, bytes]  # content by file name

CONFIG = "config.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
VOCABULARY = "vocab.json"
TOKENIZER = "tokenizer.json"
_SPECIAL_TOKENS = "special_tokens_map.json"
_ADDED_TOKENS = "added_tokens.json"
NAMES = (
    *(TOKENIZER_CONFIG, VOCABULARY, TOKENIZER, _SPECIAL_TOKENS, _ADDED_TOKENS),
    *("source.spm", "target.spm", "spiece.model", "sentencepiece.bpe.model"),
)


def parsed(files: Files, name: str) -> dict[str, Any]:
    """The content of a JSON file; empty if there is none."""
    try:
        content = json.loads(files.get(name, b"{}"))
    except ValueError as error:
        raise PivotError(f"{name} is damaged: {error}.") from error
    if not isinstance(content, dict):
        raise PivotError(f"{name} is damaged: it holds no JSON object.")
    return content


def dumped(content: Mapping[str, Any]) -> bytes:
    return json.dumps(content, ensure_ascii=False, indent=1).encode()


def read_ids(files: Files, subword_file: str) -> dict[str, int]:
    """The model's id for each piece."""
    if VOCABULARY in files:
        ids = parsed(files, VOCABULARY)
        tags = _m2m100_tags(files) if subword_file == "sentencepiece.bpe.model" else []
        return ids | {tag: row for row, tag in enumerate(tags, len(ids))}
    if TOKENIZER in files:
        tokenizer = parsed(files, TOKENIZER)
        ids = tokenizer["model"]["vocab"]
        if isinstance(ids, list):  # a unigram model's pieces and scores
            ids = {piece: row for row, (piece, _) in enumerate(ids)}
        return ids | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    model = proto.ModelProto.FromString(files[subword_file])
    return {entry.piece: row for row, entry in enumerate(model.pieces)}


def _m2m100_tags(files: Files) -> list[str]:
    """The language tags, which the tokenizer's code numbers on from the end of the vocabulary."""
    require_transformers()
    from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES

    codes = FAIRSEQ_LANGUAGE_CODES[parsed(files, TOKENIZER_CONFIG).get("language_codes", "m2m100")]
    return [f"__{code}__" for code in codes]


def with_pieces(files: Files, pieces: Sequence[str], special: bool) -> dict[str, bytes]:
    """`files` with new `pieces` in the vocabulary. The ids of some special tokens move up.

    Where the ids are those of the SentencePiece model, `with_letters` alone extends them.
    """
    changed = {name: content for name, content in files.items() if name != _ADDED_TOKENS}
    settings = parsed(files, TOKENIZER_CONFIG)
    settings.pop("added_tokens_decoder", None)  # a second copy of the ids
    changed[TOKENIZER_CONFIG] = dumped(settings)
    if VOCABULARY in files:
        ids = parsed(files, VOCABULARY)
        known = sorted(ids, key=ids.__getitem__)
        end = len(known) - (known[-1] == "<pad>")  # converters need Marian's padding last
        known[end:end] = pieces
        changed[VOCABULARY] = dumped({piece: row for row, piece in enumerate(known)})
    elif TOKENIZER in files:
        tokenizer = parsed(files, TOKENIZER)
        vocabulary = tokenizer["model"]["vocab"]
        end = len(vocabulary)
        if isinstance(vocabulary, list):
            lowest = min(score for _, score in vocabulary)
            vocabulary += [[piece, lowest] for piece in pieces]
        else:
            vocabulary |= {piece: row for row, piece in enumerate(pieces, end)}
        added = tokenizer["added_tokens"]
        for token in added:
            token["id"] += len(pieces) * (token["id"] >= end)
        if special:
            added += [added[0] | {"id": row, "content": p} for row, p in enumerate(pieces, end)]
            added.sort(key=lambda token: token["id"])
        changed[TOKENIZER] = json.dumps(tokenizer, ensure_ascii=False).encode()
    return changed


def with_letters(subword_model: bytes, letters: Sequence[str]) -> bytes:
    """The SentencePiece model with each of `letters` as a piece. Other text splits as before."""
    model = proto.ModelProto.FromString(subword_model)
    known = {entry.piece for entry in model.pieces}
    lowest = min(entry.score for entry in model.pieces)
    for letter in letters:
        if letter not in known:
            model.pieces.add(piece=letter, score=lowest)
    return model.SerializeToString()


def subword_model_from(tokenizer_json: bytes) -> bytes:
    """The SentencePiece model that a `tokenizer.json` was made from.

    transformers 5 saves only that file for T5 and NLLB.
    """
    tokenizer = json.loads(tokenizer_json)
    vocabulary, kinds = tokenizer["model"]["vocab"], proto.ModelProto.SentencePiece
    model = proto.ModelProto()
    if isinstance(vocabulary, dict):  # BPE, whose earlier merges have the lower ids
        model.trainer_spec.model_type = proto.TrainerSpec.BPE
        vocabulary = [(piece, -row) for piece, row in vocabulary.items()]
    model.trainer_spec.byte_fallback = any(piece == "<0xFF>" for piece, _ in vocabulary)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    for piece, score in vocabulary:
        kind = kinds.CONTROL if piece in special else kinds.NORMAL
        if model.trainer_spec.byte_fallback and re.fullmatch("<0x[0-9A-F]{2}>", piece):
            kind = kinds.BYTE
        model.pieces.add(piece=piece, score=score, type=kinds.UNKNOWN if piece == "<unk>" else kind)
    normaliser = tokenizer["normalizer"] or {}
    for step in normaliser.get("normalizers", [normaliser]):
        if table := step.get("precompiled_charsmap"):
            model.normalizer_spec.precompiled_charsmap = base64.b64decode(table)
    return model.SerializeToString()
