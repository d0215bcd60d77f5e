"""`fairseq-train --arch pivot_transfer_pretrained`, on each family and the demo's corpus."""

import pytest
import torch
from public_models import KINDS, PROMPTS, greedy, load
from toy import TASK, binarize, call, logged, same, train, weights

from fairseq_pivot import Translator
from fairseq_pivot.inference.bundle import Manifest
from fairseq_pivot.inference.export import export_bundle
from fairseq_pivot.inference.export_pretrained import export_pretrained
from fairseq_pivot.pretrained.defaults import ARCH

EXACT = ["--dropout", 0, "--label-smoothing", 0, "--cpu-precision", "fp32"]


@pytest.fixture(scope="session")
def parent(once, public, toy_text):
    """parent(kind) is a bundle for English to German that has all letters of the corpus."""

    def build(kind, folder):
        texts = {side: sorted(toy_text.glob(f"*.{side}")) for side in ("fr", "en", "de")}
        export_pretrained(str(public(kind)), "en", "de", folder, texts=texts)

    return lambda kind: once(f"parent-{kind}", lambda folder: build(kind, folder))


@pytest.fixture(scope="session")
def data(once, parent, toy_text):
    """data(kind, source, target) is the corpus in that model's subwords."""

    def build(kind, pair, folder):
        subwords = parent(kind) / "source_subwords", parent(kind) / "target_subwords"
        binarize(toy_text, subwords[0], folder, *pair, target_subwords=subwords[1])

    def folder(kind, *pair):
        return once(f"data-{kind}-{'-'.join(pair)}", lambda out: build(kind, pair, out))

    return folder


def tune(data, folder, *flags, updates=3, **options):
    return train(data, folder, *flags, updates=updates, arch=ARCH, **options)


@torch.no_grad()
def bits_a_token(folder, kind, text):
    """transformers' loss on the validation set."""
    (tokenizer, model), (prefix, forced) = load(folder), PROMPTS[kind]
    sides = ((text / f"valid.{side}").read_text("utf-8").splitlines() for side in ("en", "de"))
    first = [model.config.decoder_start_token_id]
    first += [tokenizer.convert_tokens_to_ids(forced)] if forced else []
    losses = []
    for source, target in zip(*sides, strict=True):
        side = "text_target" if kind.startswith("marian") else "text"
        labels = tokenizer(**{side: target}, add_special_tokens=False).input_ids
        logits = model(
            **tokenizer(prefix + source, return_tensors="pt"),
            decoder_input_ids=torch.tensor([first + labels]),
        ).logits[0, len(first) - 1 :]
        labels = torch.tensor([*labels, tokenizer.eos_token_id])
        losses.append(torch.nn.functional.cross_entropy(logits, labels, reduction="none"))
    return float(torch.cat(losses).mean() / torch.tensor(2).log())


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "marian"])
def test_a_family_learns_and_stays_a_model_of_transformers(
    kind, parent, data, toy_text, sentences, tmp_path
):
    flags = ["--pretrained", parent(kind), "--pretrained-embeddings", "trained", *EXACT]
    log = tune(data(kind, "en", "de"), tmp_path, *flags, "--warmup-updates", 5, updates=30)
    loss, bundle = float(logged(log, "valid")[-1]["valid_nll_loss"]), tmp_path / "bundle"
    assert loss < bits_a_token(parent(kind) / "transformers", kind, toy_text) - 1

    export_bundle([tmp_path / "checkpoint_last.pt"], bundle, None, None)
    assert loss == pytest.approx(bits_a_token(bundle / "transformers", kind, toy_text), abs=2e-3)
    translator = Translator(bundle, beam_size=1, precision="float32", threads=1)
    assert translator.translate(sentences) == greedy(
        bundle / "transformers", kind, sentences, bundle
    )
    licence = Manifest.read(bundle).pretrained["licence"]
    assert licence == ("cc-by-nc-4.0" if kind == "nllb" else "apache-2.0")


@pytest.mark.parametrize("kind", ["marian_many", "nllb", "flan"])
def test_the_packed_step_learns_what_that_of_transformers_does(kind, parent, data, tmp_path):
    flags = ["--pretrained", parent(kind), "--pretrained-embeddings", "trained", *EXACT]
    flags += ["--log-interval", 1, "--warmup-updates", 5]
    packed, stock = (
        logged(tune(data(kind, "en", "de"), tmp_path / name, *flags, *own), "train_inner")
        for name, own in (("packed", []), ("stock", ["--no-tuned-step"]))
    )
    for key in ("nll_loss", "gnorm"):
        expected = [float(entry[key]) for entry in stock]
        assert [float(entry[key]) for entry in packed] == pytest.approx(expected, rel=2e-3)


def test_the_stepwise_method_runs_from_a_public_parent(parent, data, tmp_path):
    first, second = (tmp_path / name / "checkpoint_last.pt" for name in ("first", "second"))
    tune(data("nllb", "fr", "en"), first.parent, "--pretrained", parent("nllb"))
    flags = ["--finetune-from-model", first, "--freeze-encoder"]
    tune(data("nllb", "en", "de"), second.parent, *flags, "--pretrained-embeddings", "trained")
    assert same(weights(first, "encoder"), weights(second, "encoder"))
    assert not same(weights(first, "decoder"), weights(second, "decoder"))

    folder = data("nllb", "fr", "de")
    tune(folder, tmp_path / "third", "--finetune-from-model", second)
    flags = ["--path", tmp_path / "third/checkpoint_last.pt", "--beam", 2, "--max-len-b", 5]
    assert call("fairseq-generate", folder, *TASK, *flags, "--cpu").count("\nH-") == 60


def test_a_resumed_training_in_mixed_precision_ends_as_one_in_one_piece(parent, data, tmp_path):
    folder, flags = data("t5", "en", "de"), ["--bf16", "--no-tuned-step"]
    tune(folder, tmp_path / "whole", "--pretrained", parent("t5"), *flags, updates=4)
    tune(folder, tmp_path / "parts", "--pretrained", parent("t5"), *flags, updates=2)
    log = tune(folder, tmp_path / "parts", *flags, updates=4)  # the parent is not needed now
    assert "torch.bfloat16" in log
    whole, parts = (weights(tmp_path / name / "checkpoint_last.pt") for name in ("whole", "parts"))
    assert same(whole, parts)
    assert {tensor.dtype for tensor in whole.values()} == {torch.float32}
    other = ["--pretrained", parent("flan"), *flags]
    assert "another training" in tune(folder, tmp_path / "parts", *other, updates=6, fails=True)


def test_text_in_other_subwords_is_refused(parent, toy, tmp_path):
    log = tune(toy.en_de, tmp_path, "--pretrained", parent("t5"), fails=True)
    assert "segment the text with its subwords" in log
