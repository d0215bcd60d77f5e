"""The console on which a run reports to its user."""

from rich.console import Console

# Paths and users' text pass through here, so nothing is read as markup.
console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def duration(seconds: float) -> str:
    """A length of time in words, such as `2 min 5 s`."""
    minutes, seconds = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
