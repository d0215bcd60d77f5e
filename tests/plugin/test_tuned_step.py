"""The tuned step is the same training as fairseq's."""

import pytest
import torch
from problems import MODELS, PRE_NORM, gradients, problem
from toy import SMALL, TASK, call, logged, same, train, weights

from fairseq_pivot.training.tuned import kernels, loss
from fairseq_pivot.training.tuned.step import TunedStep
from fairseq_pivot.transfer.checkpoint import Checkpoint


def assert_as_stock(model, criterion, batch, scale=1.0):
    log, expected = gradients(criterion, model, batch, scale)
    tuned_log, found = gradients(TunedStep(criterion, torch.float32), model, batch, scale)
    assert tuned_log == pytest.approx(log, rel=1e-5)
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=2e-4)


@pytest.mark.parametrize("options", MODELS)
@pytest.mark.parametrize(("seed", "sentences", "longest"), [(1, 7, 12), (2, 1, 0), (3, 16, 70)])
def test_loss_and_gradients_are_stock_fairseqs(options, seed, sentences, longest):
    assert_as_stock(*problem(seed, sentences, longest, seed % 2 / 10, seed != 3, **options))


@pytest.mark.parametrize("side", ["encoder", "decoder"])
def test_with_a_frozen_side_too(side):
    model, criterion, batch = problem(4, **PRE_NORM)
    getattr(model, side).requires_grad_(False)
    assert_as_stock(model, criterion, batch)


def test_with_the_logits_in_several_parts_and_a_scaled_loss_too(monkeypatch):
    monkeypatch.setattr(loss, "LOGITS_AT_ONCE", 2000)
    assert_as_stock(*problem(5, sentences=20, **PRE_NORM), scale=0.5)


def test_bf16_gives_fp32_gradients_close_to_the_exact_ones():
    model, criterion, batch = problem(6, sentences=16, **PRE_NORM)
    log, expected = gradients(criterion, model, batch)
    tuned_log, found = gradients(TunedStep(criterion, torch.bfloat16), model, batch)
    assert tuned_log["loss"] == pytest.approx(log["loss"], rel=2e-3)
    assert {gradient.dtype for gradient in found.values()} == {torch.float32}
    flat = [torch.cat([g.flatten() for g in side.values()]) for side in (found, expected)]
    assert (flat[0] - flat[1]).norm() < 0.05 * flat[1].norm()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("rate", [0.1, 0.3])
def test_masks_drop_at_their_rate_and_independently(dtype, rate):
    torch.manual_seed(1)
    first, second = torch.ones(2, 500, 400, dtype=dtype)
    kernels.drop_(first, rate), kernels.drop_(second, rate)
    assert set(first.unique().tolist()) == {0, 1}
    for kept in (first, second):
        assert kept.float().mean() == pytest.approx(1 - rate, abs=0.004)
    for both in (first * second, first[1:] * first[:-1], first[:, 1:] * first[:, :-1]):
        assert both.float().mean() == pytest.approx((1 - rate) ** 2, abs=0.005)


@pytest.mark.parametrize("activation", ["relu", "gelu"])
def test_every_dropout_has_its_place_rate_and_scale(monkeypatch, activation):
    """With masks that keep everything, all that is left of a dropout is its scale."""
    rates = {"dropout": 0.3, "attention_dropout": 0.1, "activation_dropout": 0.2}
    model, criterion, batch = problem(7, activation_fn=activation, **rates, **PRE_NORM)
    stock_rates, tuned_rates = [], []

    def stock_dropout(values, p, **_):
        stock_rates.append(p)
        return values / (1 - p)

    def keep_all(self, values, rate):
        tuned_rates.append(rate)
        return torch.full_like(kernels.bits(values), -1)

    for module in model.modules():  # this path applies its dropouts through the function below
        module.skip_embed_dim_check = True
    monkeypatch.setattr(torch.nn.functional, "dropout", stock_dropout)
    monkeypatch.setattr(kernels.DropoutMasks, "draw", keep_all)
    assert_as_stock(model, criterion, batch)
    assert tuned_rates == stock_rates
    assert set(tuned_rates) == set(rates.values())


def test_gradients_follow_the_masks():
    """The loss changes along the gradient as fast as the gradient says."""
    rates = {"dropout": 0.3, "attention_dropout": 0.3, "activation_dropout": 0.3}
    model, criterion, batch = problem(8, **rates, **PRE_NORM)

    def step(model, batch):
        torch.manual_seed(1)
        return TunedStep(criterion, torch.float32)(model, batch)

    _, found = gradients(step, model, batch)
    for name, parameter in model.named_parameters():
        if name.endswith(("fc1.weight", "q_proj.weight", "v_proj.weight", "embed_tokens.weight")):
            losses, norm = [], found[name].norm().item()
            for move in (0.01, -0.02, 0.01):
                parameter.data += move * found[name] / norm
                losses.append(step(model, batch)[0].item())
            assert (losses[0] - losses[1]) / 0.02 == pytest.approx(norm, rel=0.03), name


def test_whole_updates_match_the_stock_task_and_either_step_resumes_the_other(toy, tmp_path):
    flags = [*SMALL, "--dropout", 0, "--clip-norm", 0.5, "--weight-decay", 0.1, "--update-freq", 2]
    flags += ["--adam-eps", 1e-5, "--sentence-avg", "--required-batch-size-multiple", 1]
    tuned, stock = tmp_path / "tuned", tmp_path / "stock"
    expected = train(toy.fr_en, stock, *flags, "--task", "translation", updates=9)
    log = train(toy.fr_en, tuned, *flags, "--cpu-precision", "fp32", updates=3)
    assert "the tuned step in fp32" in log
    log = train(toy.fr_en, tuned, *flags, "--no-tuned-step", updates=6)
    assert "stock step, because of --no-tuned-step" in log
    log = train(toy.fr_en, tuned, *flags, "--cpu-precision", "fp32", updates=9)
    last = [weights(folder / "checkpoint_last.pt") for folder in (tuned, stock)]
    torch.testing.assert_close(*last, rtol=0, atol=5e-5)
    scores = [float(logged(text, "valid")[-1]["valid_nll_loss"]) for text in (log, expected)]
    assert scores[0] == pytest.approx(scores[1], abs=0.0011)


def test_the_seed_decides_the_run_and_weights_stay_fp32(toy, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        train(toy.fr_de, tmp_path / name, *SMALL, "--seed", seed, "--cpu-precision", "bf16")
    a, b, c = (weights(tmp_path / name / "checkpoint_last.pt") for name in "abc")
    assert same(a, b)
    assert not same(a, c)
    weight = a["decoder.layers.0.fc1.weight"]
    assert not torch.equal(weight, weight.bfloat16().float())


def test_a_cpu_without_bf16_gets_fp32_and_another_optimizer_its_own_update(toy, tmp_path):
    log = call(
        *("fairseq-train", toy.fr_de, *TASK, "--arch", "pivot_transfer_tiny", *SMALL, "--cpu"),
        *("--optimizer", "nag", "--max-tokens", 512, "--max-update", 3, "--save-dir", tmp_path),
        env={"ONEDNN_MAX_CPU_ISA": "AVX2"},
    )
    assert "the tuned step in fp32" in log
    assert "updating with the stock FairseqNAG" in log


def test_an_option_that_is_not_covered_takes_the_stock_step(toy, tmp_path):
    log = train(toy.fr_de, tmp_path, *SMALL, "--encoder-layerdrop", 0.1, "--ignore-prefix-size", 1)
    assert "stock step, because of --encoder-layerdrop, --ignore-prefix-size" in log
    assert Checkpoint.read(tmp_path / "checkpoint_last.pt").updates == 3
