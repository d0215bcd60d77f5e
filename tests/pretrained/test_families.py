"""Each family translates as it does in transformers, also with added letters or languages."""

import json
import shutil

import pytest
import torch
from public_models import KINDS, greedy, load
from safetensors.torch import load_file, save_file

from fairseq_pivot import Translator
from fairseq_pivot.errors import PivotError
from fairseq_pivot.inference.bundle import Manifest
from fairseq_pivot.inference.export_pretrained import export_pretrained
from fairseq_pivot.pretrained.hub import check_languages, locate
from fairseq_pivot.text.subwords import load_subwords


def translate(bundle, lines):
    return Translator(bundle, beam_size=1, precision="float32", threads=1).translate(lines)


@pytest.mark.parametrize("kind", KINDS)
def test_greedy_output_is_that_of_transformers(kind, public, exported, sentences):
    expected = greedy(public(kind), kind, sentences, exported(kind))
    assert len(set(expected)) == len(sentences)
    assert translate(exported(kind), sentences) == expected
    assert (
        greedy(exported(kind) / "transformers", kind, sentences[:1], exported(kind)) == expected[:1]
    )


@pytest.mark.parametrize("kind", KINDS)
def test_added_letters_reach_both_tokenizers_and_change_no_other_score(
    kind, public, exported, tmp_path
):
    lines = ["The ñandu sees a Жук.", "She ж ñ."]
    (tmp_path / "text").write_text("\n".join(lines), "utf-8")
    bundle, texts = tmp_path / "bundle", {"en": [tmp_path / "text"]}
    export_pretrained(str(public(kind)), "en", "de", bundle, texts=texts)
    letters = Manifest.read(bundle).pretrained["added_letters"]
    assert {letter: letters[letter] for letter in "ñЖук"} == {"ñ": 2, "Ж": 1, "у": 1, "к": 1}
    assert load_subwords(bundle / "source_subwords").encode(["Жук"])[0][1:] == ["Ж", "у", "к"]
    assert translate(bundle, lines) == greedy(bundle / "transformers", kind, lines, bundle)

    words = (exported(kind) / "dict.de.txt").read_text("utf-8").split()[::2]
    logits = []
    for tokenizer, model in map(load, (public(kind), bundle / "transformers")):
        start = torch.tensor([[model.config.decoder_start_token_id]])
        output = model(**tokenizer("The girl.", return_tensors="pt"), decoder_input_ids=start)
        logits.append(output.logits[0, 0, tokenizer.convert_tokens_to_ids(words)])
    torch.testing.assert_close(*logits)


@pytest.mark.parametrize(
    ("kind", "pair", "tags"),
    [
        ("marian_many", ("en", "gsw"), (">>gsw<<", None)),
        ("m2m100", ("sco", "gsw"), ("__sco__", "__gsw__")),
        ("nllb", ("sco", "gsw"), ("sco_Latn", "gsw_Latn")),
        ("madlad", ("sco", "gsw"), None),
        ("marian", ("sco", "gsw"), None),
        ("t5", ("sco", "gsw"), None),
    ],
)
def test_a_new_language_starts_as_its_relative(
    kind, pair, tags, public, exported, sentences, tmp_path, caplog
):
    export_pretrained(str(public(kind)), *pair, tmp_path / "new", {"sco": "en", "gsw": "de"})
    translations = translate(tmp_path / "new", sentences)
    assert "parent for fine-tuning" in caplog.text
    assert translations == translate(exported(kind), sentences)
    assert translations == greedy(
        tmp_path / "new/transformers", kind, sentences, tmp_path / "new", tags
    )
    stated = Manifest.read(tmp_path / "new").pretrained
    assert {*filter(None, tags or ["<2gsw>"] * (kind == "madlad"))} <= {
        *stated["source_prefix"],
        *stated["target_prefix"],
    }
    check_languages(locate(str(tmp_path / "new")), *pair)  # the bundle remembers the relatives


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("pair", [("en", "xq"), ("xq", "de"), ("en", "German")])
def test_an_unknown_language_is_an_error(kind, pair, public, tmp_path):
    with pytest.raises(PivotError, match=r"does not translate (from|into) (xq|German); it knows"):
        export_pretrained(str(public(kind)), *pair, tmp_path / "bundle")
    with pytest.raises(PivotError, match="nor its related language xz"):
        check_languages(locate(str(public(kind))), *pair, {"xq": "xz", "German": "xz"})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["t5", "marian"])
def test_a_language_of_the_other_side_is_not_known(kind, public):
    with pytest.raises(PivotError, match="does not translate from de"):
        check_languages(locate(str(public(kind))), "de", "en")


@pytest.mark.parametrize(
    ("kind", "code", "tag"),
    [
        *[("nllb", *case) for case in [("ar", "arb_Arab"), ("fa", "pes_Arab"), ("sw", "swh_Latn")]],
        *[("nllb", *case) for case in [("lv", "lvs_Latn"), ("ms", "zsm_Latn"), ("sq", "als_Latn")]],
        *[
            ("nllb", *case)
            for case in [("zh", "zho_Hans"), ("zh-TW", "zho_Hant"), ("no", "nob_Latn")]
        ],
        *[("nllb", *case) for case in [("pt-BR", "por_Latn"), ("ace_Arab", "ace_Arab")]],
        *[("m2m100", *case) for case in [("nb", "__no__"), ("fil", "__tl__"), ("nso", "__ns__")]],
        ("m2m100", "deu_Latn", "__de__"),
        ("marian_many", "fr", ">>fra<<"),
        ("madlad", "cym", "<2cy>"),
    ],
)
def test_a_code_finds_the_models_own_name_for_the_language(kind, code, tag, public):
    prompt = locate(str(public(kind))).description.prompt("en", code)
    assert (prompt.target or prompt.source)[-1] == tag


def test_a_script_that_the_model_lacks_is_not_swapped_for_another(public):
    with pytest.raises(PivotError, match="into sr-Latn"):
        check_languages(locate(str(public("nllb"))), "en", "sr-Latn")


def test_a_marian_model_whose_start_has_drifted_from_zero_converts_exactly(
    public, sentences, tmp_path
):
    folder = shutil.copytree(public("marian_many"), tmp_path / "model")
    tensors = load_file(folder / "model.safetensors")
    tensors["model.shared.weight"][-1] = tensors["model.shared.weight"][5]
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    export_pretrained(str(folder), "en", "de", tmp_path / "bundle")
    expected = greedy(folder, "marian_many", sentences, tmp_path / "bundle")
    assert translate(tmp_path / "bundle", sentences) == expected


def test_marians_padding_stays_last_for_other_converters(public, tmp_path):
    export_pretrained(str(public("marian_many")), "en", "gsw", tmp_path / "b", {"gsw": "de"})
    ids, config = (
        json.loads((tmp_path / "b/transformers" / name).read_bytes())
        for name in ("vocab.json", "config.json")
    )
    assert ids["<pad>"] == config["pad_token_id"] == config["vocab_size"] - 1 == len(ids) - 1


@pytest.mark.parametrize("kind", ["nllb", "flan"])
def test_a_model_as_transformers_saves_it_again_translates_the_same(
    kind, public, exported, sentences, tmp_path
):
    for part in load(public(kind)):
        part.save_pretrained(tmp_path / "saved")
    assert not list(tmp_path.glob("saved/*.model"))
    export_pretrained(str(tmp_path / "saved"), "en", "de", tmp_path / "bundle")
    assert translate(tmp_path / "bundle", sentences) == translate(exported(kind), sentences)


@pytest.mark.slow
def test_t5_with_its_public_weights_translates_as_in_transformers(tmp_path):
    lines = ["A dog runs along the beach.", "The committee has not yet reached a decision."]
    export_pretrained("google-t5/t5-small", "en", "de", tmp_path / "bundle")
    translations = translate(tmp_path / "bundle", lines)
    assert translations == greedy(
        locate("google-t5/t5-small").folder, "t5", lines, tmp_path / "bundle"
    )
    assert "Hund" in translations[0]
