"""Several pivots, plain text, word lists, both directions and variants."""

import re

import pytest
from plans import segmented, stage, steps, trainings
from runs import rows, run

import fairseq_pivot
from fairseq_pivot.demo.files import write_corpus
from fairseq_pivot.experiment.planning import synthetic
from fairseq_pivot.experiment.results.outline import Outline


@pytest.fixture(scope="session")
def more(once):
    """Further sentences of the toy grammar. Pig Latin stands in for a second pivot."""

    def write(folder):
        sizes = {"used": 5270, "second": 300, "third": 300, "plain": 250, "other": 40}
        write_corpus(folder, sizes)
        for name in ("second", "third"):
            english = (folder / f"{name}.en").read_text()
            (folder / f"{name}.la").write_text(re.sub(r"(\w)(\w*)", r"\2\1ay", english))
        (folder / "words.tsv").write_text("USB\tUSB\nzèbre\tZebra\n", encoding="utf-8")

    return once("more", write)


@pytest.fixture
def two_pivots(more, toy_text):
    return [
        "languages.pivot=[en, la]",
        f"data.source_pivot={{en: {toy_text}/train.fr-en, la: {more}/second}}",
        f"data.pivot_target={{en: {toy_text}/train.en-de, la: {more}/third}}",
    ]


def test_the_cascade_goes_through_each_pivot_and_combined_learns_from_all(planned, two_pivots):
    *cascades, combined = planned("methods=[cascade, combined]", *two_pivots)
    assert [entry.trial.pivots for entry in cascades] == [("en",), ("la",)]
    assert set(steps(*cascades, label="train.pivot_target")) < set(steps(combined))
    translations = {step.label for step in steps(combined, label="translate")}
    assert translations == {f"translate.{p}-{side}" for p in ("en", "la") for side in ("fr", "de")}
    assert stage(combined, "combined").encoder.step.languages == ("fr", "en")  # the larger


def test_both_directions_train_each_half_once_and_change_nothing_forwards(planned):
    entries = planned("methods=[direct, cascade, combined]", "both_directions=true")
    assert [entry.trial.pair for entry in entries] == ["fr-de"] * 3 + ["de-fr"] * 3
    halves = [
        "pivot_source.en-fr",
        "pivot_target.en-de",
        "source_pivot.fr-en",
        "target_pivot.de-en",
    ]
    own = [f"{s}.{pair}" for s in ("combined", "direct") for pair in ("de-fr", "fr-de")]
    assert trainings(*entries) == own + halves
    assert steps(*entries[:3]) == steps(*planned("methods=[direct, cascade, combined]"))


def test_every_method_plans_both_directions_through_two_pivots(planned, two_pivots):
    methods = "methods=[merge_adapter, stepwise, multilingual, teacher_student, back_translation]"
    entries = planned(methods, "both_directions=true", *two_pivots)
    assert len(entries) == 2 * (2 * 2 + 3)
    for entry in entries:
        (bundle,) = entry.system.bundles
        assert f"{bundle.source}-{bundle.target}" == entry.trial.pair


def test_a_word_list_trains_every_source_target_stage_and_validates_none(planned, more):
    entries = planned("methods=[direct, stepwise, combined]", f"data.word_list={more}/words.tsv")
    for entry, name in zip(entries, ("direct", "finetune", "combined"), strict=True):
        text = segmented(stage(entry, name))
        assert text.train[-1].sides[0][0].path.name == "train.word_list.fr-de.fr"
        assert text.valid.sides[0][0].path.name == "valid.fr-de.fr"
        assert entry.trial.direct_size == 150


def test_variants_share_the_stages_that_they_do_not_change(planned, more):
    plain = f"variants.plain.data.target_text={more}/plain.de"
    first, second = planned("methods=combined", "variants.base={}", plain)
    assert (first.variant, second.variant) == ("base", "plain")
    shared = set(steps(first, label="train")) & set(steps(second))
    assert {step.stage for step in shared} == {"source_pivot", "pivot_target", "pivot_source"}


def test_a_folder_never_trains_on_what_it_once_tested_on(config, tmp_path):
    def lines(name):
        (system,) = Outline.read(tmp_path).systems
        return set((tmp_path / system.text / name).read_text().splitlines())

    settings = ["methods=direct", "data.test=null", "training.max_updates=2"]
    fairseq_pivot.run(config, tmp_path, settings)
    tested = lines("test/heldout.de")
    fairseq_pivot.run(config, tmp_path, [*settings, "data.heldout_seed=2"])
    assert len(tested - lines("test/heldout.de")) > 5
    assert tested.isdisjoint(lines("train.fr-de.de") | lines("valid.fr-de.de"))
    assert "0 of 7 steps to do" in run(config, tmp_path, *settings, "data.heldout_seed=2")


def test_no_variant_trains_on_the_test_set_of_another(planned, tmp_path):
    variants = ["variants.a={}", "variants.b.data.heldout_seed=2"]
    entries = planned("methods=direct", "data.test=null", *variants)
    folders = [entry.trial.text.splits.folder for entry in entries]
    tests, trained = (
        {line for folder in folders for line in (folder / name).read_text().splitlines()}
        for name in ("test/heldout.de", "train.fr-de.de")
    )
    assert len(tests) > 20
    assert tests.isdisjoint(trained)


def test_combined_runs_from_python_on_every_kind_of_text_in_several_shards(
    config, more, tmp_path, monkeypatch
):
    monkeypatch.setattr(synthetic, "LINES_PER_SHARD", 200)
    texts = {
        "source_text": "plain.fr",
        "pivot_text": "second.en",
        "target_text": "third.de",
        "word_list": "words.tsv",
        "synthetic": "other",
    }
    overrides = [f"data.{key}={more / name}" for key, name in texts.items()]
    overrides += ["methods=combined", "pivot_sizes=300", "training.max_updates=200"]
    (row,) = fairseq_pivot.run(config, tmp_path, overrides)
    assert [row] == rows(tmp_path)
    assert (row["source"], row["pivots"], row["target"], row["variant"]) == (
        "fr",
        ["en"],
        "de",
        None,
    )
    assert row["chrf"] > 10

    shards = sorted(tmp_path.glob("steps/translate.de-fr.*/hypotheses.txt"))
    sizes = sorted(shard.read_text().count("\n") for shard in shards)
    assert sizes[1] == 200 and 90 < sizes[0] <= 100
    french, german = (
        max(file.read_text() for file in tmp_path.glob(f"steps/segment.fr-de.*/train.{side}"))
        for side in ("fr", "de")
    )
    assert french.count("\n") == german.count("\n") > 4 * 290 + 240
    assert "USB" in german.replace(" ", "")


@pytest.mark.slow
def test_two_pivots_two_directions_and_two_variants_run_side_by_side(config, two_pivots, tmp_path):
    variants = ["variants.usual={}", "variants.careful.training.stages.combined.dropout=0.4"]
    settings = ["methods=[cascade, combined]", "both_directions=true", "pivot_sizes=250"]
    output = run(config, tmp_path, *settings, *two_pivots, *variants, "training.max_updates=20")
    assert [(r["variant"], r["source"], r["method"], r["pivots"]) for r in rows(tmp_path)] == [
        (variant, source, *system)
        for variant in ("usual", "careful")
        for source in ("fr", "de")
        for system in (("cascade", ["en"]), ("cascade", ["la"]), ("combined", ["en", "la"]))
    ]
    for row in rows(tmp_path):
        translator = fairseq_pivot.Translator(*(tmp_path / bundle for bundle in row["models"]))
        assert (translator.source_lang, translator.target_lang) == (row["source"], row["target"])
    assert "careful" in output
    assert "worth" in (tmp_path / "report.html").read_text()


def test_named_columns_follow_their_file_and_a_mistyped_key_is_refused(planned, tmp_path):
    (tmp_path / "words.csv").write_text("kind,a,b\nnoun,Zebra,zèbre\n", encoding="utf-8")
    given = ["methods=direct", f"data.word_list={tmp_path}/words.csv"]
    (entry,) = planned(*given, f"data.columns={{{tmp_path}/./words.csv: {{fr: b, de: a}}}}")
    assert (entry.trial.text.splits.folder / "train.word_list.fr-de.de").read_text() == "Zebra\n"
    with pytest.raises(fairseq_pivot.PivotError, match=r"'word\.csv' is not one of the corpora"):
        planned(*given, "data.columns={word.csv: {fr: b, de: a}}")
