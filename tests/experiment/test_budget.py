"""`training.minutes`."""

import json
import re

import pytest
from runs import results, run

from fairseq_pivot import PivotError
from fairseq_pivot.experiment.config_file import load_config
from fairseq_pivot.experiment.estimation.budget import MOST_EFFORT, largest_effort

BUDGETED = "methods=direct", "training.max_updates=null"


@pytest.mark.parametrize("minutes", [2.2, 3, 11, 41.9])
def test_the_effort_fills_the_time_and_stays_within_it(minutes):
    effort = largest_effort(lambda effort: 2 + 10 * effort, minutes)
    assert 0.98 * minutes < 2 + 10 * effort <= minutes


def test_spare_time_is_left_and_too_little_is_refused():
    assert largest_effort(lambda effort: 2 + 10 * effort, 1000) == MOST_EFFORT
    with pytest.raises(PivotError, match="needs at least 3 on this machine"):
        largest_effort(lambda effort: 2 + 10 * effort, 1)


@pytest.mark.parametrize("wrong", ["training.minutes=0", "training.minutes=.inf"])
def test_minutes_are_a_positive_number(config, wrong):
    with pytest.raises(PivotError, match=r"training\.minutes"):
        load_config(config, [*BUDGETED, wrong])


def test_minutes_exclude_another_length(config):
    with pytest.raises(PivotError, match="remove effort and max_updates"):
        load_config(config, ["training.minutes=5"])


def test_a_run_keeps_the_updates_that_its_minutes_came_to(config, tmp_path):
    """The stage's own effort keeps this short, however fast the machine is."""
    budget = *BUDGETED, "training.minutes=600", "training.stages.direct.effort=0.03"
    first = run(config, tmp_path, *budget)
    assert "600 allows 4 times the usual training" in first
    assert list(results(tmp_path)) == ["direct"]
    again = run(config, tmp_path, *budget)
    assert "Timing" in first
    assert "Timing" not in again
    assert "\n0 of " in again

    # What a slower machine would have chosen holds on this one too.
    manifest = json.loads((tmp_path / "run.json").read_text())
    manifest["efforts"] = dict.fromkeys(manifest["efforts"], 40)
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    outputs = first, run(config, tmp_path, "--dry-run", *budget)
    shown = [re.search(r"direct fr-de: ([\d,]+) updates", output)[1] for output in outputs]
    assert shown[0] != shown[1]


def test_a_budget_that_no_training_fits_is_refused_before_any(config, tmp_path):
    output = run(config, tmp_path, *BUDGETED, "training.minutes=0.01", fails=True)
    assert "this run needs at least" in output
    assert not list(tmp_path.glob("steps/train.*"))
