"""The step for a GPU is the same training as fairseq's. Without a GPU it runs unrecorded."""

from types import SimpleNamespace

import pytest
import torch
from fairseq.utils import move_to_cuda
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import MODELS, PRE_NORM, gradients, problem
from toy import SMALL, call, logged, same, train_flags, weights

from fairseq_pivot.training.graphed.step import GraphedStep, rounded_up

HAS_GPU = torch.cuda.is_available()
with_a_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
OPTIMIZER = SimpleNamespace(backward=torch.Tensor.backward)


def placed(*arguments, **options):
    model, criterion, batch = problem(*arguments, **options)
    return (model.cuda(), criterion, move_to_cuda(batch)) if HAS_GPU else (model, criterion, batch)


def graphed_gradients(step, model, batches, weight=1):
    model.zero_grad()
    logs = [step(batch, OPTIMIZER, weight)[2] for batch in batches]
    return logs[-1], {n: p.grad.clone() for n, p in model.named_parameters() if p.grad is not None}


@pytest.mark.parametrize("options", MODELS)
@pytest.mark.parametrize(("seed", "sentences", "longest"), [(1, 7, 12), (2, 1, 0), (3, 19, 70)])
def test_loss_and_gradients_are_stock_fairseqs(options, seed, sentences, longest):
    model, criterion, batch = placed(seed, sentences, longest, seed % 2 / 10, seed != 3, **options)
    log, expected = gradients(criterion, model, batch)
    graphed_log, found = graphed_gradients(GraphedStep(model, criterion), model, [batch])
    assert graphed_log == pytest.approx(log, rel=1e-5)
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=5e-4)


@pytest.mark.parametrize("frozen", ["encoder", "decoder"])
def test_batches_of_any_shape_add_up_and_the_next_update_starts_afresh(frozen):
    model, criterion, first = placed(4, **PRE_NORM)
    getattr(model, frozen).requires_grad_(False)
    batches = [first, placed(5, 20, 30)[2], placed(6)[2]]
    each = [gradients(criterion, model, batch, 0.5)[1] for batch in batches]
    expected = {name: sum(own[name] for own in each) for name in each[0]}
    step = GraphedStep(model, criterion)
    for order in (batches, batches[::-1]):
        found = graphed_gradients(step, model, order, 0.5)[1]
        torch.testing.assert_close(found, expected, rtol=1e-3, atol=5e-4)


def test_each_pass_draws_new_dropout_masks():
    model, criterion, batch = placed(7, dropout=0.3, **PRE_NORM)
    step = GraphedStep(model, criterion)
    assert len({step(batch, OPTIMIZER, 1)[2]["loss"] for _ in range(4)}) == 4


@settings(derandomize=True)
@given(st.integers(1, 5000))
def test_a_rounded_size_wastes_little(size):
    assert size <= rounded_up(size, steps=8, multiple=1) <= size * 1.125
    assert rounded_up(size, steps=4, multiple=8) % 8 == 0


def train_on_the_gpu(data, folder, *flags, updates):
    words = train_flags(data, folder, *SMALL, *flags, updates=updates)
    words.remove("--cpu")
    return call("fairseq-train", *words, "--distributed-world-size", 1, cold=True)


@with_a_gpu
@pytest.mark.parametrize("optimizer", ["adam", "muon"])
@pytest.mark.parametrize("precision", [[], ["--fp16", "--fp16-init-scale", 1024], ["--bf16"]])
def test_a_training_ends_at_the_stock_steps_loss(toy, tmp_path, optimizer, precision):
    flags = [*precision, "--optimizer", optimizer, "--dropout", 0, "--clip-norm", 0.5]
    flags += ["--update-freq", 2]
    ours = train_on_the_gpu(toy.fr_en, tmp_path / "ours", *flags, updates=30)
    stock = train_on_the_gpu(toy.fr_en, tmp_path / "stock", *flags, "--no-tuned-step", updates=30)
    assert "as CUDA graphs" in ours
    losses = [float(logged(log, "valid")[-1]["valid_loss"]) for log in (ours, stock)]
    assert losses[0] == pytest.approx(losses[1], rel=0.01)


@with_a_gpu
def test_a_resumed_training_is_the_unbroken_one(toy, tmp_path):
    for name, updates in (("whole", 20), ("parts", 10), ("parts", 20)):
        train_on_the_gpu(toy.fr_en, tmp_path / name, "--bf16", updates=updates)
    assert same(*(weights(tmp_path / name / "checkpoint_last.pt") for name in ("whole", "parts")))
