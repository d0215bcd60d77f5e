import re
from pathlib import Path

import pytest
from plans import stage

from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.config import TrainingSettings
from fairseq_pivot.experiment.config_file import load_config
from fairseq_pivot.experiment.planning.choices import (
    MODELS,
    choose_hyperparameters,
    choose_model,
    choose_subword_size,
)
from fairseq_pivot.experiment.run_folder import kept_choices

LEAST = "languages: {source: fr, pivot: en, target: de}\ndata: {source_pivot: é, pivot_target: b}\n"


def load(folder, text, *overrides, encoding="utf-8"):
    (folder / "c.yaml").write_bytes(text.encode(encoding))
    return load_config(folder / "c.yaml", overrides)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    windows = load(tmp_path, (LEAST + "training:\n").replace("\n", "\r\n"), encoding=encoding)
    assert windows == load(tmp_path, LEAST)


def test_paths_start_at_the_file_or_at_the_working_folder(tmp_path):
    config = load(tmp_path, LEAST + "subwords: {model: m}", "data.valid=no: 1", "data.test.a=t")
    assert (config.data.root, config.subwords.model) == (tmp_path, tmp_path / "m")
    assert config.data.valid == (str(Path.cwd() / "no: 1"),)
    assert config.data.test == {"a": str(Path.cwd() / "t")}
    assert load(tmp_path, LEAST, "data.root=x").data.root == Path.cwd() / "x"


def test_overrides_replace_add_and_remove(tmp_path):
    config = load(
        tmp_path,
        LEAST + "model: base\nseeds: [1, 2]",
        *("model=null", "seeds=3", "methods=[merge, merge]", "training.learning_rate=1e-3"),
        "training.stages.finetune.flags=--adam-betas '(0.9, 0.99)'",
    )
    assert (config.model, config.seeds, config.methods) == (None, (3,), ("merge",))
    assert config.training.learning_rate == 0.001
    assert config.training.stages["finetune"].flags == ("--adam-betas", "(0.9, 0.99)")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LEAST + "method: [merge]", "unknown key 'method'; did you mean 'methods'?"),
        (LEAST + "training: {max_update: 5}", "training: unknown key 'max_update'; did you mean"),
        (LEAST + "training: {max_updates: 0}", "training.max_updates: Input should be greater"),
        (LEAST + "training: {flags: --seed 3}", "--seed cannot be given here: set seeds"),
        (LEAST + "training: {flags: --stop-time-hours 1}", "would count as done"),
        (LEAST + "variants: {a: {modle: base}}", "variant 'a': unknown key 'modle'"),
        (LEAST + "variants: {a: {languages.target: it}}", "cannot change the source, the target"),
        (LEAST + "model: tiny\nmodel: base", 'duplicate key "model"'),
        (LEAST + "training: {flags: --max-update=9}", "cannot be given here: set max_updates"),
        (LEAST + "seeds: [1", "not valid YAML"),
        (LEAST.split("\n")[0], "data: Field required"),
        ("- a", "must hold `key: value` lines"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(PivotError, match=re.escape(message)):
        load(tmp_path, text)


@pytest.mark.parametrize("path", sorted((Path(__file__).parents[2] / "configs").glob("*.yaml")))
def test_the_configs_that_we_ship_load(path):
    assert load_config(path).languages.source


@pytest.mark.parametrize("gpu", [False, True])
def test_choices_grow_with_the_data(gpu):
    sizes = [10**n for n in range(2, 10)]
    models = [choose_model(tokens, gpu) for tokens in sizes]
    assert list(dict.fromkeys(models)) == ["compact", "low_resource", "base"][: 2 + gpu]
    assert [choose_subword_size(n) for n in sizes] == sorted(map(choose_subword_size, sizes))
    seen = []
    for tokens, model in zip(sizes, models, strict=True):
        schedule = choose_hyperparameters("direct", tokens, MODELS[model], gpu, TrainingSettings())
        assert 0 < schedule.warmup_updates < schedule.max_updates
        seen.append(schedule.max_updates * schedule.batch_tokens)
        assert seen[-1] > 3 * tokens
    assert seen == sorted(seen)


def test_a_longer_training_gets_more_dropout_and_larger_batches():
    short, usual, long = (
        choose_hyperparameters(
            "direct", 250_000, MODELS["compact"], False, TrainingSettings(effort=e)
        )
        for e in (0.2, 1, 9)
    )
    assert 0 < short.dropout < usual.dropout < long.dropout == 0.3
    assert short.batch_tokens == usual.batch_tokens < long.batch_tokens


def test_a_stage_setting_wins_and_flags_add_up():
    stages = {"finetune": {"max_updates": 7, "flags": "--b"}}
    settings = TrainingSettings(max_updates=9, dropout=0.2, flags="--a", stages=stages)
    own, other = (
        choose_hyperparameters(s, 10**5, MODELS["tiny"], False, settings)
        for s in ("finetune", "direct")
    )
    assert (own.max_updates, own.dropout, own.flags) == (7, 0.2, ("--a", "--b"))
    assert (other.max_updates, other.flags) == (9, ("--a",))


def test_a_users_metric_is_not_maximized_in_place_of_ours(planned):
    (entry,) = planned("methods=direct", "training.flags=--best-checkpoint-metric=nll_loss")
    assert "--maximize-best-checkpoint-metric" not in stage(entry, "direct").flags()


@pytest.mark.parametrize(
    "given",
    [
        {"max_updates": 4000, "learning_rate": 0.02, "dropout": 0.3, "warmup_updates": 900},
        {"max_updates": 4000, "flags": "--lr 0.02 --dropout=0.3 --warmup-updates 900"},
        {"stages": {"combined": {"max_updates": 4000, "learning_rate": 0.02, "dropout": 0.3}}},
    ],
)
def test_the_cooldown_stays_short_and_gentle_whatever_is_set_for_its_parent(given):
    def chosen(name, **more):
        return choose_hyperparameters(
            name, 10**6, MODELS["tiny"], False, TrainingSettings(**given | more)
        )

    parent, end = chosen("combined"), chosen("cooldown")
    assert (parent.max_updates, parent.learning_rate, parent.dropout) == (4000, 0.02, 0.3)
    assert (end.max_updates, end.learning_rate, end.dropout) == (400, 0.003, 0.05)
    assert (end.warmup_updates, end.flags) == (80, ())
    assert chosen("cooldown", stages={"cooldown": {"max_updates": 7}}).max_updates == 7


def test_words_that_old_yaml_took_for_booleans_are_language_codes(tmp_path):
    text = LEAST.replace("fr", "yes").replace("en,", "no,") + "both_directions: yes"
    config = load(tmp_path, text, "languages.target=on", "data.test={2019-01-31: news}")
    assert dict(config.languages) == {"source": "yes", "pivot": ("no",), "target": "on"}
    assert config.both_directions
    assert list(config.data.test) == ["2019-01-31"]


def test_a_variant_changes_only_the_settings_that_it_names(tmp_path):
    text = """training: {dropout: 0.1, effort: 2}
variants:
  plain:
  dotted: {training.dropout: 0.2, data.source_target: more}
  nested: {training: {dropout: 0.3, effort: null}}
  gone: {}
"""
    overrides = ["model=base", "variants.gone=null", "variants.new.data.valid=v"]
    variants = load(tmp_path, LEAST + text, *overrides).variants
    assert {name: (v.training.dropout, v.training.effort) for name, v in variants.items()} == {
        "plain": (0.1, 2),
        "dotted": (0.2, 2),
        "nested": (0.3, None),
        "new": (0.1, 2),
    }
    assert {variant.model for variant in variants.values()} == {"base"}
    assert variants["dotted"].data.root == tmp_path
    assert variants["new"].data.valid == (str(Path.cwd() / "v"),)


def test_other_hardware_changes_no_choice(tmp_path):
    assert kept_choices(tmp_path, 2 * 10**6, gpu=False) == ("compact", False)  # a dry run
    assert kept_choices(tmp_path, 2 * 10**6, gpu=True) == ("low_resource", True)
    (tmp_path / "steps/train.direct").mkdir(parents=True)
    assert kept_choices(tmp_path, 2 * 10**6, gpu=False) == ("low_resource", True)
    assert kept_choices(tmp_path, 2 * 10**6 + 1, gpu=False) == ("low_resource", True)


def test_a_run_folder_of_a_later_release_is_refused(tmp_path):
    (tmp_path / "run.json").write_text('{"format": 99}')
    with pytest.raises(PivotError, match="format version 99"):
        kept_choices(tmp_path, 1000, gpu=False)
