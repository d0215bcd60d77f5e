"""What the user sees while steps run: how far each training is, and the time left."""

import time
from collections.abc import Sequence
from pathlib import Path

import rich.progress

from fairseq_pivot.experiment.console import console, duration, rough_duration
from fairseq_pivot.experiment.execution.schedule import Schedule
from fairseq_pivot.experiment.execution.time_left import TimeLeft, log_tail, updates_made
from fairseq_pivot.experiment.layout import LOG, NOTE
from fairseq_pivot.experiment.steps.step import Resources, Step
from fairseq_pivot.files import shown_path

_LOG_LINES = 12
_SECONDS_BETWEEN_LINES = 30  # when the output is no terminal
_FORECAST_SHARE = 0.01  # of a core; a large sweep takes a second to play through


class Progress:
    """Shows progress: as bars on a terminal, and elsewhere as a line now and then."""

    def __init__(self, steps: Sequence[Step], run: Path, schedule: Schedule) -> None:
        self._steps, self._run = list(steps), run
        self._time_left = TimeLeft(steps, run, schedule)
        self._is_long = any(step.work for step in steps)
        self._running: dict[Step, rich.progress.TaskID] = {}
        self._ended = 0
        self._refreshed = self._printed = self._next_forecast = time.monotonic()
        self._forecast = ""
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

    def __enter__(self) -> Progress:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if console.is_terminal:
            self._bars.stop()

    def started(self, step: Step, resources: Resources) -> None:
        self._running[step] = self._bars.add_task(step.label, total=step.updates or None, state="")
        self._time_left.started(step, resources, time.monotonic())

    def ended(self, step: Step, status: int, seconds: float) -> None:
        self._bars.remove_task(self._running.pop(step))
        self._time_left.ended(step, seconds, failed=bool(status))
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
            if updates := updates_made(step, self._run):
                self._time_left.advanced(step, updates, now)
                state = f"{updates:,}/{step.updates:,} updates"
                self._bars.update(bar, completed=updates, state=state)
                states.append(f"{step.label} {state}")
            elif step.work:
                states.append(step.label)
        if self._is_long and now >= self._next_forecast:
            self._forecast = f"about {rough_duration(self._time_left.seconds(now))} left in all"
            self._next_forecast = now + 2 + (time.monotonic() - now) / _FORECAST_SHARE
        self._bars.update(self._overall, completed=self._ended, state=self._forecast, refresh=True)
        if states and not console.is_terminal and now - self._printed > _SECONDS_BETWEEN_LINES:
            self._printed = now
            console.print("    " + "; ".join([*states, self._forecast]))
