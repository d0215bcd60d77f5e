"""The estimate of a run with a public model."""

from plans import ONE_CORE

from fairseq_pivot.experiment.estimation import estimate
from fairseq_pivot.experiment.planning.plan import Plan


def test_its_training_and_its_translating_are_both_timed(planned, public, tmp_path, monkeypatch):
    monkeypatch.setattr(estimate, "_BRIEF_DRY_RUN", 0)
    only_direct = ["data.source_pivot=null", "data.pivot_target=null"]
    model = f"pretrained.fr-de={public('m2m100')}"
    plan = Plan(planned("methods=pretrained_tuned", model, *only_direct))
    expected = estimate.Estimate(plan, tmp_path, ONE_CORE)
    expected.show(dry_run=True)
    kinds = [kind.split()[0] for kind in expected.schedule.pace.measured]
    assert sorted(kinds) == ["training", "translating"]
