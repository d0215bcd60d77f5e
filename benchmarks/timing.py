"""What the benchmarks share: timing a command, and making a large corpus from a small one."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

BIN = Path(sys.executable).parent


class Run(NamedTuple):
    seconds: float  # start-up included
    megabytes: float  # the peak of the largest process that the command waited for
    lines: list[str]
    arrivals: list[float]  # the seconds until each line came


def run(*command: object, stdin: Path = Path(os.devnull), **options: object) -> Run:
    """`options` go to `Popen`."""
    with stdin.open("rb") as text, tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdin=text, stdout=subprocess.PIPE, stderr=log, **options
        )
        lines, arrivals = [], []
        for line in process.stdout:
            arrivals.append(time.perf_counter() - started)
            lines.append(line[:-1].decode())
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            log.seek(0)
            told = "\n".join([*lines, log.read().decode()])
            sys.exit(f"{command[0]} failed:\n{told[-2000:]}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Run(seconds, megabytes, lines, arrivals)


def write_repeated(lines: Sequence[str], size: int, file: Path) -> None:
    """The number of the round is added to each line, to keep them distinct."""
    with file.open("w", encoding="utf-8") as out:
        numbered = enumerate(islice(cycle(lines), size))
        out.writelines(f"{line} {row // len(lines)}\n" for row, line in numbered)
