"""Converted models, in the real transformers and in LibreTranslate's Argos."""

import json
import shutil
import sys
import unicodedata
import warnings
import zipfile
from dataclasses import replace
from pathlib import Path

import ctranslate2
import pytest
import torch
from sentencepiece import SentencePieceProcessor
from toy import call

from fairseq_pivot import PivotError, Translator
from fairseq_pivot.inference import bundle
from fairseq_pivot.inference.convert.argos import write_package
from fairseq_pivot.inference.convert.huggingface import write_folder
from fairseq_pivot.inference.convert.sentence_splitter import sentence_splitter
from fairseq_pivot.inference.convert.subwords import standalone_model
from fairseq_pivot.inference.export_pretrained import export_pretrained
from fairseq_pivot.inference.vocabulary import SourceVocabulary
from fairseq_pivot.text.learning import learn_subwords
from fairseq_pivot.text.settings import SubwordSettings
from fairseq_pivot.text.subwords import load_subwords

STORED = Path(__file__).parents[1] / "stored/format-1"
BUNDLE = STORED / "bundle"
ROWS = [line.split("\t") for line in (STORED / "translations.tsv").read_text("utf-8").splitlines()]
SOURCES, EXPECTED = map(list, zip(*ROWS, strict=True))
NOT_FREE = {"name": "org/model", "revision": "abc", "licence": "cc-by-nc-4.0"}

ARGOS = """
import json, socket, sys
socket.socket.connect = None  # a download would fail
from argostranslate import package, translate
package.install_from_path(sys.argv[1])
print(json.dumps([translate.translate(text, *sys.argv[2:4]) for text in sys.argv[4:]]))
"""


def in_argos(package, source, target, texts, **settings):
    if sys.version_info >= (3, 15):
        pytest.skip("Argos needs onnxruntime, which has no build for this Python")
    home = {f"XDG_{name}_HOME": str(package.parent / name) for name in ("DATA", "CONFIG", "CACHE")}
    output = call(sys.executable, "-c", ARGOS, package, source, target, *texts, env=home | settings)
    return json.loads(output.splitlines()[-1])


def in_transformers(folder, lines):
    from public_models import load

    tokenizer, model = load(folder)
    outputs = model.generate(**tokenizer(lines, return_tensors="pt", padding=True))
    return tokenizer.batch_decode(outputs, skip_special_tokens=True)


def searched(folder, lines):
    """A bundle's greedy translations, with none of the Translator's repairs, such as of loops."""
    public = bundle.Manifest.read(folder).pretrained or {"source_prefix": [], "target_prefix": []}
    subwords, forced = load_subwords(folder / bundle.SOURCE_SUBWORDS), public["target_prefix"]
    source = SourceVocabulary(subwords, bundle.read_dictionary(folder, "fr"))
    results = ctranslate2.Translator(str(folder / bundle.ENGINE), intra_threads=1).translate_batch(
        [[*public["source_prefix"], *source.encode(line)] for line in lines],
        [forced] * len(lines),
        beam_size=1,
        max_decoding_length=60,
    )
    return [subwords.decode(result.hypotheses[0][len(forced) :]) for result in results]


def changed(folder, **fields):
    shutil.copytree(BUNDLE, folder)
    replace(bundle.Manifest.read(folder), **fields).write(folder)
    return folder


def test_the_argos_package_translates_offline(command, tmp_path):
    command("convert", BUNDLE, "--to", "argos", "--out", package := tmp_path / "fr-en.argosmodel")
    typed = unicodedata.normalize("NFD", SOURCES[0]).replace(" ", "\xa0"), "L’" + SOURCES[1][2:]
    texts = [*SOURCES, " ".join(SOURCES), "\n\n".join(SOURCES[:2]), *typed]
    expected = [*EXPECTED, " ".join(EXPECTED), "\n\n".join(EXPECTED[:2]), *EXPECTED[:2]]
    assert in_argos(package, "fr", "en", texts) == expected
    card = zipfile.ZipFile(package).read("translate-fr_en-fairseq_pivot/README.md").decode()
    assert 'translate("...", "fr", "en")' in card and "underscore" in card


def test_the_cards_example_searches_with_the_bundles_length_penalty(tmp_path):
    write_folder(changed(tmp_path / "bundle", length_penalty=1.6), folder := tmp_path / "hub")
    example = (folder / "README.md").read_text("utf-8").split("```python")[1].split("```")[0]
    assert "length_penalty=1.6" in example
    exec(example.replace("FOLDER", str(folder)).replace("One sentence.", SOURCES[0]), names := {})
    assert names["tokenizer"].decode(names["output"], skip_special_tokens=True) == EXPECTED[0]


def test_the_splitter_ends_sentences_in_many_scripts(tmp_path):
    from minisbd import SBDetect

    (file := tmp_path / "splitter.onnx").write_bytes(sentence_splitter())
    splitter = SBDetect(str(file), use_gpu=False, max_threads=1)
    for sentences, gap in [
        (
            [
                "M. Dupont paie 3.50 euros, etc. à Dr. No.",
            ],
            " ",
        ),
        (["Il dit : « Viens ! »", "Pourquoi ?", '"Non."', "Voir a.txt…", "Élan."], " "),
        (["Am 3. Mai z. B. regnet es.", "Es war 1990.", "Gut."], " "),
        (["Он пришёл.", "Она ушла!"], " "),
        (["वह आया।", "वह गई।"], " "),
        (["هل أنت بخير؟", "نعم."], " "),
        (["მოვიდა.", "წავიდა."], " "),
        (["他来了。", "她说「好。」吗？", "是。"], ""),
        (["Une phrase assez longue."] * 100, " "),
    ]:
        assert splitter.sentences(gap.join(sentences)) == sentences


def test_transformers_gives_our_greedy_translations_and_the_folder_comes_back(command, tmp_path):
    parent = changed(tmp_path / "bundle", provenance={"pretrained": [NOT_FREE]})
    command("convert", parent, "--to", "huggingface", "--out", folder := tmp_path / "hub")
    lines = [*SOURCES, "Le livre a vu une fille verte", "La robe de la table aime."]
    greedy = searched(BUNDLE, lines)
    assert in_transformers(folder, lines) == greedy
    assert not [file for file in folder.iterdir() if file.suffix in (".py", ".bin", ".pt")]

    export_pretrained(str(folder), "fr", "en", back := tmp_path / "back")
    assert searched(back, lines) == greedy and Translator(back).translate(SOURCES) == EXPECTED
    assert bundle.Manifest.read(back).pretrained["licence"] == "cc-by-nc-4.0"
    with pytest.raises(PivotError, match="does not translate from en"):
        export_pretrained(str(folder), "en", "fr", tmp_path / "reversed")


@pytest.mark.parametrize("kind", ["marian_many", "m2m100", "nllb", "t5"])
def test_a_public_model_keeps_its_languages(kind, once, toy_text, tmp_path):
    from public_models import build

    model = once(f"public-{kind}", lambda folder: build(kind, folder, toy_text))
    source = "fr" if kind in ("m2m100", "nllb") else "en"
    export_pretrained(str(model), source, "de", exported := tmp_path / "bundle")
    write_folder(exported, folder := tmp_path / "hub")
    card = (folder / "README.md").read_text("utf-8")
    assert f"| public-{kind} |" in card and (folder / "ORIGINAL_README.md").exists()
    example = card.split("```python")[1].split("```")[0].replace("FOLDER", str(folder))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec(example.replace("num_beams=5", "max_new_tokens=3"), names := {})
    public, tokenizer = bundle.Manifest.read(exported).pretrained, names["tokenizer"]
    written = tokenizer.convert_ids_to_tokens(names["output"].tolist())
    assert written[1:][: len(public["target_prefix"])] == public["target_prefix"]
    if source == "fr":
        first = tokenizer.convert_ids_to_tokens(tokenizer("Un livre.").input_ids[:1])
        assert first == public["source_prefix"]
    if kind == "t5":
        with pytest.raises(PivotError, match="needs an instruction"):
            write_package(exported, tmp_path / "model.argosmodel")


def test_argos_gives_a_public_model_its_two_tags(toy_text, tmp_path, monkeypatch):
    import public_models

    monkeypatch.setitem(public_models._BART, "max_position_embeddings", 300)  # Argos writes 256
    public_models.build("m2m100", tmp_path / "model", toy_text)
    export_pretrained(str(tmp_path / "model"), "fr", "de", exported := tmp_path / "bundle")
    write_package(exported, package := tmp_path / "model.argosmodel")
    ours = [text.replace("_", " ") for text in searched(exported, SOURCES)]
    theirs = in_argos(package, "fr", "de", SOURCES, ARGOS_BEAM_SIZE="1")
    assert [text.lstrip()[:8] for text in theirs] == [text.lstrip()[:8] for text in ours]


def test_the_subword_model_normalises_and_uses_only_known_pieces(tmp_path):
    word = "ᠮᠣᠩᠭᠣᠯ\u202fᠤᠨ"
    (text := tmp_path / "text").write_text(f"{word} café olé\n" * 200, encoding="utf-8")
    model = learn_subwords([text], tmp_path / bundle.SOURCE_SUBWORDS, SubwordSettings(size=40), 1)
    assert model.encode(["café"]) == [["▁café"]]
    known = [*model.encode([word])[0], *"▁cafolé"]
    bundle.write_dictionary(tmp_path, "fr", list(dict.fromkeys(known)))
    content = standalone_model(tmp_path, bundle.Manifest.read(BUNDLE), bundle.SOURCE_SUBWORDS, "")
    standalone = SentencePieceProcessor(model_proto=content)
    pieces = standalone.encode(f"\ufeffcafe\u0301\u202f\t{word}", out_type=str)
    assert pieces == [*"▁café", *model.encode([word])[0]]
    assert standalone.decode_pieces(pieces) == f"café {word}"


@pytest.mark.parametrize("write", [write_folder, write_package])
def test_what_cannot_be_converted_is_refused_and_nothing_is_replaced(write, tmp_path):
    (mine := tmp_path / "mine").write_text("mine")
    codes = changed(tmp_path / "codes")
    shutil.rmtree(codes / "source_subwords")
    (codes / "source_subwords").write_text("#version: 0.2\ne r</w>\n")
    cut = changed(tmp_path / "cut")
    (cut / "dict.en.txt").write_text("a 1\n")
    for folder, out, message in [
        (BUNDLE, "mine", "already exists"),
        (changed(tmp_path / "lstm", engine="fairseq"), "new", "holds an LSTM"),
        (codes, "new", "needs SentencePiece"),
        (cut, "new", "cut short"),
        (tmp_path / "none", "new", "no bundle"),
    ]:
        with pytest.raises(PivotError, match=message):
            write(folder, tmp_path / out)
    assert {path.name for path in tmp_path.iterdir()} == {"mine", "codes", "cut", "lstm"}
    assert mine.read_text() == "mine"


def test_a_transformer_of_another_design_is_refused(tmp_path):
    folder = changed(tmp_path / "bundle")
    state = torch.load(folder / "model.pt")
    state["cfg"]["model"] |= {"encoder_normalize_before": False, "layernorm_embedding": True}
    torch.save(state, folder / "model.pt")
    with pytest.raises(PivotError, match="without --encoder-normalize-before and with --layernorm"):
        write_folder(folder, tmp_path / "hub")
