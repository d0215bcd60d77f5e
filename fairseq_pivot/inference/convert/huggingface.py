"""From a bundle to a folder that Hugging Face's transformers opens with its own classes.

`M2M100ForConditionalGeneration` computes what fairseq's pre-norm transformer does. Its own
tokenizer would add a language tag, so the folder names Marian's, which adds only </s>.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import read_json, shown_path, write_json
from fairseq_pivot.inference import bundle, model_card
from fairseq_pivot.inference.convert.subwords import standalone_model
from fairseq_pivot.pretrained import families, hub
from fairseq_pivot.pretrained.tokenizer_files import CONFIG, TOKENIZER_CONFIG, VOCABULARY
from fairseq_pivot.transfer.checkpoint import SIDES, Checkpoint

_TOOL = "transformers"
_ORIGINAL_CARD = "ORIGINAL_README.md"
_BOS, _PAD, _EOS, _UNK = range(4)  # in fairseq and in M2M100
_ACTIVATIONS = {"relu": "relu", "gelu": "gelu", "gelu_accurate": "gelu_new", "tanh": "tanh"}
_REQUIRED = ("encoder_normalize_before", "decoder_normalize_before")
_UNSUPPORTED = (
    *("encoder_learned_pos", "decoder_learned_pos", "no_token_positional_embeddings"),
    *("layernorm_embedding", "no_decoder_final_norm", "cross_self_attention"),
)

_USE = """\
## Use

```python
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("FOLDER")
model = AutoModelForSeq2SeqLM.from_pretrained("FOLDER")
pieces = [{prompt}*tokenizer.tokenize("One sentence."), tokenizer.eos_token]
ids = torch.tensor([tokenizer.convert_tokens_to_ids(pieces)])
[output] = model.generate(ids, num_beams=5, length_penalty={length_penalty})
print(tokenizer.decode(output, skip_special_tokens=True))
```"""
_LOSSES = "- transformers does not split a text into sentences. Give it one at a time."


def write_folder(folder: Path, out: Path) -> None:
    """Write the bundle `folder` as the folder `out`, whole or not at all."""
    manifest = bundle.Manifest.read(folder)
    if manifest.engine != bundle.ENGINE:
        raise PivotError(f"{shown_path(folder)} holds an LSTM, which {_TOOL} has no class for.")
    with bundle.drafted(out) as draft:
        (_copy_public if manifest.pretrained else _write_own)(folder, manifest, draft)
        prompt = manifest.pretrained["source_prefix"] if manifest.pretrained else []
        use = _USE.format(
            prompt="".join(f"{json.dumps(p, ensure_ascii=False)}, " for p in prompt),
            length_penalty=float(manifest.length_penalty),
        )
        card = model_card.converted_card(folder, manifest, use, _LOSSES)
        (draft / model_card.CARD).write_bytes(card)


def _copy_public(folder: Path, manifest: bundle.Manifest, draft: Path) -> None:
    """The bundle holds a public model in that format. Its tokenizer learns the source language."""
    shutil.copytree(folder / bundle.TRANSFORMERS, draft, dirs_exist_ok=True)
    if (draft / model_card.CARD).exists():
        (draft / model_card.CARD).rename(draft / _ORIGINAL_CARD)
    model = hub.Located(folder.name, folder, "").description
    tag = model.own_name("source", manifest.source_lang)
    # These tokenizers take the source for English unless told. M2M100's refuses an added language.
    if model.is_tagged("source") and tag and tag not in model.notes.tags.values():
        settings = read_json(draft / TOKENIZER_CONFIG) | {"src_lang": model.family.code_in(tag)}
        write_json(draft / TOKENIZER_CONFIG, settings)


def _write_own(folder: Path, manifest: bundle.Manifest, draft: Path) -> None:
    checkpoint = Checkpoint.read(folder / bundle.CHECKPOINT)
    options = checkpoint.options("model")
    _check_shape(options, folder)
    if not checkpoint.record:
        raise PivotError(f"{checkpoint.path} holds no dictionaries. Export the model again.")
    reads, writes = (checkpoint.record["symbols"][side] for side in SIDES)
    bundle.check_dictionaries(folder, manifest, reads, writes)
    sides = bundle.SOURCE_SUBWORDS, bundle.TARGET_SUBWORDS
    for side, name in zip(sides, families.MARIAN.subword_files, strict=True):
        (draft / name).write_bytes(standalone_model(folder, manifest, side, _TOOL))

    # One vocabulary serves both sides: CTranslate2 would misread a model with two.
    pieces = list(dict.fromkeys([*writes, *reads]))
    ids = {piece: row for row, piece in enumerate(pieces)}
    tensors = _tensors(checkpoint.state["model"], reads, writes, pieces)
    save_file(tensors, draft / "model.safetensors", {"format": "pt"})

    positions = max(options["max_source_positions"], options["max_target_positions"])
    special = {"bos_token_id": _BOS, "pad_token_id": _PAD, "eos_token_id": _EOS}
    special["decoder_start_token_id"] = _EOS
    config = {
        "architectures": ["M2M100ForConditionalGeneration"],
        "model_type": "m2m_100",
        "tokenizer_class": "MarianTokenizer",
        "vocab_size": len(pieces),
        "d_model": options["encoder_embed_dim"],
        "activation_function": _ACTIVATIONS[options["activation_fn"]],
        "scale_embedding": not options.get("no_scale_embedding"),
        "max_position_embeddings": positions,
        "tie_word_embeddings": False,
        **{key: options[key] for key in ("dropout", "attention_dropout", "activation_dropout")},
        **special,
    }
    for side in SIDES:
        config |= {
            f"{side}_{key}": options[f"{side}_{key}"] for key in ("layers", "attention_heads")
        }
        config |= {f"{side}_ffn_dim": options[f"{side}_ffn_embed_dim"], f"{side}_layerdrop": 0.0}
    unwritten = {ids[piece] for piece in bundle.unwritten_pieces(folder, manifest) if piece in ids}
    search = {
        **special,
        "max_length": min(manifest.max_target_pieces + 1, 512),
        "begin_suppress_tokens": [_EOS],
        "suppress_tokens": sorted({_BOS, _PAD, _UNK, *unwritten, *range(len(writes), len(ids))}),
    }
    tokenizer = {
        "tokenizer_class": "MarianTokenizer",
        "source_lang": manifest.source_lang,
        "target_lang": manifest.target_lang,
        "bos_token": pieces[_BOS],
        "model_max_length": options["max_source_positions"],
        "clean_up_tokenization_spaces": False,
    }
    write_json(draft / CONFIG, config)
    write_json(draft / "generation_config.json", search)
    write_json(draft / TOKENIZER_CONFIG, tokenizer)
    write_json(draft / VOCABULARY, ids)
    (draft / "model.safetensors").chmod((draft / CONFIG).stat().st_mode)


def _check_shape(options: dict[str, Any], folder: Path) -> None:
    """Refuse a transformer that M2M100's class would compute differently."""
    flags = [f"without --{name}" for name in _REQUIRED if not options.get(name)]
    flags += [f"with --{name}" for name in _UNSUPPORTED if options.get(name)]
    if options["activation_fn"] not in _ACTIVATIONS:
        flags.append(f"with --activation-fn {options['activation_fn']}")
    widths = "encoder_embed_dim", "decoder_embed_dim", "decoder_input_dim", "decoder_output_dim"
    if len({options[name] for name in widths}) > 1:
        flags.append("with several widths")
    if flags:
        raise PivotError(
            f"{shown_path(folder)} was trained {' and '.join(flags).replace('_', '-')}, and "
            f"{_TOOL} has no class for that. The pivot_transfer architectures convert."
        )


def _tensors(
    weights: dict[str, torch.Tensor], reads: list[str], writes: list[str], pieces: list[str]
) -> dict[str, torch.Tensor]:
    """The weights under transformers' names, with a row for each of `pieces` in each table."""

    def table(name: str, symbols: list[str], otherwise: int) -> torch.Tensor:
        rows = {piece: row for row, piece in enumerate(symbols)}
        return weights[name][[rows.get(piece, otherwise) for piece in pieces]]

    tensors = {
        f"model.{name}": tensor.contiguous()
        for name, tensor in weights.items()
        if name.split(".")[1] in ("layers", "layer_norm")
    }
    return tensors | {
        "model.shared.weight": table("encoder.embed_tokens.weight", reads, _UNK),
        "model.encoder.embed_tokens.weight": table("encoder.embed_tokens.weight", reads, _UNK),
        "model.decoder.embed_tokens.weight": table("decoder.embed_tokens.weight", writes, _UNK),
        # A piece that only the source has is as unlikely as <s>, which no translation holds.
        "lm_head.weight": table("decoder.output_projection.weight", writes, _BOS),
    }
