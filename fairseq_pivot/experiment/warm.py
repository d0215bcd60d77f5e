"""A process that has imported torch and fairseq, and forks itself for each command.

Those imports take longer than most steps, and a sweep has hundreds of steps. The standard
library's fork server would import from the user's working folder, and outlive a killed run.
"""

import gc
import json
import logging
import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

_PRELOADED = (
    *("fairseq_pivot.tasks", "fairseq_pivot.inference.export", "fairseq_pivot.text.settings"),
    *("fairseq_pivot.corpus.settings", "fairseq_pivot.evaluation.significance"),
    *("torch._dynamo", "torch.utils.tensorboard"),  # which every training imports late
)

Poll = Callable[[], int | None]  # a command's exit status, once it has ended


class Warm:
    """Runs `python -m WORDS` on the CPU of a Linux machine, in the process group `group`."""

    def __init__(self, folder: Path, group: int) -> None:
        """Python will import from `folder`, so it must hold no module."""
        self._numbers = count()
        self._statuses: dict[int, int] = {}
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._server: Any
        self._server = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._output,
            bufsize=0,
            cwd=folder,
            # Neither OpenMP's threads nor CUDA would survive a fork.
            env=os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""},
            preexec_fn=lambda: os.setpgid(0, group),
        )
        os.set_blocking(self._server.stdout.fileno(), False)

    def start(self, words: Sequence[str], folder: Path, log: Path, threads: int) -> Poll:
        number = next(self._numbers)
        request = [number, words, str(folder.absolute()), str(log.absolute()), threads]
        with suppress(BrokenPipeError):
            self._server.stdin.write(json.dumps(request).encode() + b"\n")
        return lambda: self._status(number, log)

    def close(self) -> None:
        """Wait for every command to end."""
        os.set_blocking(self._server.stdout.fileno(), True)
        self._server.communicate()
        self._output.close()

    def _status(self, number: int, log: Path) -> int | None:
        news = self._server.stdout.read()  # None for now, and empty once all processes are gone
        self._statuses.update(map(json.loads, (news or b"").splitlines()))
        if news == b"" and number not in self._statuses:
            self._output.seek(0)
            with log.open("ab") as file:
                file.write(self._output.read() + b"The process that starts the steps has ended.\n")
            self._statuses[number] = self._server.wait() or 1
        return self._statuses.get(number)


def _serve() -> None:
    statuses = os.dup(1)
    os.dup2(2, 1)
    gc.disable()
    for module in _PRELOADED:
        import_module(module)
    logging.root.handlers.clear()  # each command sets up its own
    gc.freeze()
    gc.enable()
    sys.stdout.flush()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for line in sys.stdin.buffer:
        number, *request = json.loads(line)
        if os.fork() == 0:  # this one waits for the command
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            command = multiprocessing.get_context("fork").Process(target=_become, args=request)
            command.start()
            command.join()
            os.write(statuses, f"[{number}, {command.exitcode}]\n".encode())
            os._exit(0)
    os._exit(0)  # taking torch down again would cost half a second


def _become(words: list[str], folder: str, log: str, threads: int) -> None:
    import torch

    output = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
    for stream, file in enumerate((os.open(os.devnull, os.O_RDONLY), output, output)):
        os.dup2(file, stream)
    os.chdir(folder)
    os.environ["OMP_NUM_THREADS"] = str(threads)
    torch.set_num_threads(threads)
    sys.argv = words
    runpy.run_module(words[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _serve()
