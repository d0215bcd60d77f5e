"""Starting from parents. With a rate of zero, a child's first checkpoint is what it started as."""

import os
import shutil
from argparse import Namespace

import pytest
import torch
from fairseq.data import Dictionary
from toy import binarize, same, train, weights

from fairseq_pivot.text.learning import learn_subwords
from fairseq_pivot.text.settings import SubwordSettings
from fairseq_pivot.transfer.checkpoint import Checkpoint

TABLES = ("embed_tokens.weight", "output_projection.weight")


def child_of(data, folder, *flags, **options):
    log = train(data, folder, "--lr", 0, *flags, updates=1, **options)
    return folder / "checkpoint_last.pt", log


def both(parent):
    return "--encoder-checkpoint", parent, "--decoder-checkpoint", parent


def assert_inherited(child, side, parent, symbols=None):
    """Every tensor is the parent's, and every token that both know has the parent's row."""
    symbols = symbols or Checkpoint.read(parent).record["symbols"][side]
    own = Checkpoint.read(child).record["symbols"][side]
    shared = [token for token in own if token in set(symbols)]
    assert len(shared) > 100
    ours, theirs = weights(child, side), weights(parent, side)
    for name in (name for name in ours if name.endswith(TABLES)):
        ours[name] = ours[name][[own.index(token) for token in shared]]
        theirs[name] = theirs[name][[symbols.index(token) for token in shared]]
    assert same(ours, theirs)


def edited(checkpoint, path, edit):
    state = Checkpoint.read(checkpoint).state
    edit(state)
    path.parent.mkdir(exist_ok=True)
    torch.save(state, path)
    return path


def test_two_parents_merge_by_token(shuffled, fr_en, en_de, tmp_path):
    child, log = child_of(
        shuffled, tmp_path, "--encoder-checkpoint", fr_en, "--decoder-checkpoint", en_de
    )
    assert_inherited(child, "encoder", fr_en)
    assert_inherited(child, "decoder", en_de)
    assert f"tensors from {fr_en} (fr-en, 700 updates)" in log
    assert f"tensors from {en_de} (en-de, 700 updates)" in log
    assert Checkpoint.read(child).stage["parents"]["decoder"]["source_lang"] == "en"


@pytest.mark.parametrize(("side", "other"), [("encoder", "decoder"), ("decoder", "encoder")])
def test_one_parent_leaves_the_other_side_random(toy, en_de, tmp_path, side, other):
    child, log = child_of(
        toy.fr_de, tmp_path, f"--{side}-checkpoint", en_de, f"--{other}-layers", 2
    )
    assert_inherited(child, side, en_de)
    name = f"{other}.layers.0.fc1.weight"
    assert not torch.equal(weights(child)[name], weights(en_de)[name])
    assert f"{other}.layers.1.fc1.weight" in weights(child)
    assert f"{other}: starts at random" in log


def test_a_new_token_starts_from_the_pieces_that_spell_it(toy, tmp_path):
    coarse = toy.fr_de
    texts = sorted(toy.text.glob("train.*"))
    learn_subwords(texts, tmp_path / "pieces", SubwordSettings(size=1), seed=1)  # letters only
    letters = binarize(toy.text, tmp_path / "pieces", tmp_path / "letters", "fr", "de")
    parent, _ = child_of(letters, tmp_path / "parent")
    child, _ = child_of(coarse, tmp_path / "child", *both(parent))
    for side, token in (("encoder", "▁fille"), ("decoder", "▁Buch")):
        old, new = (Checkpoint.read(c).record["symbols"][side] for c in (parent, child))
        table = f"{side}.embed_tokens.weight"
        expected = weights(parent)[table][[old.index(letter) for letter in token]].mean(0)
        torch.testing.assert_close(weights(child)[table][new.index(token)], expected)


def test_a_stock_parent_gives_its_shape_and_its_dictionary_is_found(toy, shuffled, stock, tmp_path):
    child, log = child_of(toy.fr_de, tmp_path, *both(stock))
    symbols = Dictionary.load(str(shuffled / "dict.fr.txt")).symbols
    assert_inherited(child, "encoder", stock, symbols)
    assert_inherited(child, "decoder", stock, symbols)
    options = Checkpoint.read(child).options("model")
    assert (options["activation_fn"], options["decoder_attention_heads"]) == ("gelu", 2)
    assert not options["encoder_normalize_before"]
    assert str(shuffled / "dict.de.txt") in log


def test_a_stock_dictionary_is_asked_for_when_in_doubt(toy, shuffled, stock, tmp_path):
    data = shutil.copytree(shuffled, tmp_path / "rebuilt")
    parent = edited(stock, tmp_path / "a/p.pt", lambda s: s["cfg"]["task"].update(data=str(data)))
    os.utime(data / "dict.fr.txt", (2e9, 2e9))  # rebuilt after the training
    flags = (toy.fr_de, tmp_path / "child", "--encoder-checkpoint", parent)
    assert "Name that file with --encoder-dictionary" in child_of(*flags, fails=True)[1]
    wrong = ("--encoder-dictionary", toy.fr_de / "dict.de.txt")
    assert "tokens, but the encoder of" in child_of(*flags, *wrong, fails=True)[1]
    child, _ = child_of(*flags, "--encoder-dictionary", data / "dict.fr.txt")
    assert_inherited(child, "encoder", stock, Dictionary.load(str(data / "dict.fr.txt")).symbols)


def test_a_parent_in_the_layout_of_fairseq_0_12_2_loads(toy, shuffled, stock, tmp_path):
    def as_old(state):
        state["model"]["encoder.layers.0.fc1_weight"] = torch.zeros(128, 64)
        state["model"]["encoder.layers.0.in_proj_bias"] = torch.zeros(192)
        state["model"]["encoder.embed_positions._float_tensor"] = torch.zeros(1)

    parent = edited(stock, tmp_path / "old.pt", as_old)
    child, log = child_of(toy.fr_de, tmp_path / "child", "--encoder-checkpoint", parent)
    assert "left out 2 duplicate tensors" in log
    assert_inherited(
        child, "encoder", stock, Dictionary.load(str(shuffled / "dict.fr.txt")).symbols
    )


def test_shape_conflicts_are_named(toy, fr_en, stock, tmp_path):
    flags = ("--encoder-checkpoint", fr_en, "--encoder-attention-heads", 2)
    _, log = child_of(toy.fr_de, tmp_path, *flags, fails=True)
    assert "--encoder-attention-heads 4, but the command line asks for 2" in log
    flags = ("--encoder-checkpoint", fr_en, "--decoder-checkpoint", stock)
    _, log = child_of(toy.fr_de, tmp_path, *flags, fails=True)
    assert f"--activation-fn gelu, but the encoder of {fr_en} has relu" in log
    assert not list(tmp_path.iterdir())


def test_no_tensor_is_skipped_silently(toy, fr_en, tmp_path):
    def rename(state):
        state["model"]["encoder.extra.weight"] = state["model"].pop("encoder.layer_norm.weight")

    parent = edited(fr_en, tmp_path / "odd.pt", rename)
    _, log = child_of(toy.fr_de, tmp_path / "child", "--encoder-checkpoint", parent, fails=True)
    assert "encoder.extra.weight" in log
    assert "encoder.layer_norm.weight" in log


def test_shared_embeddings_let_no_side_overwrite_or_freeze_the_other(
    shuffled, fr_en, en_de, tmp_path
):
    flags = ["--encoder-checkpoint", fr_en, "--decoder-checkpoint", en_de, "--share-all-embeddings"]
    flags += ["--freeze-encoder"]
    start, _ = child_of(shuffled, tmp_path / "start", *flags)
    assert_inherited(start, "encoder", fr_en)
    assert_inherited(start, "decoder", en_de)
    for updates in (2, 4):
        train(shuffled, tmp_path / "on", *flags, updates=updates)
    trained, name = tmp_path / "on/checkpoint_last.pt", "decoder.output_projection.weight"
    assert same(weights(trained, "encoder"), weights(start, "encoder"))
    assert not torch.equal(weights(trained)[name], weights(start)[name])


def test_one_tied_parent_can_stay_tied(shuffled, stock, tmp_path):
    train(shuffled, tmp_path, *both(stock), "--share-all-embeddings")
    tensors = weights(tmp_path / "checkpoint_last.pt")
    assert torch.equal(
        tensors["encoder.embed_tokens.weight"], tensors["decoder.embed_tokens.weight"]
    )


def test_finetune_from_model_also_goes_by_token(shuffled, en_de, tmp_path):
    child, _ = child_of(shuffled, tmp_path, "--finetune-from-model", en_de)
    assert_inherited(child, "encoder", en_de)
    assert_inherited(child, "decoder", en_de)


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--arch", "fconv"], "transformers and LSTMs, not fconv"),
        (["--freeze-encoder"], "would freeze random weights"),
        (["--encoder-checkpoint", "nowhere.pt"], "no checkpoint file at nowhere.pt"),
        (["--restore-file", "mistyped.pt"], "no checkpoint file at mistyped.pt"),
        (["--decoder-checkpoint", "a.pt", "--finetune-from-model", "b.pt"], "would overwrite"),
    ],
)
def test_flags_that_cannot_be_meant_are_refused(toy, tmp_path, flags, reason):
    assert reason in train(toy.fr_de, tmp_path, *flags, fails=True)


class RunsCode:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_no_code_in_a_parent_is_run(toy, tmp_path):
    torch.save({"model": RunsCode(str(tmp_path / "ran")), "args": Namespace()}, tmp_path / "p.pt")
    log = train(toy.fr_de, tmp_path, "--encoder-checkpoint", tmp_path / "p.pt", fails=True)
    assert "unsafe to load" in log
    assert not (tmp_path / "ran").exists()
