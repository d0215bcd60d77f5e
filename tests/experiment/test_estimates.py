"""The schedule, the estimate before a run, and the time left during it."""

import re
from dataclasses import replace

import pytest
from plans import segmented, stage, steps
from runs import run

from fairseq_pivot import PivotError
from fairseq_pivot.experiment.config import SlurmSettings
from fairseq_pivot.experiment.console import rough_duration
from fairseq_pivot.experiment.estimation.amounts import Amounts
from fairseq_pivot.experiment.estimation.estimate import Estimate
from fairseq_pivot.experiment.execution.costs import TEXT, Cost, Pace
from fairseq_pivot.experiment.execution.machine import Machine
from fairseq_pivot.experiment.execution.schedule import Schedule
from fairseq_pivot.experiment.execution.time_left import TimeLeft, updates_made
from fairseq_pivot.experiment.planning.plan import Plan
from fairseq_pivot.experiment.steps.step import Resources

ONE = Resources(threads=1)
ROOMY = Machine(cores=2, gpus=(), memory=10**11)


@pytest.fixture
def cascade(planned):
    (entry,) = planned("methods=cascade", "training.max_updates=1000")
    return entry


def halves(entry):
    return [stage(entry, name) for name in ("source_pivot", "pivot_target")]


def schedule_of(entry, machine):
    """Each training takes 1,000 seconds, 2 GB and 1 + 3 bytes of disk, and all else nothing."""
    training, other = Cost({"model": 1000}, 2e9, disk=1, passing_disk=3), Cost({TEXT: 0}, 0)
    costs = {step: training if step.updates else other for step in steps(entry)}
    return Schedule(steps(entry), machine, costs)


def test_trainings_share_the_cores_gpus_or_queue_as_far_as_the_memory_allows(cascade):
    one_job = SlurmSettings(cpus=1, max_jobs=1)
    for change, seconds, memory, disk in [
        ({}, 1000, 4.6e9, 8),
        ({"cores": 1}, 2000, 2.6e9, 5),
        ({"memory": 4 * 10**9}, 2000, 2.6e9, 5),
        ({"gpus": ("3",)}, 100, 2.6e9, 5),
        ({"gpus": ("3", "5")}, 50, 4.6e9, 8),
        ({"slurm": one_job}, 2000, 0.6e9, 5),
    ]:
        schedule = schedule_of(cascade, replace(ROOMY, **change))
        outlook = schedule.outlook(steps(cascade), {}, schedule.seconds)
        assert outlook == pytest.approx((seconds, memory, disk)), change


def test_each_gpu_has_one_long_step_and_short_steps_go_on_beside_it(cascade):
    first, second = halves(cascade)
    schedule = schedule_of(cascade, replace(ROOMY, gpus=("3", "5")))
    running = {first: schedule.offer(first, {})}
    running[second] = schedule.offer(second, running)
    assert [taken.visible for taken in running.values()] == ["3", "5"]
    assert schedule.offer(segmented(second), running) == ONE
    assert "--distributed-world-size=1" in first.command(running[first])


def test_the_pace_is_the_measured_one_and_else_that_of_its_neighbours():
    pace, cost = Pace(), Cost({"model": 100})
    pace.record("model", ONE, seconds=3, reference=1)
    pace.record("model", Resources(threads=8), seconds=1, reference=1)
    pace.record(TEXT, ONE, seconds=2, reference=1)
    one, four, eight = (pace.seconds(cost, Resources(threads)) for threads in (1, 4, 8))
    assert (one, eight) == pytest.approx((300, 100))
    assert eight < four < one
    assert pace.seconds(Cost({"other model": 1, TEXT: 10}), ONE) == 22


def test_the_time_left_follows_the_real_speed_and_covers_what_has_not_started(cascade, tmp_path):
    first, second = halves(cascade)
    left = TimeLeft([first, second], tmp_path, schedule_of(cascade, replace(ROOMY, cores=1)))
    assert left.seconds(now=0) == 2000
    left.started(first, ONE, now=0)
    left.advanced(first, 100, now=5000)  # after a long wait in a queue
    left.advanced(first, 600, now=6500)  # three times as slow as expected
    assert left.seconds(now=6500) == pytest.approx(3 * 1400, rel=0.03)
    left.ended(first, 7700, failed=False)
    assert left.seconds(now=7700) == pytest.approx(3 * 1000, rel=0.03)


def test_what_needs_a_failed_step_takes_no_more_time(cascade, tmp_path):
    left = TimeLeft(steps(cascade), tmp_path, schedule_of(cascade, replace(ROOMY, cores=1)))
    left.started(broken := segmented(halves(cascade)[0]), ONE, now=0)
    left.ended(broken, 1, failed=True)
    assert left.seconds(now=1) == 1000


def test_an_interrupted_training_counts_from_where_it_was(cascade, tmp_path):
    step, _ = halves(cascade)
    step.folder(tmp_path).mkdir()
    log = ""
    for line, updates in [
        ('train_inner | {"epoch": 3, "num_updates": "640", "lr": "0.01"}', 640),
        ("fairseq.trainer | Preparing to load checkpoint ./checkpoint_last.pt", 0),
        ("fairseq.trainer | Loaded checkpoint ./checkpoint_last.pt (epoch 3 @ 600 updates)", 600),
    ]:
        (step.folder(tmp_path) / "log.txt").write_text(log := f"{log}| INFO | {line}\n")
        assert updates_made(step, tmp_path) == updates


def test_text_that_is_yet_to_be_sampled_or_translated_is_counted(planned, tmp_path, monkeypatch):
    monkeypatch.setattr("fairseq_pivot.experiment.planning.synthetic.LINES_PER_SHARD", 300)
    (entry,) = planned("methods=teacher_student", "pivot_sizes=700")
    part, *_ = segmented(stage(entry, "student")).train
    assert len(part.sides[1]) == 3
    assert [Amounts(tmp_path).of(side).lines for side in part.sides] == pytest.approx([700, 700])


def test_a_run_that_cannot_fit_is_refused(planned, tmp_path, monkeypatch):
    plan = Plan(planned("methods=direct", "model=base", "training={max_updates: 9}"))
    Estimate(plan, tmp_path, ROOMY).check_room()
    for change, message in [
        (
            {"memory": 10**9},
            r"train.direct.fr-de needs about \d.\d GB of memory",
        ),
        ({"slurm": SlurmSettings(memory_gb=1)}, "Raise slurm.memory_gb"),
        ({"gpus": ("0",), "gpu_memory": 10**8}, "MB of GPU memory"),
    ]:
        with pytest.raises(PivotError, match=message):
            Estimate(plan, tmp_path, replace(ROOMY, **change)).check_room()
    monkeypatch.setattr(f"{Estimate.__module__}.free_disk_bytes", lambda _: 1e9)
    with pytest.raises(PivotError, match=r"that disk has 1\.0 GB free"):
        Estimate(plan, tmp_path, ROOMY).check_room()


def test_a_dry_run_times_this_machine_and_leaves_nothing_of_that(config, tmp_path):
    output = run(config, tmp_path, "--dry-run", "methods=direct", "training.max_updates=9999999")
    assert "warning" not in output
    assert re.fullmatch(
        r"Estimate: about \d+ h.* on \d+ CPU cores?, \d\.\d GB of memory and \d+ MB of disk\.",
        output.splitlines()[-1],
    )
    assert {path.name for path in tmp_path.iterdir()} <= {"steps", "run.json", ".lock"}
    assert [path.name.split(".")[0] for path in tmp_path.glob("steps/*")] == ["split"]


def test_an_expected_time_has_few_digits():
    shown = map(rough_duration, [0, 62, 97, 754, 3590, 8130, 200_000])
    assert list(shown) == ["5 s", "1 min", "1 min 35 s", "13 min", "1 h", "2 h 20 min", "56 h"]
