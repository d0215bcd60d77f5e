"""Sharing the cores with other programs, without changing the number of threads or any result.

Between two operations, OpenMP's threads wait by spinning. That is quickest on free cores. On
shared ones a thread spins away its turn while the one that it waits for has none.
"""

import logging
import os
import threading
import time
from contextlib import suppress
from pathlib import Path

import torch

logger = logging.getLogger(__name__)

_STATISTICS = Path("/proc/thread-self/schedstat")  # Linux's
_SECONDS = 1.0  # between two looks
_CROWDED, _FREE = 0.2, 0.05  # shares of that time in which a thread wanted a core and had none


class CoreSharing:
    """Has OpenMP's threads sleep between operations for as long as the cores are crowded."""

    def __init__(self) -> None:
        self._threads = torch.get_num_threads() if _STATISTICS.exists() else 1
        self._looked, self._waited = time.monotonic(), _seconds_without_a_core()
        self._release: threading.Event | None = None

    def look(self) -> None:
        """Call this often."""
        if self._threads == 1 or (now := time.monotonic()) < self._looked + _SECONDS:
            return
        waited = _seconds_without_a_core()
        share = (waited - self._waited) / (now - self._looked)
        self._looked, self._waited = now, waited
        if share > _CROWDED and not self._release:
            logger.info("other programs want these cores: our threads now sleep while they wait")
            self._release = self._stop_spinning()
        elif 0 <= share < _FREE and self._release:  # under 0 when a thread has ended
            self._release.set()
            self._release = None

    def _stop_spinning(self) -> threading.Event:
        """Until the event is set. GNU OpenMP has no call for this, but it stops spinning while it
        has more threads than there are cores. So we give it idle ones.
        """
        release = threading.Event()

        def hold_a_team() -> None:
            torch.ones(1 << 20)  # large enough to be shared out
            release.wait()

        for _ in range((os.cpu_count() or 1) // (self._threads - 1)):
            threading.Thread(target=hold_a_team, daemon=True).start()
        return release


def _seconds_without_a_core() -> float:
    """How long all of this process's threads have been ready to run, and had to wait."""
    nanoseconds = 0
    for file in Path("/proc/self/task").glob("*/schedstat"):
        with suppress(OSError):  # the thread has just ended
            nanoseconds += int(file.read_text().split()[1])
    return nanoseconds / 1e9
