"""Fixtures that many tests share. Each is built once, also when tests run in several processes."""

import os

import pytest
from filelock import FileLock
from toy import SMALL, Toy, binarize, train

from fairseq_pivot.demo.files import write_corpus
from fairseq_pivot.text.learning import learn_subwords
from fairseq_pivot.text.settings import SubwordSettings

os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """once(name, build) calls build(folder) a single time per test run and returns the folder."""
    root = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        root = root.parent

    def shared(name, build):
        with FileLock(root / f"{name}.lock"):
            if not (root / f"{name}.done").exists():
                build(root / name)
                (root / f"{name}.done").touch()
        return root / name

    return shared


@pytest.fixture(scope="session")
def toy_text(once):
    sizes = {"test": 60, "valid": 60, "train.fr-de": 150, "train.fr-en": 2500, "train.en-de": 2500}
    return once("text", lambda folder: write_corpus(folder, sizes))


@pytest.fixture(scope="session")
def toy(once, toy_text):
    pairs = [("fr", "en"), ("en", "de"), ("fr", "de")]

    def build(folder):
        texts = sorted(toy_text.glob("train.*"))
        learn_subwords(texts, folder / "subwords", SubwordSettings(size=1000), seed=1)
        for pair in pairs:
            binarize(toy_text, folder / "subwords", folder / "-".join(pair), *pair)

    folder = once("toy", build)
    return Toy(toy_text, folder / "subwords", *(folder / "-".join(pair) for pair in pairs))


def trained(once, name, data):
    flags = [*SMALL, "--dropout", 0.05, "--validate-interval", 99, "--save-interval", 99]
    return (
        once(name, lambda folder: train(data, folder, *flags, updates=700)) / "checkpoint_best.pt"
    )


@pytest.fixture(scope="session")
def fr_en(once, toy):
    """A checkpoint that translates the toy corpus well."""
    return trained(once, "fr-en", toy.fr_en)


@pytest.fixture(scope="session")
def en_de(once, toy):
    return trained(once, "en-de", toy.en_de)
