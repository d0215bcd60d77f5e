"""A step runs again when its result would change, and only then."""

import shutil

import pytest
from plans import ONE_CORE, stage, steps

from fairseq_pivot.experiment.execution.graph import pending
from fairseq_pivot.experiment.execution.runner import run_steps
from fairseq_pivot.experiment.steps.splitting import Sample
from fairseq_pivot.experiment.steps.step import File
from fairseq_pivot.experiment.steps.subwords import Segment


def names(entries):
    return {step.name for step in steps(*entries)} | {entries[0].trial.text.step.name}


def test_moving_the_data_renames_nothing(planned, toy_text, tmp_path):
    moved = shutil.copytree(toy_text, tmp_path / "moved")
    assert names(planned()) == names(planned(f"data.root={moved}"))
    assert names(planned()) == names(planned(f"data.valid={moved}/valid", "data.max_ratio=3"))


def test_a_new_version_of_a_kind_renames_its_steps_and_all_after_them(planned, monkeypatch):
    before = names(planned("methods=direct"))
    monkeypatch.setattr(Segment, "version", Segment.version + 1)
    kept = before & names(planned("methods=direct"))
    assert {name.split(".")[0] for name in kept} == {"split", "subwords"}


def test_a_new_setting_at_its_default_renames_nothing(tmp_path):
    given = {"corpus": "fr-de", "sides": {"fr": File(tmp_path, "a")}, "size": 1, "seed": 1}
    later = type("Sample", (Sample,), {"__annotations__": {"new": bool}, "new": False})
    assert later(**given).name == Sample(**given).name != later(**given, new=True).name


@pytest.mark.parametrize("joint", [" ", "="])
def test_a_file_in_the_flags_counts_by_its_content(planned, tmp_path, joint):
    def training(name, content):
        (tmp_path / name).write_text(content)
        flags = f"--encoder-embed-path{joint}{tmp_path / name} --log-file {tmp_path / 'log'}"
        (tmp_path / "log").write_text(name + content)
        return stage(*planned("methods=direct", f"training.flags={flags}"), "direct")

    assert training("a", "one") == training("b", "one") != training("a", "two")
    assert str(tmp_path / "b") in training("b", "one").settings(str)


@pytest.mark.parametrize("torn", ["done.json", "dict.fr.txt"])
@pytest.mark.parametrize("kept", [0, 20])
def test_a_step_that_a_power_cut_tore_runs_again(planned, tmp_path, torn, kept):
    (step,) = steps(*planned("methods=direct"), label="subwords")
    assert not run_steps([step], tmp_path, ONE_CORE)
    assert not pending([step], tmp_path)
    file = step.folder(tmp_path) / torn
    file.write_bytes(file.read_bytes()[:kept])
    assert pending([step], tmp_path) == [step]
