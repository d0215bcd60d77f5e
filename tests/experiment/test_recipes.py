"""What each method plans, and the text that its stages get."""

from contextlib import closing
from dataclasses import replace

import pytest
from runs import run

from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment import plan
from fairseq_pivot.experiment import trial as trial_module
from fairseq_pivot.experiment.config import load_config
from fairseq_pivot.experiment.local import Local, share_cores
from fairseq_pivot.experiment.machine import Machine
from fairseq_pivot.experiment.recipes import RECIPES
from fairseq_pivot.experiment.runner import run_steps
from fairseq_pivot.experiment.steps import Resources, in_order
from fairseq_pivot.experiment.texts import CleanText

ALL = f"methods=[{', '.join(RECIPES)}]"


@pytest.fixture(scope="session")
def extras(toy_text):
    return [
        f"data.upper_bound={toy_text}/train.fr-de",
        f"data.target_text={toy_text}/train.fr-de.de",
    ]


@pytest.fixture
def planned(config, tmp_path):
    def entries(*overrides):
        settings = load_config(config, overrides)
        split = plan.split_step(settings)
        assert not run_steps([split], tmp_path, Machine(1, ()))
        return plan.entries(settings, CleanText(split, tmp_path), "tiny", gpu=False)

    return entries


def trainings(*entries):
    steps = in_order(step for entry in entries for step in entry.steps)
    return sorted(step.label.removeprefix("train.") for step in steps if step.updates)


def stage(entry, name):
    return next(stage for stage in reversed(entry.trial.stages.values()) if stage.name == name)


def test_all_methods_together_train_each_common_stage_once(planned, extras):
    entries = planned(ALL, *extras)
    assert [entry.method for entry in entries] == list(RECIPES)
    labels = trainings(*entries)
    for shared in ("source_pivot.fr-en", "pivot_target.en-de", "pivot_source.en-fr"):
        assert labels.count(shared) == 1
    assert labels.count("finetune.fr-de") == 4


def test_with_no_direct_pairs_every_pivot_method_still_ends_in_a_source_target_model(planned):
    entries = planned(ALL, "data.source_target=null")
    assert {entry.method for entry in entries} == set(RECIPES) - {"direct", "upper_bound"}
    assert "finetune.fr-de" not in trainings(*entries)
    for entry in entries:
        assert entry.method == "cascade" or entry.system.bundles[0].label.endswith(".fr-de")


def test_plain_target_text_goes_back_through_the_pivot(planned, extras):
    (without,), (entry,) = (planned("methods=back_translation", *more) for more in ([], extras))
    assert set(trainings(entry)) - set(trainings(without)) == {"target_pivot.de-en"}
    (step,) = (step for step in in_order(entry.steps) if step.label == "translate.de-fr")
    assert stage(entry, "pivot_target").step.name == stage(without, "pivot_target").step.name
    assert [need.label[-5:] for need in step.needs] == ["de-en", "en-fr"]


def test_a_long_text_is_translated_in_parts_that_cover_it(planned, monkeypatch):
    monkeypatch.setattr(trial_module, "LINES_PER_STEP", 1000)
    (entry,) = planned("methods=teacher_student")
    parts = [step.arguments for step in in_order(entry.steps) if step.label == "translate.en-de"]
    assert [(part["start"], part["lines"]) for part in parts] == [
        (n, 1000) for n in (0, 1000, 2000)
    ]


def test_many_to_many_tags_all_but_the_target_and_repeats_the_few_direct_pairs(planned, tmp_path):
    (entry,) = planned("methods=multilingual")
    step = stage(entry, "multilingual").segmented
    assert not run_steps([step], tmp_path, Machine(1, ()))
    folder = step.folder(tmp_path)
    firsts = [line.split()[0] for line in (folder / "train.fr").read_text().splitlines()]
    assert len(firsts) == len((folder / "train.de").read_text().splitlines()) == 4 * 2500 + 8 * 150
    assert (firsts.count("<2en>"), firsts.count("<2fr>")) == (2 * 2500, 2500 + 4 * 150)
    assert "<2" not in (folder / "valid.fr").read_text()
    for side in ("fr", "de"):
        known = (folder / f"dict.{side}.txt").read_text().split()[::2]
        assert set((folder / f"train.{side}").read_text().split()) == set(known)


def test_each_size_learns_its_subwords_from_its_own_sample(planned, tmp_path):
    small, large = planned("methods=stepwise", "pivot_sizes=[40, 400]")
    for entry in (small, large):
        (step,) = (step for step in in_order(entry.steps) if step.label == "subwords.pivot")
        assert not run_steps([step], tmp_path, Machine(1, ()))
        counts = (step.folder(tmp_path) / "dict.en.txt").read_text().split()
        starts = sum(
            int(n) for piece, n in zip(counts[::2], counts[1::2], strict=True) if piece[0] == "▁"
        )
        texts = [(need.folder(tmp_path) / "sample.en").read_text() for need in step.needs]
        assert [text.count("\n") for text in texts] == [entry.trial.pivot_size] * 2
        assert starts == sum(len(text.split()) for text in texts)


def test_subwords_for_each_stage_follow_the_thesis(planned):
    (entry,) = planned("methods=stepwise", "subwords.per_stage=true")
    first, second, third = entry.trial.stages.values()
    learnt = [sorted(stage.writes.step.arguments["train"]) for stage in (first, second, third)]
    assert learnt == [["en", "fr"], ["de"], ["de", "fr"]]
    assert second.reads == first.reads == replace(first.writes, languages=("en", "fr"))
    assert third.reads.step is third.writes.step


def test_the_upper_bound_has_its_own_model_and_trains_once_for_a_sweep(planned, extras):
    sweep = ["methods=[stepwise, upper_bound]", "pivot_sizes=[100, 200]", "upper_bound.model=base"]
    entries = planned(*sweep, *extras)
    assert [(e.method, e.trial.model) for e in entries if not e.trial.pivot] == [
        ("upper_bound", "base")
    ]
    with pytest.raises(PivotError, match=r"data\.upper_bound"):
        planned("methods=upper_bound")


def test_a_method_can_have_seeds_of_its_own(planned):
    entries = planned("methods=[stepwise, cascade]", "seeds=[1, 2]", "method_seeds.cascade=[2]")
    assert [(e.method, e.trial.seed) for e in entries] == [
        ("stepwise", 1),
        ("stepwise", 2),
        ("cascade", 2),
    ]


def test_a_training_that_runs_alone_gets_every_core(planned):
    entries = planned("methods=[direct, cascade, combined]", "training.max_updates=null")
    steps = in_order(step for entry in entries for step in entry.steps)
    threads = share_cores(steps, 2)
    assert {step.label for step in steps if threads.get(step.name) == 2} == {
        "train.combined.fr-de",
    }


def test_several_gpus_share_each_batch(planned, tmp_path):
    (entry,) = planned("methods=direct", "training.batch_tokens=8192")
    step = stage(entry, "direct").step
    step.folder(tmp_path).mkdir()
    step.write_command(tmp_path, Resources(threads=4, gpus=4, visible=None))
    script = (step.folder(tmp_path) / "command.sh").read_text()
    assert {"--fp16", "--max-tokens=2048", "--distributed-world-size=4"} <= set(script.split())
    assert "CUDA_VISIBLE_DEVICES" not in script
    assert step.most_gpus == 8


def test_a_users_precision_takes_the_place_of_fp16(planned):
    (entry,) = planned("methods=direct", "training.flags=--bf16")
    words = stage(entry, "direct").step.words(gpus=1)
    assert "--bf16" in words
    assert "--fp16" not in words


def test_no_more_trainings_start_than_fit_into_memory(planned, tmp_path):
    class Small(Machine):
        most_trainings = 1

    (entry,) = planned("methods=cascade")
    first, second = (stage(entry, name) for name in ("source_pivot", "pivot_target"))
    machine = Small(cores=8, gpus=())
    with closing(Local(in_order(entry.steps), tmp_path, machine, warm=False)) as local:
        first.step.folder(tmp_path).mkdir(parents=True)
        assert local.offer(second.step)
        local.start(first.step, Resources(threads=1))
        assert not local.offer(second.step)
        assert local.offer(second.segmented)


def test_the_model_is_chosen_for_the_samples_and_not_the_whole_corpus(config, planned):
    (entry,) = planned("methods=stepwise")
    whole, tenth = (
        plan.largest_tokens(load_config(config, sizes), entry.trial.text)
        for sizes in ([], ["pivot_sizes=[100, 250]"])
    )
    assert tenth == whole // 10


def test_a_handful_of_direct_pairs_does_not_choose_the_checkpoint(planned, toy_text, tmp_path):
    for side in ("fr", "de"):
        lines = (toy_text / f"train.fr-de.{side}").read_text().splitlines(keepends=True)
        (tmp_path / f"few.{side}").write_text("".join(lines[:30]))
    (entry,) = planned("methods=combined", "data.valid=null", f"data.source_target={tmp_path}/few")
    assert any("fr-de validation set has only 3" in note for note in entry.trial.text.splits.notes)
    (valid,) = stage(entry, "combined").segmented.arguments["corpora"]["valid"]
    assert valid["sides"][0][0].step.label == "translate.en-fr"


@pytest.mark.parametrize(
    ("overrides", "advice"),
    [
        (["methods=merge_adapter", "subwords.per_stage=true"], "per_stage=false"),
        (["training.continue_schedule=true"], "schedule: noam"),
    ],
)
def test_what_would_go_wrong_late_is_refused_in_planning(planned, overrides, advice):
    with pytest.raises(PivotError, match=advice):
        planned(*overrides)


def test_the_default_methods(config, tmp_path):
    listed = run(config, tmp_path, "--dry-run", "methods=null")
    assert {line.split(".")[1] for line in listed.splitlines() if " score." in line} == {
        "direct",
        "cascade",
        "combined",
    }
