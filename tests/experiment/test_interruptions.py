"""However a run ends, the same command goes on to the same translations."""

import random
import resource
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest
from runs import rows, run, running, wait_for
from toy import same, weights

pytestmark = pytest.mark.slow

KILLS = 20
SETTINGS = [
    *("methods=combined", "pivot_sizes=500", "subwords.size=1000"),
    *("training.max_updates=120", "training.validate_every=10", "training.dropout=0.05"),
    "training.stages.cooldown={}",
]


def progress(out):
    """Changes when a step ends, and when a checkpoint begins to be written."""
    return {*out.glob("steps/*/done.json"), *out.glob("steps/*/checkpoint_*_*.pt*")}


def processes_in(out):
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            found += [folder] * (folder / "cwd").readlink().is_relative_to(out)
    return found


def test_kills_at_seeded_moments_and_a_full_disk_change_nothing(config, tmp_path):
    draw, out = random.Random(1), tmp_path / "Mes données (l'été)"
    signals = [signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM]
    for number in range(KILLS):
        # A limit on the size of files fails writes halfway, as a full disk does.
        if limit := {2: 2_000, 8: 300_000, 14: 1_000_000}.get(number):
            limits = resource.RLIMIT_FSIZE, (limit, limit)
            output = run(
                config,
                out,
                *SETTINGS,
                fails=True,
                preexec_fn=lambda a=limits: resource.setrlimit(*a),
            )
            assert "error: " in output.splitlines()[-1]
        with running(config, out, *SETTINGS) as process:
            for _ in range(draw.randint(1, 3)):
                before = progress(out)
                wait_for(lambda seen=before: progress(out) - seen or process.poll() is not None)
            time.sleep(draw.choice([0, 0, 0.3]) * draw.random())
            assert process.poll() is None
            process.send_signal(draw.choice(signals))
            assert process.wait() != 0
        wait_for(lambda: not processes_in(out), seconds=5)

    unbroken = tmp_path / "unbroken"
    for folder in (out, unbroken):
        run(config, folder, *SETTINGS)
    assert rows(out) == rows(unbroken)
    (row,) = rows(out)
    assert (out / row["hypotheses"]).read_text() == (unbroken / row["hypotheses"]).read_text()
    assert same(*(weights(folder / row["models"][0] / "model.pt") for folder in (out, unbroken)))
    logs = "".join(log.read_text(errors="replace") for log in out.glob("steps/train.*/log.txt"))
    assert logs.count("Loaded checkpoint") >= 5
