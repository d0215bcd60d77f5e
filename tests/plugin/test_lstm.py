"""The recurrent model: its direction, its transfer and its bundle."""

import subprocess
import sys
from argparse import Namespace

import pytest
import torch
from problems import lstm, problem
from toy import TASK, call, same, train, weights

from fairseq_pivot import Translator
from fairseq_pivot.errors import PivotError
from fairseq_pivot.inference.export import export_bundle
from fairseq_pivot.models.reversal import apply_direction, as_bidirectional

ARCH = {"arch": "pivot_transfer_lstm"}
BACKWARDS = Namespace(reverse_source=True)


@pytest.fixture(scope="session")
def parent(once, toy):
    flags = ["--encoder-embed-dim", 48, "--reverse-source", "--dropout", 0, "--optimizer", "muon"]
    flags += ["--lr", 0.02, "--validate-interval", 99, "--save-interval", 99]
    folder = once("lstm", lambda folder: train(toy.fr_en, folder, *flags, updates=300, **ARCH))
    return folder / "checkpoint_best.pt"


def test_a_reversed_encoder_ends_in_the_state_that_the_flipped_sentence_gives():
    model, tokens, lengths = (
        lstm().eval(),
        torch.tensor([[5, 6, 7, 2], [1, 8, 9, 2]]),
        torch.tensor([4, 3]),
    )
    expected = model.encoder(torch.tensor([[2, 7, 6, 5], [1, 2, 9, 8]]), lengths)
    found = apply_direction(model, BACKWARDS).encoder(tokens, lengths)
    torch.testing.assert_close(found[1:], expected[1:])
    torch.testing.assert_close(found[0][:3, 1], expected[0][:3, 1].flip(0))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"decoder_attention": "0"},
        {"encoder_layers": 3, "decoder_layers": 3, "decoder_hidden_size": 20},
    ],
)
def test_stock_fairseq_computes_the_same_with_the_exported_weights(options):
    inputs = problem(1)[2]["net_input"]
    model, stock_options = (
        apply_direction(lstm(**options), BACKWARDS).eval(),
        {"encoder_hidden_size": 32},
    )
    exported = as_bidirectional(model.state_dict(), stock_options)
    stock = lstm(**options, **stock_options).eval()
    stock.load_state_dict(exported)
    torch.testing.assert_close(stock(**inputs)[0], model(**inputs)[0])


@pytest.mark.parametrize(
    "model", [problem(1)[0], lstm(encoder_bidirectional=True), lstm(decoder_hidden_size=64)]
)
def test_what_cannot_be_reversed_is_refused(model):
    with pytest.raises(PivotError, match="--reverse-source"):
        apply_direction(model, BACKWARDS)


def test_a_child_inherits_the_shape_and_direction_and_freezes(toy, parent, tmp_path):
    flags = ["--encoder-checkpoint", parent, "--freeze-encoder", "--decoder-attention", 0]
    train(toy.en_de, tmp_path / "child", *flags, **ARCH)
    child = tmp_path / "child/checkpoint_last.pt"
    assert same(weights(child, "encoder"), weights(parent, "encoder"))
    assert not weights(child, "decoder.attention")

    log = train(toy.fr_en, tmp_path / "grandchild", "--finetune-from-model", child, **ARCH)
    assert "new ones started from the pieces that spell them" in log
    export_bundle(
        [tmp_path / "grandchild/checkpoint_last.pt"], tmp_path / "b", toy.subwords, toy.subwords
    )
    (line,) = Translator(tmp_path / "b").translate(["La <b>fille</b> cherche un livre."])
    assert "<b>" in line

    refusal = train(toy.fr_de, tmp_path / "other", "--encoder-checkpoint", parent, fails=True)
    assert "holds a pivot_transfer_lstm model, not a translation transformer" in refusal


def test_translating_leaves_a_programs_logging_alone(toy, parent, tmp_path):
    export_bundle([parent], bundle := tmp_path / "bundle", toy.subwords, toy.subwords)
    program = (
        "import logging, sys, fairseq_pivot; fairseq_pivot.Translator(sys.argv[1]); "
        "print('fairseq' in sys.modules, logging.root.level, logging.root.handlers)"
    )
    told = subprocess.check_output([sys.executable, "-c", program, bundle], text=True)
    assert told == "True 30 []\n"


def test_its_bundle_translates_like_the_plugin_and_like_stock_fairseq(
    toy, parent, tmp_path, monkeypatch
):
    export_bundle([parent], bundle := tmp_path / "bundle", toy.subwords, toy.subwords)
    lines = (toy.text / "test.fr").read_text().splitlines()[:20]
    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 1)  # which torch cannot use
    ours = Translator(bundle).translate(lines)
    references = (toy.text / "test.en").read_text().splitlines()
    assert sum(map(str.__eq__, ours, references, strict=False)) >= 5
    pieces = [
        *("-s", "fr", "-t", "en", "--bpe", "sentencepiece"),
        *("--sentencepiece-model", toy.subwords / "sentencepiece.model"),
    ]
    for model in ([parent, *TASK], [bundle / "model.pt"]):
        output = call(
            "fairseq-interactive", bundle, *pieces, "--path", *model, input="\n".join(lines)
        )
        assert [line.split("\t")[2] for line in output.splitlines() if line[:2] == "D-"] == ours
