"""What the user sees while steps run: how far each training is, and the time left."""

import re
import time
from collections.abc import Sequence
from pathlib import Path

import rich.progress

from fairseq_pivot.experiment.console import console, duration
from fairseq_pivot.experiment.execution.graph import longest_chains
from fairseq_pivot.experiment.layout import LOG, NOTE
from fairseq_pivot.experiment.steps.step import Step
from fairseq_pivot.files import shown_path

_LOG_LINES = 12
_SECONDS_BETWEEN_LINES = 30  # when the output is no terminal


def log_tail(log: Path) -> list[str]:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - 20_000, 0))
        return file.read().decode(errors="replace").rstrip().split("\n")


class Progress:
    """Shows progress: as bars on a terminal, and elsewhere as a line now and then."""

    def __init__(self, steps: Sequence[Step], run: Path, slots: int) -> None:
        self._steps, self._run, self._slots = list(steps), run, slots
        self._left = {step: step.work for step in steps}
        self._running: dict[Step, rich.progress.TaskID] = {}
        self._first_seen: dict[Step, tuple[float, float]] = {}  # the time, and the work left then
        self._timed: dict[Step, tuple[float, float]] = {}  # seconds, and the work done in them
        self._ended = 0
        self._refreshed = self._printed = time.monotonic()
        self._bars = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.TextColumn("{task.fields[state]}", markup=False),
            console=console,
            transient=True,
            auto_refresh=False,
            disable=not console.is_terminal,
        )
        self._overall = self._bars.add_task("all steps", total=len(self._steps), state="")

    def __enter__(self) -> "Progress":
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if console.is_terminal:
            self._bars.stop()

    def started(self, step: Step) -> None:
        bar = self._bars.add_task(step.label, total=step.updates or None, state="")
        self._running[step] = bar

    def ended(self, step: Step, status: int, seconds: float) -> None:
        self._bars.remove_task(self._running.pop(step))
        self._left[step] = 0
        self._ended += 1
        head, log = f"[{self._ended}/{len(self._steps)}] {step.label}", step.folder(self._run) / LOG
        if status == 0:
            console.print(f"{head}: {duration(seconds)}")
            shown = [line for line in log_tail(log) if line.startswith(("WARNING: ", NOTE))]
        else:
            how = f"was killed by signal {-status}" if status < 0 else "failed"
            console.print(f"{head} {how}. The end of {shown_path(log)}:", style="red")
            shown = log_tail(log)[-_LOG_LINES:]
        for line in shown:
            console.print("    " + line.removeprefix(NOTE)[:500])

    def refresh(self) -> None:
        now = time.monotonic()
        if now - self._refreshed < 0.5:
            return
        self._refreshed = now
        states = []
        for step, bar in self._running.items():
            if step.updates and (updates := self._updates_of(step, now)):
                state = f"{updates:,}/{step.updates:,} updates"
                self._bars.update(bar, completed=updates, state=state)
                states.append(f"{step.label} {state}")
        time_left = self._time_left()
        self._bars.update(self._overall, completed=self._ended, state=time_left, refresh=True)
        if states and not console.is_terminal and now - self._printed > _SECONDS_BETWEEN_LINES:
            self._printed = now
            console.print("    " + "; ".join(filter(None, [*states, time_left])))

    def _updates_of(self, step: Step, now: float) -> int:
        log = "".join(log_tail(step.folder(self._run) / LOG)).rpartition("Preparing to load")[2]
        counts = re.findall(r'"num_updates": "(\d+)"', log)
        updates = int(counts[-1]) if counts else 0
        left = step.work * max(1 - updates / step.updates, 0)
        if left != self._left[step]:
            self._left[step] = left
            since, left_then = self._first_seen.setdefault(step, (now, left))
            self._timed[step] = now - since, left_then - left
        return updates

    def _time_left(self) -> str:
        seconds, work = (sum(pair[i] for pair in self._timed.values()) for i in (0, 1))
        if work <= 0 or not any(self._left.values()):
            return ""
        longest = max(longest_chains(self._steps, self._left).values())
        left = max(longest, sum(self._left.values()) / self._slots)
        return f"about {duration(left * seconds / work)} of training left"
