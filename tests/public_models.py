"""Tiny random models of each public family, in their real classes and file layouts."""

import io
import json
import warnings
from pathlib import Path

import sentencepiece
import torch
import transformers
from safetensors.torch import save_file
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

from fairseq_pivot.files import read_json
from fairseq_pivot.text.normalise import normalise

KINDS = ("marian", "marian_many", "m2m100", "nllb", "t5", "flan", "madlad")
T5_PROMPT = "translate English to German: "
# What a user of transformers writes before the text, and forces the translation to start with.
PROMPTS = {
    "marian": ("", None),
    "marian_many": (">>deu<< ", None),
    "m2m100": ("", "__de__"),
    "nllb": ("", "deu_Latn"),
    "t5": (T5_PROMPT, None),
    "flan": (T5_PROMPT, None),
    "madlad": ("<2de> ", None),
}
_BART = {
    **dict.fromkeys(("encoder_layers", "decoder_layers"), 2),
    **dict.fromkeys(("encoder_attention_heads", "decoder_attention_heads"), 2),
    **dict.fromkeys(("encoder_ffn_dim", "decoder_ffn_dim"), 48),
    **{"d_model": 32, "max_position_embeddings": 128, "scale_embedding": True},
}
_T5 = {"d_model": 32, "d_kv": 12, "d_ff": 48, "num_layers": 2, "num_heads": 2}


def build(kind, folder, text):
    """Save a model that claims English to German, with subwords learnt from the folder `text`."""
    folder.mkdir(parents=True)
    torch.manual_seed(0)
    lines = {
        language: (text / f"valid.{language}").read_text("utf-8").splitlines()
        for language in ("en", "de", "fr")
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        {"marian": _marian, "m2m100": _m2m100, "nllb": _nllb}.get(kind.split("_")[0], _t5)(
            kind, folder, lines
        )
    licence = "cc-by-nc-4.0" if kind == "nllb" else "apache-2.0"
    sides = "* source language(s): eng\n* target language(s): deu fra\n" * (kind == "marian_many")
    (folder / "README.md").write_text(f"---\nlicense: {licence}\n---\n{sides}")


def _learn(file, lines, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        **{"vocab_size": 200, "hard_vocab_limit": False, "character_coverage": 1, **options},
        minloglevel=2,
        num_threads=1,
    )
    file.write_bytes(model.getvalue())
    subwords = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return subwords.id_to_piece(list(range(len(subwords))))


def _write_vocabulary(folder, pieces):
    ids = {piece: row for row, piece in enumerate(dict.fromkeys(pieces))}
    (folder / "vocab.json").write_text(json.dumps(ids))
    return ids


@torch.no_grad()
def _stir(model, table_scale=1.0):
    """Weights so large that the output depends on the input, and is not one piece repeated."""
    for name, parameter in model.named_parameters():
        if "embed_positions" in name:
            continue
        if parameter.dim() == 1:
            parameter.add_(0.1 * torch.randn_like(parameter))
        else:
            is_table = len(parameter) == model.config.vocab_size
            parameter.normal_(0, table_scale if is_table else 0.3)
    return model


def _marian(kind, folder, lines):
    source = _learn(folder / "source.spm", lines["en"] + lines["fr"])
    target = _learn(folder / "target.spm", lines["de"])
    tags = [">>fra<<", ">>deu<<"] * (kind == "marian_many")
    text = sorted({*source[3:], *target[3:]})
    ids = _write_vocabulary(folder, ["</s>", "<unk>", *text, *tags, "<pad>"])
    files = (str(folder / name) for name in ("source.spm", "target.spm", "vocab.json"))
    tokenizer = transformers.MarianTokenizer(
        *files, source_lang="en", target_lang="ine" if tags else "de"
    )
    tokenizer.save_pretrained(folder)
    padding = dict.fromkeys(("pad_token_id", "decoder_start_token_id"), ids["<pad>"])
    config = transformers.MarianConfig(
        vocab_size=len(ids), activation_function="swish", eos_token_id=0, **padding, **_BART
    )
    model = _stir(transformers.MarianMTModel(config), 0.15)
    model.final_logits_bias.normal_(0, 0.3)
    model.model.shared.weight.data[-1] = 0
    if tags:
        model.save_pretrained(folder)
    else:  # as most OPUS-MT models are published
        config.save_pretrained(folder)
        torch.save(model.state_dict(), folder / "pytorch_model.bin")


def _save_m2m_100(folder, rows):
    config = transformers.M2M100Config(vocab_size=rows, encoder_layerdrop=0.05, **_BART)
    _stir(transformers.M2M100ForConditionalGeneration(config), 0.15).save_pretrained(folder)


def _m2m100(kind, folder, lines):
    file = folder / "sentencepiece.bpe.model"
    pieces = _learn(file, [*lines["en"], *lines["de"], *lines["fr"]], model_type="bpe")
    ids = _write_vocabulary(folder, ["<s>", "<pad>", "</s>", "<unk>", *sorted(pieces[3:])])
    transformers.M2M100Tokenizer(str(folder / "vocab.json"), str(file)).save_pretrained(folder)
    _save_m2m_100(folder, len(ids) + 100 + 8)


def _nllb(kind, folder, lines):
    file = folder / "sentencepiece.bpe.model"
    _learn(file, [*lines["en"], *lines["de"], *lines["fr"]], model_type="bpe")
    tokenizer = transformers.NllbTokenizer.from_pretrained(folder)
    tokenizer.add_special_tokens({"extra_special_tokens": FAIRSEQ_LANGUAGE_CODES})
    tokenizer.save_pretrained(folder)
    _save_m2m_100(folder, len(tokenizer) + 2)


def _t5(kind, folder, lines):
    text = [*lines["en"], *lines["de"], *lines["fr"], T5_PROMPT]
    settings = dict(_T5, decoder_start_token_id=0)
    if kind == "madlad":
        ids = {"unk_id": 0, "bos_id": 1, "eos_id": 2, "pad_id": -1}
        tags = ["<2en>", "<2de>", "<2fr>", "<2cy>"]
        rows = len(_learn(folder / "spiece.model", text, user_defined_symbols=tags, **ids))
        settings |= {"pad_token_id": 1, "eos_token_id": 2}
        spm = sentencepiece.SentencePieceProcessor(str(folder / "spiece.model"))
        # The stock class takes <unk> to have the id 2, so MADLAD's is built from its own file.
        vocabulary = [(spm.id_to_piece(row), spm.get_score(row)) for row in range(rows)]
        tokenizer = transformers.T5Tokenizer(vocabulary, pad_token="<s>", extra_ids=0)
    else:
        _learn(folder / "spiece.model", text, pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
        tokenizer = transformers.T5Tokenizer.from_pretrained(folder)
        rows = len(tokenizer) + 3
        settings["task_specific_params"] = {"translation_en_to_de": {"prefix": T5_PROMPT}}
    tokenizer.save_pretrained(folder)
    if kind == "t5":
        config = transformers.T5Config(vocab_size=rows, **settings)
        _stir(transformers.T5ForConditionalGeneration(config)).save_pretrained(folder)
        return
    settings |= {
        "vocab_size": rows,
        "feed_forward_proj": "gated-gelu",
        "tie_word_embeddings": False,
    }
    model = _stir(transformers.T5ForConditionalGeneration(transformers.T5Config(**settings)))
    state = {n: t for n, t in model.state_dict().items() if "embed_tokens" not in n}
    state["lm_head.weight"] = 0.2 * torch.randn(rows, _T5["d_model"])
    if kind == "madlad":
        state["decoder.embed_tokens.weight"] = state.pop("shared.weight")
    else:  # as transformers 5 leaves a tokenizer
        (folder / "spiece.model").unlink()
    save_file(state, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps({"model_type": "t5", **settings}))


def load(folder):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return tokenizer, transformers.AutoModelForSeq2SeqLM.from_pretrained(folder).eval()


@torch.no_grad()
def greedy(folder, kind, lines, bundle: Path, tags=None):
    """transformers' translations of `lines`, under the length limit and the bans of `bundle`.

    `tags` replace the source's first piece and the forced one, for an added language.
    """
    tokenizer, model = load(folder)
    prefix, forced = PROMPTS[kind]
    first, forced = tags or (None, forced)
    manifest = read_json(bundle / "bundle.json")
    words = (bundle / f"dict.{manifest['target_lang']}.txt").read_text("utf-8").split()[::2]
    allowed = {*tokenizer.convert_tokens_to_ids(words), tokenizer.eos_token_id}
    start = [model.config.decoder_start_token_id]
    start += [tokenizer.convert_tokens_to_ids(forced)] if forced else []
    translations = []
    for line in lines:
        ids = tokenizer(prefix + line).input_ids
        ids[0] = tokenizer.convert_tokens_to_ids(first) if first else ids[0]
        assert tokenizer.unk_token_id not in ids
        length = len(ids) - len(manifest["pretrained"]["source_prefix"])
        limit = -int(-2 * manifest["length_ratio"] * length // 1) + 10
        [output] = model.generate(
            torch.tensor([ids]),
            decoder_input_ids=torch.tensor([start]),
            num_beams=1,
            min_new_tokens=1,
            max_new_tokens=min(limit, manifest["max_target_pieces"]),
            suppress_tokens=sorted(set(range(model.config.vocab_size)) - allowed),
            forced_bos_token_id=None,
            forced_eos_token_id=None,
        )
        pieces = tokenizer.convert_ids_to_tokens(output[len(start) :].tolist())
        translations.append(normalise("".join(pieces).removesuffix("</s>").replace("▁", " ")))
    return translations
