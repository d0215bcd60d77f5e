import json
import re
import shutil

import pytest
import torch
from toy import call, same, weights

from fairseq_pivot import Translator
from fairseq_pivot.errors import PivotError
from fairseq_pivot.inference.bundle import Manifest, add_scores
from fairseq_pivot.inference.export import export_bundle
from fairseq_pivot.inference.subword_check import fits_dictionary, fits_text, has_further_merges
from fairseq_pivot.text.learning import learn_subwords
from fairseq_pivot.text.segmenting import count_pieces, segmented_lines, write_lines
from fairseq_pivot.text.settings import SubwordSettings
from fairseq_pivot.text.subwords import load_subwords
from fairseq_pivot.transfer.checkpoint import RECORD_KEY, Checkpoint

LOOP = r"(..+)\1\1"


def altered(checkpoint, path, change):
    state = Checkpoint.read(checkpoint).state
    change(state)
    torch.save(state, path)
    return path


def hypotheses(log, tag):
    rows = [line[2:].split("\t") for line in log.splitlines() if line.startswith(f"{tag}-")]
    return [row[2] for row in sorted(rows, key=lambda row: int(row[0]))]


def assert_same(theirs, ours):
    """Apart from the few lines in which the model repeats itself: we cut those short."""
    pairs = [pair for pair in zip(theirs, ours, strict=True) if not re.search(LOOP, pair[0])]
    assert len(pairs) > 0.8 * len(ours)
    assert [(a, b) for a, b in pairs if a != b] == []


def test_fairseq_without_the_plugin_gives_the_same_greedy_output(fr_en_bundle, toy, test_set):
    ours = Translator(fr_en_bundle, beam_size=1, precision="float32").translate(test_set["fr"])
    model = ["--path", fr_en_bundle / "model.pt", "-s", "fr", "-t", "en", "--beam", 1]
    subwords = load_subwords(fr_en_bundle / "source_subwords")
    generated = call("fairseq-generate", toy.fr_en, *model, "--required-batch-size-multiple", 1)
    assert_same([subwords.decode(h.split()) for h in hypotheses(generated, "H")], ours)
    typed = call(
        *("fairseq-interactive", fr_en_bundle, *model, *subwords.fairseq_flags()),
        input="\n".join(test_set["fr"]),
    )
    assert_same(hypotheses(typed, "D"), ours)


def test_bundle_has_the_weights_and_names_no_path(fr_en_bundle, fr_en, toy):
    assert same(weights(fr_en_bundle / "model.pt"), weights(fr_en))
    for file in filter(lambda path: path.is_file(), fr_en_bundle.rglob("*")):
        assert str(toy.fr_en.parent.parent).encode() not in file.read_bytes(), file


def test_command_averages_and_the_bundle_can_move(fr_en, toy, test_set, command, tmp_path):
    def shift(by):
        return lambda state: state["model"]["decoder.layers.0.fc1.bias"].add_(by)

    inputs = [altered(fr_en, tmp_path / f"{by}.pt", shift(by)) for by in (-0.5, 0.125, 0.375)]
    subwords = shutil.copytree(toy.subwords, tmp_path / "subwords")
    command("export", *inputs, "--out", tmp_path / "made", "--subwords", subwords)
    shutil.rmtree(subwords)
    moved = (tmp_path / "made").rename(tmp_path / "déplacé ici")
    assert same(weights(moved / "model.pt", "encoder"), weights(fr_en, "encoder"))
    torch.testing.assert_close(weights(moved / "model.pt"), weights(fr_en))
    translated = Translator(moved).translate(test_set["fr"])
    assert sum(map(str.__eq__, translated, test_set["en"], strict=True)) > len(translated) / 2
    with pytest.raises(PivotError, match="no shortlist"):
        Translator(moved, shortlist=True)


def test_manifest_describes_the_training_text(fr_en_bundle, toy):
    manifest = Manifest.read(fr_en_bundle)
    lines = (toy.fr_en / "train.fr-en.fr").read_text(encoding="utf-8").splitlines()
    lengths = sorted(len(line.split()) for line in lines)
    assert lengths[-10] <= manifest.max_source_pieces <= lengths[-1]
    assert (manifest.source_lang, manifest.target_lang) == ("fr", "en")
    assert manifest.provenance["seed"] == 1
    assert manifest.provenance["training"]["updates"] == 700


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: state["task_state"].clear(), "not trained with --task pivot_transfer"),
        (lambda state: state["model"]["encoder.layer_norm.bias"].fill_(torch.nan), "diverged"),
        (lambda state: setattr(state["cfg"]["model"], "activation_fn", "tanh"), "cannot run"),
    ],
)
def test_unusable_checkpoint_leaves_nothing(fr_en, toy, tmp_path, change, message):
    checkpoint = altered(fr_en, tmp_path / "in.pt", change)
    with pytest.raises(PivotError, match=message):
        export_bundle([checkpoint], tmp_path / "out", toy.subwords, toy.subwords)
    assert list(tmp_path.iterdir()) == [checkpoint]


def test_other_dictionary_order_is_not_averaged(fr_en, toy, tmp_path):
    def reverse(state):
        state["task_state"][RECORD_KEY]["symbols"]["decoder"].reverse()

    other = altered(fr_en, tmp_path / "other.pt", reverse)
    with pytest.raises(PivotError, match="one training"):
        export_bundle([fr_en, other], tmp_path / "out", toy.subwords, toy.subwords)


@pytest.mark.parametrize("kind", ["sentencepiece", "subword_nmt"])
def test_wrong_subwords_are_refused(fr_en, toy, tmp_path, kind):
    learn_subwords([toy.text / "train.en-de.de"], tmp_path, SubwordSettings(kind=kind, size=200), 1)
    with pytest.raises(PivotError, match="not the fr subword model"):
        export_bundle([fr_en], tmp_path / "out", tmp_path, toy.subwords)


@pytest.mark.parametrize("with_text", [False, True])
def test_subwords_of_another_size_are_refused(fr_en, toy, tmp_path, with_text):
    size = len(load_subwords(toy.subwords).merged_pieces())
    learn_subwords(sorted(toy.text.glob("train.*")), tmp_path, SubwordSettings(size=size - 20), 1)
    text = (toy.fr_en / "train.fr-en.fr", toy.fr_en / "train.fr-en.en") if with_text else None
    with pytest.raises(PivotError, match="subword model of this checkpoint"):
        export_bundle([fr_en], tmp_path / "out", tmp_path, tmp_path, None, text)


@pytest.mark.parametrize("kind", ["sentencepiece", "subword_nmt"])
def test_a_model_with_more_merges_is_told_from_the_right_one(toy_text, tmp_path, kind):
    texts = [toy_text / "train.fr-de.fr", toy_text / "train.fr-de.de"]
    right, larger = (
        learn_subwords(texts, tmp_path / str(size), SubwordSettings(kind=kind, size=size), 1)
        for size in (200, 400)
    )
    dictionary = list(count_pieces(right, texts[:1]))
    write_lines(segmented_lines(right, texts[:1]), tmp_path / "text")
    assert fits_dictionary([right], dictionary) and fits_text(right, tmp_path / "text", dictionary)
    assert not has_further_merges(right, dictionary)
    assert has_further_merges(larger, dictionary)
    assert not fits_text(larger, tmp_path / "text", dictionary)


def test_an_inherited_encoder_keeps_its_parents_sentence_length(fr_en, toy, tmp_path):
    def inherit(state):
        state["task_state"][RECORD_KEY]["parents"] = {"encoder": Checkpoint.read(fr_en).stage}

    child = altered(fr_en, tmp_path / "child.pt", inherit)
    text = toy.fr_en / "train.fr-en.fr", toy.fr_en / "train.fr-en.en"
    (tmp_path / "earlier").write_text("a " * 70 + "\n")
    for earlier, longest in (([], 100), ([tmp_path / "earlier"], 70)):
        out = tmp_path / str(longest)
        export_bundle([child], out, toy.subwords, toy.subwords, None, text, earlier)
        assert Manifest.read(out).max_source_pieces == longest


def test_a_manifest_may_lack_an_optional_key_or_have_an_unknown_one(fr_en_bundle, tmp_path):
    stored = json.loads((fr_en_bundle / "bundle.json").read_text())
    del stored["scores"]
    (tmp_path / "bundle.json").write_text(json.dumps(stored | {"later": 1}))
    assert Manifest.read(tmp_path) == Manifest.read(fr_en_bundle)


def test_wrong_training_text_is_refused(fr_en, toy, tmp_path):
    for names, message in [
        ((toy.text / "train.fr-en.fr", toy.text / "train.fr-en.en"), "split into subwords"),
        ((toy.fr_en / "train.fr-en.fr", toy.fr_en / "test.en"), "2,500 lines and .* 60"),
    ]:
        with pytest.raises(PivotError, match=message):
            export_bundle([fr_en], tmp_path / "out", toy.subwords, toy.subwords, None, names)


def test_nothing_is_overwritten(fr_en, toy, tmp_path):
    (tmp_path / "notes").write_text("mine")
    for out in (tmp_path, tmp_path / "notes"):
        with pytest.raises(PivotError, match="already exists"):
            export_bundle([fr_en], out, toy.subwords, toy.subwords)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_scores_are_replaced(fr_en_bundle, tmp_path):
    copy = shutil.copytree(fr_en_bundle, tmp_path / "copy")
    add_scores(copy, {"old": 1})
    add_scores(copy, {"test": {"bleu": 2.5}})
    assert Manifest.read(copy).scores == {"test": {"bleu": 2.5}}
    assert Manifest.read(copy).provenance == Manifest.read(fr_en_bundle).provenance
    assert {p.name for p in copy.iterdir()} == {p.name for p in fr_en_bundle.iterdir()}


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("bundle.json", json.dumps({"format": 99}), "format version 99.*Upgrade"),
        ("bundle.json", '{"format": 1', "damaged"),
        ("bundle.json", None, "no bundle"),
        ("bundle.json", '{"format": 1}', "damaged"),
        ("dict.fr.txt", "", "dict.fr.txt is missing, cut short"),
        ("dict.fr.txt", "e 1\ns", "dict.fr.txt is missing, cut short"),
        ("dict.en.txt", "e 1\n", "dict.en.txt is missing, cut short"),
        ("dict.en.txt", None, "dict.en.txt is missing, cut short"),
        ("source_subwords/sentencepiece.model", "", "SentencePiece model"),
        ("ctranslate2/model.bin", "", "cannot load"),
        ("ctranslate2/model.bin", None, "cannot load"),
        ("source_subwords/sentencepiece.model", None, "no subword model"),
    ],
)
def test_broken_bundle_is_named(fr_en_bundle, tmp_path, file, content, message):
    copy = shutil.copytree(fr_en_bundle, tmp_path / "copy")
    (copy / file).unlink()
    if content is not None:
        (copy / file).write_text(content)
    with pytest.raises(PivotError, match=message):
        Translator(copy)
