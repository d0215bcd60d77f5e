"""Reading a run folder, whole or damaged, for `results.json` and the console."""

import json
import shutil

import pytest

from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.console import console
from fairseq_pivot.experiment.results.outline import Outline
from fairseq_pivot.experiment.results.publishing import read_results, show_results, write_results
from fairseq_pivot.inference.bundle import Manifest

TEARS = {
    "empty": lambda content: b"",
    "cut": lambda content: content[: len(content) // 2],
    "zeros": lambda content: bytes(len(content)),
    "no keys": lambda content: b"{}",
}


def test_rows_and_bundles_get_the_scores(run):
    system = run.add("mine", 20, valid_bleu=21, variant="wide", pivots=["en", "es"])
    write_results(run.read())
    (row,) = json.loads((run.folder / "results.json").read_text())
    assert row == {
        **{"method": "mine", "source": "fr", "target": "de", "pivots": ["en", "es"]},
        **{"variant": "wide", "pivot_size": 100, "direct_size": 100, "seed": 1, "test": "news"},
        **{"bleu": 20, "chrf": 40, "ter": 70, "valid_bleu": 21, "zero_shot_bleu": None},
        **dict.fromkeys(["numbers_kept", "placeholders_kept", "tags_kept"]),
        "signature": "BLEU|nrefs:1 chrF|nrefs:1 TER|nrefs:1",
        "hypotheses": system.tests["news"] + "/hypotheses.txt",
        "models": [system.bundles[0] + "/bundle"],
    }
    assert Manifest.read(run.folder / row["models"][0]).scores["news"]["ter"] == 70


def test_the_console_has_each_direction_and_variant(run, capsys, monkeypatch):
    run.add("mine", 20, variant="[bold]a")
    run.add("mine", 22, variant="b\nrm x")
    run.add("mine", 12, variant="[bold]a", source="de", target="fr")
    monkeypatch.chdir(run.folder)
    monkeypatch.setattr(console, "_width", 20)
    show_results(run.read())
    shown = capsys.readouterr().out
    assert ["mine", "(b", "rm", "x)", "22.0", "42.0", "68.0", "22.0"] in map(
        str.split, shown.splitlines()
    )
    assert all(words in shown for words in ("news, fr-de", "news, de-fr", "reference: de "))
    assert [line.strip() for line in shown.splitlines() if "fairseq-pivot" in line] == [
        "fairseq-pivot translate steps/model.1/bundle < text.fr  # mine (b rm x)",
        "fairseq-pivot translate steps/model.0/bundle < text.fr  # mine ([bold]a)",
        "fairseq-pivot translate steps/model.2/bundle < text.de  # mine ([bold]a)",
    ]


@pytest.mark.parametrize("tear", TEARS.values(), ids=TEARS)
@pytest.mark.parametrize("name", ["done.json", "scores.json", "resamples.json"])
def test_a_system_with_a_torn_file_is_left_out(run, name, tear):
    run.add("whole", 20)
    file = run.folder / run.add("torn", 21).tests["news"] / name
    file.write_bytes(tear(file.read_bytes()))
    results = run.read()
    assert [row["method"] for row in results.rows()] == ["whole"]
    if name != "done.json" and file.stat().st_size:  # else the next run does the step again
        assert f"{file.parent} is damaged" in results.warnings[0]


@pytest.mark.parametrize("tear", TEARS.values(), ids=TEARS)
@pytest.mark.parametrize("name", ["plan.json", "run.json"])
def test_a_torn_plan_is_named(run, name, tear):
    run.add("mine", 20)
    outline, file = run.read().outline, run.folder / name
    assert outline.is_stored_in(run.folder)
    file.write_bytes(tear(file.read_bytes()))
    with pytest.raises(PivotError, match=f"{name} is damaged"):
        read_results(run.folder)
    assert not outline.is_stored_in(run.folder)


def test_a_later_format_is_refused(run):
    run.add("mine", 20)
    run.read()
    (run.folder / "run.json").write_text('{"format": 99}')
    with pytest.raises(PivotError, match="Upgrade"):
        Outline.read(run.folder)


def test_scores_outlive_the_clean_text(run, capsys):
    shutil.rmtree(run.folder / run.add("mine", 20).text)
    show_results(run.read())
    assert "20.0" in capsys.readouterr().out
