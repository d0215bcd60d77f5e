"""What each method plans, and the text that its stages get."""

from dataclasses import replace

import pytest
from plans import ONE_CORE, segmented, stage, steps, trainings
from runs import run

from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.config_file import load_config
from fairseq_pivot.experiment.execution.graph import share_cores
from fairseq_pivot.experiment.execution.runner import run_steps
from fairseq_pivot.experiment.execution.step_folder import write_command
from fairseq_pivot.experiment.planning import plan, synthetic
from fairseq_pivot.experiment.planning.recipes import METHODS
from fairseq_pivot.experiment.steps.step import Resources, in_order

FROM_SCRATCH = [name for name in METHODS if not name.startswith("pretrained")]
ALL = f"methods=[{', '.join(METHODS)}]"


@pytest.fixture(scope="session")
def extras(toy_text):
    return [
        f"data.upper_bound={toy_text}/train.fr-de",
        f"data.target_text={toy_text}/train.fr-de.de",
    ]


def test_all_methods_together_train_each_common_stage_once(planned, extras):
    entries = planned(ALL, *extras)
    assert [entry.method.name for entry in entries] == FROM_SCRATCH
    labels = trainings(*entries)
    for shared in ("source_pivot.fr-en", "pivot_target.en-de", "pivot_source.en-fr"):
        assert labels.count(shared) == 1
    assert labels.count("finetune.fr-de") == 4


def test_with_no_direct_pairs_every_pivot_method_still_ends_in_a_source_target_model(planned):
    entries = planned(ALL, "data.source_target=null")
    assert {entry.method.name for entry in entries} == {*FROM_SCRATCH} - {"direct", "upper_bound"}
    assert "finetune.fr-de" not in trainings(*entries)
    for entry in entries:
        assert entry.method.name == "cascade" or entry.system.bundles[0].label.endswith(".fr-de")


def test_plain_target_text_goes_back_through_the_pivot(planned, extras):
    (without,), (entry,) = (planned("methods=back_translation", *more) for more in ([], extras))
    assert set(trainings(entry)) - set(trainings(without)) == {"target_pivot.de-en"}
    (step,) = (step for step in in_order(entry.steps) if step.label == "translate.de-fr")
    assert stage(entry, "pivot_target") == stage(without, "pivot_target")
    assert [need.label[-5:] for need in step.needs] == ["de-en", "en-fr"]


@pytest.mark.parametrize(
    ("settings", "cools"),
    [
        (["training.dropout=0.15"], False),
        (["training.dropout=0.2"], True),
        (["training.dropout=0.1", "training.stages.cooldown={}"], True),
        (["training.dropout=0.3", "training.schedule=noam"], False),
    ],
)
def test_combined_ends_in_a_cooldown_after_heavy_dropout_or_on_request(planned, settings, cools):
    (entry,) = planned("methods=combined", *settings)
    assert ("cooldown.fr-de" in trainings(entry)) == cools


def test_a_long_text_is_translated_in_parts_that_cover_it(planned, monkeypatch):
    monkeypatch.setattr(synthetic, "LINES_PER_SHARD", 1000)
    (entry,) = planned("methods=teacher_student")
    parts = steps(entry, label="translate.en-de")
    assert [(part.start, part.lines) for part in parts] == [(n, 1000) for n in (0, 1000, 2000)]


@pytest.mark.parametrize(
    ("cost", "gpu", "lines"),
    [(1, False, 100_000), (15, False, 6666), (750, False, 500), (750, True, 100_000)],
)
def test_a_slow_teacher_gets_short_parts_so_that_an_interruption_loses_little(
    planned, cost, gpu, lines
):
    (entry,) = planned("methods=teacher_student")
    teacher = entry.trial.pivot_model("en", "de").model_copy(update={"cost": cost})
    text = replace(entry.trial.source_pivot, size=200_000, tokens=200_000 * 40)
    made = replace(entry.trial, gpu=gpu).translated(text, teacher)
    parts = [(file.step.start, file.step.lines) for file in made.train["de"]]
    assert parts == [(start, lines) for start in range(0, 200_000, lines)]


def test_many_to_many_tags_all_but_the_target_and_repeats_the_few_direct_pairs(planned, tmp_path):
    (entry,) = planned("methods=multilingual")
    step = segmented(stage(entry, "multilingual"))
    assert not run_steps([step], tmp_path, ONE_CORE)
    folder = step.folder(tmp_path)
    first = entry.trial.source_pivot.size
    pivot = first + entry.trial.pivot_target.size
    firsts = [line.split()[0] for line in (folder / "train.fr").read_text().splitlines()]
    assert len(firsts) == len((folder / "train.de").read_text().splitlines()) == 2 * pivot + 8 * 150
    assert (firsts.count("<2en>"), firsts.count("<2fr>")) == (pivot, first + 4 * 150)
    assert "<2" not in (folder / "valid.fr").read_text()
    for side in ("fr", "de"):
        known = (folder / f"dict.{side}.txt").read_text().split()[::2]
        assert set((folder / f"train.{side}").read_text().split()) == set(known)


def test_each_size_learns_its_subwords_from_its_own_sample(planned, tmp_path):
    small, large = planned("methods=stepwise", "pivot_sizes=[40, 400]")
    for entry in (small, large):
        (step,) = (step for step in in_order(entry.steps) if step.label == "subwords.pivot")
        assert not run_steps([step], tmp_path, ONE_CORE)
        counts = (step.folder(tmp_path) / "dict.en.txt").read_text().split()
        starts = sum(
            int(n) for piece, n in zip(counts[::2], counts[1::2], strict=True) if piece[0] == "▁"
        )
        texts = [(need.folder(tmp_path) / "sample.en").read_text() for need in step.needs]
        assert [text.count("\n") for text in texts] == [entry.trial.pivot_size] * 2
        assert starts == sum(len(text.split()) for text in texts)


def test_subwords_for_each_stage_follow_the_thesis(planned):
    (entry,) = planned("methods=stepwise", "subwords.per_stage=true")
    names = ("source_pivot", "frozen_encoder", "finetune")
    reads, writes = zip(
        *(segmented(stage(entry, name)).vocabularies for name in names), strict=True
    )
    learnt = [sorted(vocabulary.subwords.step.train) for vocabulary in writes]
    assert learnt == [["en", "fr"], ["de"], ["de", "fr"]]
    assert reads[1] == reads[0]
    assert [file.path.name for file in reads[0].dictionaries] == ["dict.en.txt", "dict.fr.txt"]
    assert (reads[0].subwords, reads[2].subwords) == (writes[0].subwords, writes[2].subwords)


def test_the_upper_bound_has_its_own_model_and_trains_once_for_a_sweep(planned, extras):
    sweep = ["methods=[stepwise, upper_bound]", "pivot_sizes=[100, 200]", "upper_bound.model=base"]
    entries = planned(*sweep, *extras)
    assert [(e.method.name, e.trial.model) for e in entries if not e.trial.pivots] == [
        ("upper_bound", "base")
    ]
    with pytest.raises(PivotError, match=r"data\.upper_bound"):
        planned("methods=upper_bound")


def test_a_method_can_have_seeds_of_its_own(planned):
    entries = planned("methods=[stepwise, cascade]", "seeds=[1, 2]", "method_seeds.cascade=[2]")
    assert [(e.method.name, e.trial.seed) for e in entries] == [
        ("stepwise", 1),
        ("stepwise", 2),
        ("cascade", 2),
    ]


def test_a_training_that_runs_alone_gets_every_core(planned):
    entries = planned("methods=[direct, cascade, combined]", "training.max_updates=null")
    threads = share_cores(steps(*entries), 2)
    assert {step.label for step in threads if threads[step] == 2} == {"train.combined.fr-de"}


def test_several_gpus_share_each_batch(planned, tmp_path):
    (entry,) = planned("methods=direct", "training.batch_tokens=8192")
    step = stage(entry, "direct")
    step.folder(tmp_path).mkdir()
    write_command(step, tmp_path, Resources(threads=4, gpus=4, visible=None))
    script = (step.folder(tmp_path) / "command.sh").read_text()
    assert {"--fp16", "--max-tokens=2048", "--distributed-world-size=4"} <= set(script.split())
    assert "CUDA_VISIBLE_DEVICES" not in script
    assert step.most_gpus == 8


def test_a_users_precision_takes_the_place_of_fp16(planned):
    (entry,) = planned("methods=direct", "training.flags=--bf16")
    words = stage(entry, "direct").command(Resources(threads=1, gpus=1))
    assert "--bf16" in words
    assert "--fp16" not in words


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
    assert any("fr-de validation set has only" in note for note in entry.trial.text.splits.notes)
    assert segmented(stage(entry, "combined")).valid.sides[0][0].step.label == "translate.en-fr"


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
