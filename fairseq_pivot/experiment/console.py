"""The console on which a run reports to its user."""

import re

from rich.console import Console

# Paths and users' text pass through here, so nothing is read as markup.
console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def duration(seconds: float) -> str:
    """A length of time in words, such as `2 min 5 s`."""
    minutes, seconds = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


def rough_duration(seconds: float) -> str:
    """A length of time that is only expected, with no more digits than that deserves."""
    unit = 5 if seconds < 180 else 60 if seconds < 3600 else 600 if seconds < 36_000 else 3600
    return re.sub(r" 0 \w+$", "", duration(max(round(seconds / unit), 1) * unit))
