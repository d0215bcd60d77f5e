import pytest
from plans import ONE_CORE
from toy import SMALL

from fairseq_pivot.experiment.clean_text import split_texts, trials_on
from fairseq_pivot.experiment.config_file import load_config
from fairseq_pivot.experiment.planning.plan import Plan, methods_of, split_step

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
