"""A server that imports torch and fairseq once, and forks itself for each command.

Those imports take longer than most steps, and a sweep has hundreds of steps. The standard
library's fork server would import from the user's working folder, and outlive a killed run.
"""

import atexit
import gc
import logging
import multiprocessing
import os
import resource
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import count
from multiprocessing.connection import Connection, wait
from pathlib import Path

from fairseq_pivot.experiment.execution.ending import Ending
from fairseq_pivot.experiment.execution.step_folder import thread_variables
from fairseq_pivot.experiment.steps.step import PLUGIN

_PRELOADED = (
    *("fairseq_pivot.tasks", "fairseq_pivot.inference.export", "fairseq_pivot.text.settings"),
    *("fairseq_pivot.experiment.steps.translation", "fairseq_pivot.evaluation.significance"),
    *("torch._dynamo", "torch.utils.tensorboard"),  # which every training imports late
)
# It imports the copy of this package that --user-dir names, and nothing from the working folder.
_SERVER = f"""
import sys; sys.path[:] = [sys.argv[1], *filter(None, sys.path)]
import fairseq_pivot; del sys.path[0]
from {__name__} import serve; serve()"""

Poll = Callable[[], Ending | None]  # None while the command runs


class ForkServer:
    """Runs `python -m WORDS` on the CPU of a Linux machine, in the process group `group`."""

    def __init__(self, group: int) -> None:
        self._numbers = count()
        self._endings: dict[int, Ending] = {}
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._line, theirs = multiprocessing.Pipe()
        with theirs:
            self._server = subprocess.Popen(
                [sys.executable, "-c", _SERVER, PLUGIN.parent],
                stdin=theirs.fileno(),
                stdout=self._output,
                stderr=self._output,
                # Neither OpenMP's threads nor CUDA would survive a fork.
                env=os.environ | thread_variables(1) | {"CUDA_VISIBLE_DEVICES": ""},
                preexec_fn=lambda: os.setpgid(0, group),
            )

    def start(self, words: Sequence[str], folder: Path, log: Path, threads: int) -> Poll:
        number = next(self._numbers)
        with suppress(ConnectionError):
            self._line.send((number, list(words), folder.absolute(), log.absolute(), threads))
        return lambda: self._ending(number, log)

    def close(self) -> None:
        """End the server, and wait until no command is left."""
        self._server.kill()
        with self._line, self._output, suppress(EOFError, ConnectionError):
            while True:
                self._line.recv()
        self._server.wait()

    def _ending(self, number: int, log: Path) -> Ending | None:
        try:
            while number not in self._endings and self._line.poll():
                self._endings.update([self._line.recv()])
        except EOFError, ConnectionError:  # the server and all its commands are gone
            self._output.seek(0)
            with log.open("ab") as file:
                file.write(self._output.read() + b"The process that starts the steps has ended.\n")
            self._endings[number] = Ending(self._server.wait() or 1)
        return self._endings.get(number)


def serve() -> None:
    line = Connection(os.dup(0))
    gc.disable()
    for module in _PRELOADED:
        import_module(module)
    logging.root.handlers.clear()  # each command sets up its own
    gc.freeze()
    gc.enable()
    running: dict[int, multiprocessing.process.BaseProcess] = {}
    reports, reporting = multiprocessing.Pipe(duplex=False)  # of what each command has used
    used: dict[int, Ending] = {}
    while True:
        # With a timeout, since a command's own children can keep its sentinel open.
        if line in wait([line, *(command.sentinel for command in running.values())], timeout=1):
            number, *request = line.recv()
            request = [*request, partial(_report_usage, reporting, number)]
            running[number] = multiprocessing.get_context("fork").Process(None, _run, args=request)
            running[number].start()
        ended = {n: job.exitcode for n, job in running.items() if job.exitcode is not None}
        while reports.poll():
            used.update([reports.recv()])
        for number, status in ended.items():
            del running[number]
            line.send((number, used.pop(number, Ending(0))._replace(status=status)))


def _report_usage(reporting: Connection, number: int) -> None:
    own = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    reporting.send((number, Ending.of(0, *own)))


def _run(words: list[str], folder: Path, log: Path, threads: int, last: Callable[[], None]) -> None:
    import torch

    output = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
    for stream, file in enumerate((os.open(os.devnull, os.O_RDONLY), output, output)):
        os.dup2(file, stream)
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    os.environ.update(thread_variables(threads))
    torch.set_num_threads(threads)
    sys.argv = words
    try:
        runpy.run_module(words[0], run_name="__main__", alter_sys=True)
    finally:
        atexit._run_exitfuncs()  # which a fork would skip
        last()
