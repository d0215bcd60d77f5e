"""What a release has stored opens in every later one. Add to `stored/`; never rewrite it.

The model is French-English, trained with Muon for 600 updates on the demo's generated corpus.
The run has `direct` and `cascade` on 150 pairs of each kind, with models too small to translate
well. Its TensorBoard files are left out, and the paths in it are made up.
"""

import json
import shutil
from pathlib import Path

import pytest
from toy import call, same, train, weights

from fairseq_pivot import Translator
from fairseq_pivot.experiment.results.publishing import read_results, remove_report
from fairseq_pivot.files import read_written_lines
from fairseq_pivot.inference.export import export_bundle

pytestmark = pytest.mark.parametrize(
    "stored", sorted(Path(__file__).parent.glob("stored/format-*")), ids=lambda path: path.name
)


def sentences(stored):
    rows = (line.split("\t") for line in (stored / "translations.tsv").read_text().splitlines())
    return map(list, zip(*rows, strict=True))


def test_the_bundle_and_a_new_export_of_the_checkpoint_translate_as_they_did(stored, tmp_path):
    source, expected = sentences(stored)
    subwords = stored / "bundle/source_subwords"
    export_bundle([stored / "checkpoint.pt"], tmp_path / "new", subwords, subwords)
    for bundle in (stored / "bundle", tmp_path / "new"):
        assert Translator(bundle).translate(source) == expected
    assert "fr-en: 600 updates" in call("fairseq-pivot", "inspect", stored / "bundle")


def test_the_checkpoint_is_still_a_parent(stored, toy, tmp_path):
    parent = stored / "checkpoint.pt"
    train(toy.fr_de, tmp_path, "--encoder-checkpoint", parent, "--freeze-encoder")
    child = tmp_path / "checkpoint_last.pt"
    assert same(weights(child, "encoder.layers"), weights(parent, "encoder.layers"))


@pytest.fixture
def run(stored, tmp_path):
    return shutil.copytree(stored / "run", tmp_path / "run")


def test_the_run_opens_with_the_results_that_it_had(run):
    results, before = read_results(run), json.loads((run / "results.json").read_text())
    rows = results.rows()
    assert [{key: row[key] for key in before[0]} for row in rows] == before
    assert [(row["source"], row["pivots"], row["target"]) for row in rows] == [
        ("fr", [], "de"),
        ("fr", ["en"], "de"),
    ]
    assert [system.role for system in results.outline.systems] == ["direct", "cascade"]
    training = results.trainings[results.outline.systems[1].trainings[1]]
    settings = dict(training.plan.settings)
    assert training.label == "pivot_target en-de"
    assert training.plan.architecture == "pivot_transfer_tiny"
    assert settings.pop("flags").startswith("--encoder-layers 1 --decoder-layers 1 ")
    assert settings == {
        **{"optimizer": "muon", "schedule": "linear", "max_updates": 200},
        **{"batch_tokens": 512, "learning_rate": 0.01, "dropout": 0.05},
    }


def test_the_run_is_reported_again_also_with_a_training_gone(run):
    (mine := run / "report/scores.final.tex").write_text("my own")
    remove_report(run)
    assert list((run / "report").iterdir()) == [mine]
    shutil.rmtree(next(run.glob("steps/train.direct.*")))
    call("fairseq-pivot", "report", run)
    page = (run / "report.html").read_text()
    assert "the best system is" in page
    assert "unfinished" not in page
    assert "direct,0,150,1,0.238," in (run / "report/scores.toy.csv").read_text()


def test_the_runs_models_still_translate(run, monkeypatch):
    monkeypatch.setattr("fairseq_pivot.inference.repair.looping", lambda *_: set())  # as stored
    results = read_results(run)
    (test,) = results.test_sets
    for row in results.rows():
        translator = Translator(*(run / bundle for bundle in row["models"]))
        now = translator.translate(read_written_lines(test.source))
        before = read_written_lines(run / row["hypotheses"])
        # Such weak models soon repeat themselves, and rounding decides where they stop.
        assert sum(a[:6] == b[:6] for a, b in zip(now, before, strict=True)) >= 0.6 * len(before)
