"""A toy corpus in fairseq's format, and fairseq's real commands to run on it."""

import atexit
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch

import fairseq_pivot
from fairseq_pivot.experiment.execution.fork_server import ForkServer
from fairseq_pivot.text.dictionary import write_dictionary
from fairseq_pivot.text.segmenting import count_pieces, segmented_lines, write_lines
from fairseq_pivot.text.subwords import load_subwords
from fairseq_pivot.transfer.checkpoint import Checkpoint

PLUGIN = ["--user-dir", Path(fairseq_pivot.__file__).parent]
TASK = [*PLUGIN, "--task", "pivot_transfer"]
SMALL = [
    *("--encoder-layers", 1, "--decoder-layers", 1),
    *("--encoder-embed-dim", 64, "--encoder-ffn-embed-dim", 128),
]
TRAINING = [
    *("--optimizer", "adam", "--adam-betas", "(0.9, 0.98)", "--max-tokens", 512),
    *("--criterion", "label_smoothed_cross_entropy", "--label-smoothing", 0.1),
    *("--lr-scheduler", "inverse_sqrt", "--lr", 0.008, "--warmup-updates", 50),
    *("--no-epoch-checkpoints", "--log-format", "json", "--cpu"),
]
PATIENCE = 1800  # seconds
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
}


def call(*command, fails=False, env=None, cold=False, **options):
    """Run a command of this environment and return all that it printed.

    Unless `cold`, one with the plugin is forked, and so finds the plugin imported.
    """
    program, *flags = map(str, command)
    plain = not (cold or env) and options.keys() <= {"cwd"} and sys.platform == "linux"
    if plain and program.startswith("fairseq-") and "--user-dir" in flags:
        module = program.replace("fairseq-", "fairseq_cli.")
        status, output = forked(fork_server(), module, *flags, **options)
    else:
        done = subprocess.run(
            [program, *flags],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env=os.environ | ENVIRONMENT | (env or {}),
            timeout=PATIENCE,
            **options,
        )
        status, output = done.returncode, done.stdout
    assert (status != 0) == fails, output[-4000:]
    return output


@cache
def fork_server():
    """As in a run, this saves each of fairseq's commands its imports."""
    server = ForkServer(os.getpgid(0))
    atexit.register(server.close)
    return server


def forked(server, *words, cwd=Path(), threads=1):
    """The exit status and output of `python -m WORDS`."""
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as log:
        poll = server.start(words, cwd, Path(log.name), threads)
        deadline = time.monotonic() + PATIENCE
        while (ending := poll()) is None:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return ending.status, log.read()


def train_flags(data, save_dir, *flags, updates=3, arch="pivot_transfer_tiny"):
    own = ["--arch", arch, "--save-dir", save_dir, "--max-update", updates]
    return list(map(str, [data, *TASK, *TRAINING, *own, *flags]))


def train(data, save_dir, *flags, updates=3, arch="pivot_transfer_tiny", **options):
    flags = train_flags(data, save_dir, *flags, updates=updates, arch=arch)
    return call("fairseq-train", *flags, **options)


def logged(log, tag):
    """The JSON entries that fairseq logged under `tag`."""
    mark = f"| {tag} | {{"
    return [json.loads("{" + line.split(mark)[1]) for line in log.splitlines() if mark in line]


def weights(checkpoint, side=""):
    """Without the uninitialised buffer that the official fairseq keeps only for its type."""
    tensors = Checkpoint.read(checkpoint).state["model"].items()
    return {n: t for n, t in tensors if n.startswith(side) and not n.endswith("._float_tensor")}


def same(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[k], other[k]) for k in one)


@dataclass(frozen=True)
class Toy:
    text: Path  # train.fr-en.fr, ..., valid.fr, test.fr, and so for en and de
    subwords: Path
    fr_en: Path  # data folders; fr and en share a source dictionary
    en_de: Path
    fr_de: Path


def binarize(
    text, subwords, folder, source, target, joined=False, shuffle=False, target_subwords=None
):
    """Make a data folder with fairseq-preprocess."""
    folder.mkdir(parents=True)
    models = dict.fromkeys(("fr", "en", "de"), load_subwords(subwords))
    models[target], pair = load_subwords(target_subwords or subwords), f"{source}-{target}"
    counts = {language: Counter() for language in ("fr", "en", "de")}
    for file in sorted([*text.glob("train.*"), *text.glob("valid.*"), *text.glob("test.*")]):
        model = models[file.suffix[1:]]
        counts[file.suffix[1:]] += count_pieces(model, [file])
        write_lines(segmented_lines(model, [file]), folder / file.name)
        if "-" in file.name and pair not in file.name:  # fairseq would take it for the pair
            (folder / file.name).unlink()
    sides = {"source": counts["fr"] + counts["en"], "target": counts[target]}
    if joined:
        sides = dict.fromkeys(sides, sum(counts.values(), Counter()))
    for side, pieces in sides.items():
        draw = random.Random(1)
        write_dictionary(
            {p: draw.randrange(99) for p in pieces} if shuffle else pieces, folder / side
        )
    call(
        *("fairseq-preprocess", *TASK, "-s", source, "-t", target, "--destdir", "."),
        *("--trainpref", f"train.{pair}", "--validpref", "valid", "--testpref", "test"),
        *("--srcdict", "source", "--tgtdict", "target"),
        cwd=folder,
    )
    return folder
