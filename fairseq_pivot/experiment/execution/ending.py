"""How a step's process ended, and what it used."""

import os
import resource
import subprocess
import sys
from typing import NamedTuple

_RUSAGE_BYTES = 1 if sys.platform == "darwin" else 1024


class Ending(NamedTuple):
    """What it used is 0 where that is not known."""

    status: int
    cpu_seconds: float = 0
    peak_bytes: int = 0  # of memory, in its largest process

    @classmethod
    def of(cls, status: int, *used: resource.struct_rusage) -> Ending:
        seconds = sum(usage.ru_utime + usage.ru_stime for usage in used)
        return cls(status, seconds, max(usage.ru_maxrss for usage in used) * _RUSAGE_BYTES)


def ending_of(process: subprocess.Popen[bytes], wait: bool = False) -> Ending | None:
    """Like `process.poll`, but it answers once, and also with what the process used."""
    pid, status, usage = os.wait4(process.pid, 0 if wait else os.WNOHANG)
    if not pid:
        return None
    process.returncode = os.waitstatus_to_exitcode(status)
    return Ending.of(process.returncode, usage)
