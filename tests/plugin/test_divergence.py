import pytest
from toy import SMALL, train

FP16 = ["--fp16", "--fp16-no-flatten-grads"]  # fairseq flattens them only on a GPU


@pytest.mark.parametrize(
    ("flags", "updates", "sign"),
    [
        ([], 20, "its gradients are NaN or infinite"),
        (["--no-tuned-step"], 20, "its gradients are NaN or infinite"),
        (["--optimizer", "muon", "--warmup-init-lr", 1e30], 1, "its validation loss is nan"),
        ([*FP16, "--fp16-init-scale", 1, "--min-loss-scale", 1], 20, "minimum loss scale"),
        ([*FP16], 20, "overflow in fp16"),
    ],
)
def test_a_diverged_training_says_so_and_saves_no_model(toy, tmp_path, flags, updates, sign):
    log = train(toy.fr_de, tmp_path, *SMALL, "--lr", 1e30, *flags, updates=updates, fails=True)
    last = log.splitlines()[-1]
    assert "The training diverged" in last and sign in last and "(--lr) below 1e+30" in last
    assert not list(tmp_path.glob("checkpoint*"))
