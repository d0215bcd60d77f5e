"""Freezing, resuming and saving."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from toy import ENVIRONMENT, SMALL, TASK, call, same, train, train_flags, weights

from fairseq_pivot.transfer.checkpoint import Checkpoint

LAST = "checkpoint_last.pt"


def frozen(side, parent):
    return ["--encoder-checkpoint", parent, "--decoder-checkpoint", parent, f"--freeze-{side}"]


def assert_only_the_other_side_moved(child, parent, side):
    ours, theirs = weights(child), weights(parent)
    for name in ours:
        fixed = name.startswith(side) or name.endswith("version")
        if not name.endswith("k_proj.bias"):  # its gradient is zero up to rounding
            assert torch.equal(ours[name], theirs[name]) == fixed, name
    assert same(weights(child, side), weights(parent, side))


@pytest.mark.parametrize(
    ("side", "flags"),
    [
        ("encoder", []),
        ("decoder", []),
        ("encoder", ["--no-tuned-step"]),
        ("decoder", ["--fp16", "--fp16-init-scale", 1, "--fp16-no-flatten-grads"]),
        ("encoder", ["--bf16"]),
    ],
)
def test_a_frozen_side_stays_bit_identical_through_a_resume(toy, en_de, tmp_path, side, flags):
    for updates in (3, 6):
        log = train(
            toy.fr_de,
            tmp_path,
            *frozen(side, en_de),
            "--weight-decay",
            0.1,
            *flags,
            updates=updates,
        )
    assert "Loaded checkpoint" in log
    assert_only_the_other_side_moved(tmp_path / LAST, en_de, side)


def train_in_two_processes(data, folder, *flags, updates):
    flags += ("--distributed-world-size", 2, "--distributed-backend", "gloo")
    flags += ("--distributed-init-method", f"file://{folder.parent}/rendezvous-{updates}")
    flags += ("--distributed-no-spawn", "--ddp-backend", "legacy_ddp")
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}

    def rank(number):
        return train(
            data, folder, *flags, "--distributed-rank", number, updates=updates, env=loopback
        )

    with ThreadPoolExecutor(2) as pool:
        first, _ = pool.map(rank, [0, 1])
    return first


def test_two_processes_freeze_resume_and_sum_their_gradients(toy, en_de, tmp_path):
    flags = [*frozen("encoder", en_de), "--dropout", 0, "--cpu-precision", "fp32"]
    for updates in (2, 5):
        log = train_in_two_processes(toy.fr_de, tmp_path / "two", *flags, updates=updates)
    assert "training on 2 devices" in log
    assert "tuned step" in log
    assert "Loaded checkpoint" in log
    assert_only_the_other_side_moved(tmp_path / "two" / LAST, en_de, "encoder")

    train(toy.fr_de, tmp_path / "one", *flags, "--update-freq", 2, updates=5)
    name = "decoder.layers.0.fc1.weight"
    torch.testing.assert_close(*(weights(tmp_path / run / LAST)[name] for run in ("two", "one")))


def test_a_child_resumes_exactly_and_translates_without_its_parents(toy, fr_en, en_de, tmp_path):
    parents = [shutil.copy(p, tmp_path / name) for p, name in ((fr_en, "a.pt"), (en_de, "b.pt"))]
    flags = ["--encoder-checkpoint", parents[0], "--decoder-checkpoint", parents[1]]
    flags += ["--attention-dropout", 0.1, "--activation-dropout", 0.1]
    train(toy.fr_de, tmp_path / "unbroken", *flags, updates=12)
    train(toy.fr_de, tmp_path / "resumed", *flags, updates=7)
    for parent in parents:
        parent.unlink()
    train(toy.fr_de, tmp_path / "resumed", *flags, updates=12)
    assert same(weights(tmp_path / "resumed" / LAST), weights(tmp_path / "unbroken" / LAST))

    path = tmp_path / "resumed" / LAST
    output = call("fairseq-generate", toy.fr_de, *TASK, "--path", path, "--max-len-b", 20)
    assert output.count("\nH-") == 60


def test_a_stock_architecture_with_shared_embeddings_resumes(shuffled, tmp_path):
    for updates in (2, 4):
        train(
            shuffled, tmp_path, "--share-all-embeddings", arch="transformer_tiny", updates=updates
        )
    assert Checkpoint.read(tmp_path / LAST).updates == 4


@pytest.mark.parametrize("name", [LAST, "checkpoint_best.pt"])
def test_a_finished_training_is_left_as_it_is(toy, en_de, tmp_path, name):
    shutil.copy(en_de, tmp_path / name)
    assert "this training is finished" in train(toy.en_de, tmp_path, updates=700)
    assert (tmp_path / name).read_bytes() == en_de.read_bytes()


@pytest.mark.parametrize("name", [LAST, "checkpoint_best.pt"])
def test_a_folder_of_another_language_pair_is_refused(toy, en_de, tmp_path, name):
    shutil.copy(en_de, tmp_path / name)
    assert "its language pair is en-de, not fr-de" in train(toy.fr_de, tmp_path, fails=True)
    assert (tmp_path / name).read_bytes() == en_de.read_bytes()


def test_a_folder_of_another_training_is_refused(toy, shuffled, fr_en, en_de, tmp_path):
    train(toy.fr_de, tmp_path, *frozen("encoder", en_de))
    for data, flags, reason in [
        (toy.fr_de, [], "it has encoder frozen, and this command has nothing frozen"),
        (shuffled, frozen("encoder", en_de), "its encoder has another dictionary"),
        (toy.fr_de, frozen("encoder", fr_en), "did not start from what --encoder-checkpoint"),
    ]:
        assert reason in train(data, tmp_path, *flags, updates=6, fails=True)


def test_a_newer_format_is_refused(toy, en_de, tmp_path):
    checkpoint = Checkpoint.read(en_de)
    checkpoint.record["format"] = 99
    torch.save(checkpoint.state, tmp_path / LAST)
    assert "Upgrade fairseq-pivot" in train(toy.en_de, tmp_path, fails=True)


def test_a_kill_while_the_last_checkpoint_is_written_leaves_it_whole(toy, tmp_path):
    train(toy.fr_de, tmp_path, *SMALL, updates=2)
    before = (tmp_path / LAST).read_bytes()
    # fairseq writes the first of a checkpoint's names itself, and copies that to the others.
    program = """
import os, shutil, signal
from fairseq_cli.train import cli_main

def die_halfway(source, destination):
    with open(source, "rb") as whole, open(destination, "wb") as torn:
        torn.write(whole.read(1000))
    os.kill(os.getpid(), signal.SIGKILL)

shutil.copyfile = die_halfway
cli_main()
"""
    flags = train_flags(toy.fr_de, tmp_path, "--save-interval-updates", 3, updates=4)
    killed = subprocess.run(
        [sys.executable, "-c", program, *flags], env=os.environ | ENVIRONMENT, capture_output=True
    )
    assert killed.returncode == -signal.SIGKILL
    assert (tmp_path / LAST).read_bytes() == before
    train(toy.fr_de, tmp_path, updates=4)
    assert Checkpoint.read(tmp_path / LAST).updates == 4
