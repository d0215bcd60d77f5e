"""Fixtures that many tests share. Each is built once, also when tests run in several processes."""

import os

import pytest
from filelock import FileLock
from plans import ONE_CORE
from toy import SMALL, Toy, binarize, train

from fairseq_pivot.demo.files import write_corpus
from fairseq_pivot.experiment.clean_text import split_texts, trials_on
from fairseq_pivot.experiment.config_file import load_config
from fairseq_pivot.experiment.planning.plan import Plan, methods_of, split_step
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


CONFIG = f"""\
languages: {{source: fr, pivot: en, target: de}}
data:
  source_pivot: train.fr-en
  pivot_target: train.en-de
  source_target: train.fr-de
  valid: valid
  test: {{toy: test}}
methods: [direct, cascade, merge, stepwise]
training:
  max_updates: 20
  batch_tokens: 512
  flags: {" ".join(map(str, SMALL))}
"""


@pytest.fixture(scope="session")
def config(once, toy_text):
    """A config for the toy corpus whose stages take a second each."""

    def write(folder):
        folder.mkdir()
        text = CONFIG.replace("data:\n", f"data:\n  root: {toy_text}\n")
        (folder / "toy.yaml").write_text(text)

    return once("config", write) / "toy.yaml"


@pytest.fixture
def planned(config, tmp_path):
    """planned(*overrides) splits the text in `tmp_path` and returns the plan's entries."""

    def entries(*overrides):
        plan, variants = Plan(), load_config(config, overrides).by_variant()
        texts = split_texts(map(split_step, variants.values()), tmp_path, ONE_CORE)
        for (name, variant), text in zip(variants.items(), texts, strict=True):
            plan.add(name, methods_of(variant), trials_on(text, variant, tmp_path, ONE_CORE))
        plan.check_stage_names()
        return plan.entries

    return entries
