"""Noise, denoising and Muon."""

import random

import pytest
import torch
from fairseq.data import Dictionary, LanguagePairDataset, data_utils
from toy import SMALL, logged, same, train, weights

from fairseq_pivot.errors import PivotError
from fairseq_pivot.training import muon
from fairseq_pivot.training.denoising import Denoising
from fairseq_pivot.training.noise import Noise, Rates

WORDS = 20
NOTATIONS = {
    "sentencepiece": lambda n: [f"▁{n}", f"a{n}", f"b{n}"][: 1 + n % 3],
    "joiners": lambda n: [f"{n}@@", f"a{n}@@", f"b{n}"][2 - n % 3 :],
}


def noised(notation, rates, left_pad=True, sentences=2000):
    """Each sentence is the words 0, 1, 2...; they come back as numbers, and a blank as None."""
    dictionary = Dictionary()
    words = [tuple(map(dictionary.add_symbol, NOTATIONS[notation](n))) for n in range(WORDS)]
    row = torch.tensor([*(piece for word in words for piece in word), dictionary.eos()])
    tokens = data_utils.collate_tokens([row] * sentences + [row[-1:]], 1, left_pad=left_pad)
    result = Noise(dictionary, rates, left_pad)(tokens, torch.arange(len(tokens)) > 0)
    assert (result[:, -1 if left_pad else 0] != 1).all()
    read = []
    for line in result.tolist():
        *pieces, last = (piece for piece in line if piece != 1)
        assert last == dictionary.eos()
        read.append([])
        while pieces:
            word = next(
                w for w in [*words, (3,)] if tuple(pieces[: len(w)]) == w
            )  # only whole ones
            read[-1].append(words.index(word) if word in words else None)
            del pieces[: len(word)]
    assert (read[0], read[-1]) == (list(range(WORDS)), [])
    return read[1:-1]


@pytest.mark.parametrize(("notation", "left_pad"), [("sentencepiece", True), ("joiners", False)])
def test_noise_has_its_stated_rates_on_whole_words(notation, left_pad):
    torch.manual_seed(1)
    lines = noised(notation, Rates(drop=0.1, blank=0.2, move=0), left_pad)
    words = [word for line in lines for word in line]
    assert len(words) / len(lines) / WORDS == pytest.approx(0.9, abs=0.01)
    assert words.count(None) / len(lines) / WORDS == pytest.approx(0.2, abs=0.01)

    lines = noised(notation, Rates(drop=0, blank=0, move=3), left_pad)
    assert all(sorted(line) == list(range(WORDS)) for line in lines)
    assert {abs(word - place) for line in lines for place, word in enumerate(line)} == {0, 1, 2, 3}


def test_no_sentence_loses_every_word_and_impossible_rates_are_refused():
    assert all(noised("sentencepiece", Rates(drop=1, blank=0, move=0), sentences=5))
    with pytest.raises(PivotError, match="at most 1"):
        Rates(drop=0.6, blank=0.6, move=0)


def corpus(source_words="abcdefghij"):
    draw, source, target = random.Random(1), Dictionary(), Dictionary()
    for word in ["x", "y", *source_words]:
        source.add_symbol(word)
    sides = [
        [d.encode_line(" ".join(draw.choices(words, k=12))).long() for _ in range(20)]
        for d, words in ((source, "xy"), (target, "abcdefghij"))
    ]
    return LanguagePairDataset(sides[0], [13] * 20, source, sides[1], [13] * 20, target)


def test_denoising_adds_a_copy_of_each_target_with_fresh_noise_and_leaves_the_pairs(monkeypatch):
    pairs = corpus()
    pairs.src, pairs.tgt = (SizedList(side) for side in (pairs.src, pairs.tgt))
    denoising = Denoising(pairs, Rates(0.1, 0.1, 3))
    batch = denoising.dataset.collater([denoising.dataset[row] for row in range(40)])

    def sources(batch):
        rows = zip(batch["id"].tolist(), batch["net_input"]["src_tokens"], strict=True)
        return [pairs.src_dict.string(tokens[tokens != 1]) for _, tokens in sorted(rows)]

    clean, first, second = map(sources, [batch, *map(denoising.with_noise, [batch] * 2)])
    assert clean[20:] == [pairs.tgt_dict.string(sentence) for sentence in pairs.tgt]
    assert clean[:20] == first[:20] == second[:20]
    assert all(
        len(set(versions)) == 3
        for versions in zip(clean[20:], first[20:], second[20:], strict=True)
    )
    noisy = denoising.with_noise(batch)
    assert torch.equal(noisy["target"], torch.stack(pairs.tgt * 2)[noisy["id"]])


class SizedList(list):
    sizes = torch.full((20,), 13).numpy()


def test_denoising_needs_the_target_language_in_the_source_dictionary():
    with pytest.raises(PivotError, match="the source dictionary lacks"):
        Denoising(corpus("abc"), Rates(0.1, 0.1, 3))


@pytest.mark.parametrize("shape", [(32, 32), (16, 64), (64, 16)])
def test_muons_update_is_that_of_torchs_own(shape, monkeypatch):
    """Both get an iteration that converges, since their usual ones stop at different errors."""
    exact = {"ns_coefficients": (1.875, -1.25, 0.375), "ns_steps": 15}
    monkeypatch.setattr(muon, "_QUINTICS", [exact["ns_coefficients"]] * exact["ns_steps"])
    torch.manual_seed(1)
    ours, theirs = (torch.nn.Parameter(start.clone()) for start in [torch.randn(shape)] * 2)
    ours.param_group = muon.NAME
    options = {"lr": 0.1, "weight_decay": 0.1, "momentum": 0.9}
    optimizers = (
        muon.BatchedMuon([{"params": [ours], **options}]),
        torch.optim.Muon([theirs], adjust_lr_fn="match_rms_adamw", **options, **exact),
    )
    for _ in range(3):
        ours.grad, theirs.grad = (g.clone() for g in [torch.randn(shape)] * 2)
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0.01)


@pytest.mark.parametrize("size", [1e-6, 1, 1e4])
@pytest.mark.parametrize("shape", [(32, 32), (16, 64), (64, 16)])
def test_muon_brings_singular_values_near_one_and_keeps_their_directions(shape, size):
    torch.manual_seed(1)
    left, values, right = torch.linalg.svd(torch.randn(3, *shape), full_matrices=False)
    values = size * torch.logspace(0, -1.3, values.size(1))
    found = muon.orthogonalised(left * values @ right)
    assert torch.linalg.matrix_norm(found - left @ right, 2).max() < 0.35


def test_a_training_with_both_learns_and_resumes_to_the_same_model(toy, tmp_path):
    flags = [*SMALL, "--optimizer", "muon", "--denoise"]
    flags += ["--validate-interval-updates", 20]
    log = train(toy.fr_en, tmp_path / "whole", *flags, updates=40)
    first, last = (float(entry["valid_nll_loss"]) for entry in logged(log, "valid"))
    assert last < first - 1
    for updates in (20, 40):
        train(toy.fr_en, tmp_path / "parts", *flags, updates=updates)
    assert same(*(weights(tmp_path / name / "checkpoint_last.pt") for name in ("whole", "parts")))


def test_they_train_on_the_step_that_a_gpu_takes(toy, tmp_path):
    flags = [*SMALL, "--optimizer", "muon", "--denoise", "--max-tokens", 128]
    log = train(toy.fr_en, tmp_path, *flags, "--fp16", "--fp16-init-scale", 1, updates=2)
    assert "stock step, because of --fp16" in log
    state = torch.load(tmp_path / "checkpoint_last.pt")["last_optimizer_state"]["state"]
    assert {"momentum", "exp_avg"} <= {key for entry in state.values() for key in entry}
