"""The process that forks itself for each step."""

import os
import signal
import sys

import pytest
from toy import SMALL, call, fork_server, forked, same, train_flags, weights

from fairseq_pivot.experiment.execution.fork_server import ForkServer

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere each step starts cold")


def test_a_command_ends_as_it_would_by_itself(tmp_path):
    cases = [
        ("print('Grüße', end='')", 0, "Grüße"),
        ("raise SystemExit('error: no')", 1, "error: no\n"),
        ("import atexit; atexit.register(print, 'bye')", 0, "bye\n"),
        ("raise SystemExit(3)", 3, ""),
        ("1 / 0", 1, "ZeroDivisionError: division by zero\n"),
        ("import os; os.kill(os.getpid(), 9)", -signal.SIGKILL, ""),
        ("import sys; print([sys.stdin.read(), *sys.argv[1:]])", 0, "['', 'a b']\n"),
    ]
    for number, (program, _, _) in enumerate(cases):
        (tmp_path / f"program{number}.py").write_text(program, encoding="utf-8")
    for number, (_, status, printed) in enumerate(cases):
        found, output = forked(fork_server(), f"program{number}", "a b", cwd=tmp_path)
        assert found == status
        assert output.endswith(printed)


def test_a_failed_import_reaches_the_log_of_each_command(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise ImportError('no libtorch')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    server = ForkServer(os.getpgid(0))
    for _ in range(2):
        status, output = forked(server, "this")
        assert status == 1
        assert "ImportError: no libtorch" in output
    server.close()


def test_two_threads_train_the_same_model_as_in_a_process_of_their_own(toy, tmp_path):
    flags = [train_flags(toy.fr_en, tmp_path / name, *SMALL, updates=8) for name in ("a", "b")]
    assert forked(fork_server(), "fairseq_cli.train", *flags[0], threads=2)[0] == 0
    call("fairseq-train", *flags[1], env={"OMP_NUM_THREADS": "2"})
    assert same(*(weights(tmp_path / name / "checkpoint_last.pt") for name in ("a", "b")))
