"""The config's `pretrained` section: public models as teachers, halves and parents."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from plans import stage, steps, trainings
from runs import results, run

from fairseq_pivot import PivotError, Translator
from fairseq_pivot.inference.bundle import Manifest
from fairseq_pivot.inference.export import export_bundle


def labels(entry, start):
    return sorted({step.label for step in steps(entry, label=start)})


def test_a_teacher_is_adapted_and_the_better_one_serves_every_method(planned, public):
    cascade, combined = planned("methods=[cascade, combined]", f"pretrained.en-de={public('t5')}")
    assert trainings(cascade) == ["adaptation.en-de", "source_pivot.fr-en"]
    teacher = cascade.system.bundles[1]
    assert list(teacher.candidates) == ["as it comes", "adapted"]
    for step in steps(combined, label="translate.en-de"):
        assert step.bundles == [teacher.bundle]


def test_a_teacher_that_is_not_to_be_adapted_comes_as_it_is(planned, public):
    setting = f"pretrained.en-de={{model: {public('t5')}, adapt: false}}"
    (cascade,) = planned("methods=cascade", setting)
    assert trainings(cascade) == ["source_pivot.fr-en"]


def test_a_model_of_many_languages_also_translates_back(planned, public):
    (entry,) = planned("methods=back_translation", f"pretrained.fr-en={public('nllb')}")
    assert trainings(entry) == ["adaptation.en-fr", "student.fr-de"]


def test_a_model_stands_in_for_the_corpus_and_plain_text_goes_through_it(
    planned, public, toy_text, tmp_path
):
    lines = (toy_text / "train.en-de.en").read_text("utf-8")
    (tmp_path / "plain.en").write_text(lines, "utf-8")
    settings = [f"pretrained.en-de={public('t5')}", "data.pivot_target=null"]
    settings += ["methods=[stepwise, combined]", f"data.pivot_text={tmp_path}/plain.en"]
    (combined,) = planned(*settings)  # stepwise has nothing to train its second stage on
    assert labels(combined, "translate") == ["translate.en-de", "translate.en-fr"]
    assert len(steps(combined, label="translate.en-de")) == 2
    assert stage(combined, "combined").decoder is None


def test_a_model_for_the_pair_itself_adds_two_methods(planned, public):
    entries = planned("methods=null", f"pretrained.fr-de={public('m2m100')}")
    assert [entry.method.name for entry in entries][-2:] == ["pretrained", "pretrained_tuned"]
    assert trainings(entries[-2]) == []
    assert stage(entries[-1], "pretrained_tuned").pretrained


def test_other_weights_under_the_same_name_are_another_step(planned, public, tmp_path):
    folder = shutil.copytree(public("t5"), tmp_path / "model")
    settings = ["methods=cascade", f"pretrained.en-de={folder}"]
    (before,) = planned(*settings)
    (folder / "README.md").write_text("---\nlicense: mit\n---\n")
    (after,) = planned(*settings)
    assert stage(before, "source_pivot") == stage(after, "source_pivot")
    assert stage(before, "adaptation") != stage(after, "adaptation")


def test_a_student_as_the_teacher_passes_on_the_licence_of_its_own_teacher(planned, tmp_path):
    teacher = shutil.copytree(
        Path(__file__).parents[1] / "stored/format-1/bundle", tmp_path / "own"
    )
    origin = {"name": "facebook/nllb", "revision": "abc", "licence": "cc-by-nc-4.0"}
    replace(Manifest.read(teacher), provenance={"pretrained": [origin]}).write(teacher)
    (entry,) = planned("methods=cascade", f"pretrained.fr-en={teacher}")
    assert origin in steps(entry, label="model.adaptation")[0].provenance["pretrained"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("pretrained.fr-en={t5}", r"pretrained\.fr-en: .* does not translate from fr"),
        ("pretrained.en-es={t5}", "'en-es' is none of the pairs"),
        ("data.pivot_target=null", "pivot_target"),
    ],
)
def test_a_mistake_is_named_before_any_training(setting, message, planned, public):
    with pytest.raises(PivotError, match=message):
        planned(setting.format(t5=public("t5")))


@pytest.mark.slow
def test_a_run_passes_the_licence_on_to_every_model_that_learnt_from_the_teacher(
    config, public, tmp_path
):
    settings = [f"pretrained.{pair}={public('nllb')}" for pair in ("en-de", "fr-de")]
    settings += ["methods=[direct, cascade, teacher_student, pretrained, pretrained_tuned]"]
    output = run(config, tmp_path, *settings, "pivot_sizes=60", "training.max_updates=10")
    assert "licence cc-by-nc-4.0" in output
    licences = {}
    for method, row in results(tmp_path).items():
        bundles = [tmp_path / bundle for bundle in row["models"]]
        assert len(Translator(*bundles).translate(["La fille cherche un livre."])) == 1
        manifest = Manifest.read(bundles[-1])
        origins = [*manifest.provenance.get("pretrained", []), *filter(None, [manifest.pretrained])]
        licences[method] = {origin["licence"] for origin in origins}
    assert licences.pop("direct") == set()
    assert list(licences.values()) == [{"cc-by-nc-4.0"}] * 4

    (choice,) = (json.loads(f.read_text()) for f in tmp_path.glob("steps/model.best.*/scores.json"))
    assert choice["bleu"][choice["kept"]] == max(choice["bleu"].values())
    assert "cannot vouch" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_one_of_our_bundles_is_a_teacher_and_is_adapted(config, toy, en_de, tmp_path):
    export_bundle([en_de], tmp_path / "teacher", toy.subwords, toy.subwords)
    settings = [f"pretrained.en-de={tmp_path / 'teacher'}", "methods=cascade", "pivot_sizes=100"]
    output = run(config, tmp_path / "run", *settings, "training.flags=[]", "training.max_updates=5")
    assert "as it comes" in output
    teacher = Translator(tmp_path / "run" / results(tmp_path / "run")["cascade"]["models"][1])
    assert teacher.translate(["The girl seeks a book."])[0].startswith("Das Mädchen")
