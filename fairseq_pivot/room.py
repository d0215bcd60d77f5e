"""How much memory and disk this process may use."""

import os
import shutil
from contextlib import suppress
from pathlib import Path, PurePosixPath

# By the controllers of a line in /proc/self/cgroup: versions 2 and 1 of Linux's control groups.
_LIMITS = {
    "": ("sys/fs/cgroup", "memory.max"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes"),
}


def memory_bytes(root: Path = Path("/")) -> int:
    """The machine's memory, or the limit of the container or Slurm job if that is lower."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    listing = root / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controllers in _LIMITS:
            (mount, name), group = _LIMITS[controllers], PurePosixPath(path.lstrip("/"))
            for folder in (group, *group.parents):  # Slurm limits the job, above each of its tasks
                with suppress(OSError, ValueError):
                    limits.append(int((root / mount / folder / name).read_text()))
    return min(limits)


def free_disk_bytes(folder: Path) -> int:
    """`folder` need not exist yet."""
    folder = folder.absolute()
    return shutil.disk_usage(next(filter(Path.exists, (folder, *folder.parents)))).free


def shown_bytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
