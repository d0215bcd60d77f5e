"""A method from the user's own file."""

import re

import pytest
from plans import stage
from runs import results, run

import fairseq_pivot
from fairseq_pivot.experiment.config_file import load_config
from fairseq_pivot.experiment.planning.plan import methods_of

MINE = """\
from fairseq_pivot import System, Trial


def tuned_student(trial: Trial, dropout: float = 0.15) -> System:
    teacher = trial.train("pivot_target", trial.pivot_target)
    student = trial.train("pupil", trial.translated(trial.source_pivot, teacher), dropout=dropout)
    return trial.fine_tuned(trial.bundle(student), encoder=student, decoder=student)
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    return tmp_path / "mine.py"


def test_it_runs_through_the_command_and_a_change_takes_effect(config, mine, tmp_path):
    settings = ["methods=mine.py:tuned_student", "pivot_sizes=100"]
    run(config, "out", *settings, cwd=tmp_path)
    assert results(tmp_path / "out")["tuned_student"]["bleu"] is not None
    mine.write_text(MINE.replace("0.15", "0.25"))
    listed = run(config, "out", *settings, "--dry-run", cwd=tmp_path)
    assert re.findall(r"to do  train\.(\w+)", listed) == ["pupil", "finetune"]


def test_it_shares_stages_and_has_settings_of_its_own(planned, mine):
    def pupil(*overrides):
        cascade, own = planned(f"methods=[cascade, {mine}:tuned_student]", *overrides)
        assert stage(own, "pivot_target") == stage(cascade, "pivot_target")
        return stage(own, "pupil").hyperparameters

    assert pupil("training.dropout=0.3").dropout == 0.15
    assert pupil("method_settings.tuned_student.dropout=0.2").dropout == 0.2
    assert pupil("training.stages.pupil={dropout: 0.4}").dropout == 0.4


def test_a_file_is_found_beside_the_config_and_python_takes_a_function(config, mine, tmp_path):
    text = re.sub("methods: .*", "methods: [mine.py:tuned_student]", config.read_text())
    (tmp_path / "c.yaml").write_text(text)
    (method,) = methods_of(load_config(tmp_path / "c.yaml"))
    given = load_config(config).model_dump(exclude_defaults=True) | {"methods": [method.recipe]}
    assert fairseq_pivot.run(given, tmp_path / "out", dry_run=True) == []
    assert list(tmp_path.glob("out/steps/split.*"))


@pytest.mark.parametrize(
    ("old", "new", "override", "message"),
    [
        ("def tuned_student", "def other", "seeds=1", "has no function 'tuned_student'"),
        ("import System,", "import Sistem,", "seeds=1", r"mine\.py, line 1: ImportError"),
        ("trial.source_pivot", "trial.sauce", "seeds=1", r"mine\.py, line 6: AttributeError"),
        ("dropout=dropout", "dropot=1", "seeds=1", "line 6: unknown key 'dropot'; did you mean"),
        ("return trial", "trial", "seeds=1", "must return System"),
        ("return trial", "return System([trial.bundle(teacher)]) #", "seeds=1", "en-de, not fr-de"),
        ('"pupil"', '"../up"', "seeds=1", "cannot name a stage"),
        ("", "", "method_settings.tuned_student.rounds=2", "its settings are: dropout"),
        ("", "", "method_settings.tuned_student.dropout=much", "valid number"),
        ("", "", "training.stages.pupils.effort=2", "did you mean 'pupil'"),
    ],
)
def test_a_mistake_in_it_is_named(planned, mine, old, new, override, message):
    mine.write_text(MINE.replace(old, new))
    with pytest.raises(fairseq_pivot.PivotError, match=message):
        planned(f"methods={mine}:tuned_student", override)
