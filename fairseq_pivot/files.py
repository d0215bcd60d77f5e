"""Reading and writing our own files. Each appears whole or not at all, also after a power cut."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any


def sync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_whole(path: Path, content: bytes) -> None:
    """Write `path` through a temporary file, so that no reader sees a part of it."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    try:
        partial.write_bytes(content)
        sync(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_written_lines(path: Path) -> list[str]:
    """The lines of a UTF-8 file that we wrote, in which each ends with a line feed."""
    return path.read_bytes().decode().split("\n")[:-1]


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_json(path: Path, content: Any) -> None:
    text = json.dumps(content, indent=2, ensure_ascii=False, default=str)
    write_whole(path, text.encode(errors="backslashreplace") + b"\n")


def digest_of(path: Path) -> str:
    """SHA-256 of a file, or of all the files in and below a folder."""
    digest = hashlib.sha256()
    for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        with file.open("rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def shown_path(path: Path) -> str:
    """`path` as a user would type it: relative below the working folder, else absolute."""
    absolute, here = Path(os.path.abspath(path)), Path.cwd()  # noqa: PTH100 (links stay links)
    return str(absolute.relative_to(here) if absolute.is_relative_to(here) else absolute)
