"""Writing a translation whole or not at all, and never over a file that holds something."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from xopen import xopen

from fairseq_pivot.corpus.lines import COMPRESSIONS
from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import shown_path, sync


@contextmanager
def writing(source: Path, output: Path | None, flag: str = "--output") -> Iterator[BinaryIO]:
    """A stream that becomes `output` if the block ends well. None is standard output.

    An `output` that has content is refused, since it may hold a reviewer's corrections.
    The refusal names the `flag` that gave it.
    """
    if output is None or str(output) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    _check_free(source, output, flag)
    if output.exists() and not output.is_file():  # a pipe, or a device such as /dev/null
        with output.open("wb") as stream:
            yield stream
        return
    final = output.resolve()
    suffix = output.suffix.lower()
    draft = final.with_name(f".{final.name[:50]}.{os.getpid()}.tmp{suffix[:5]}")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        opened = xopen(draft, "wb", threads=0) if suffix in COMPRESSIONS else draft.open("wb")
    except OSError as error:
        raise PivotError(f"cannot write {shown_path(output)}: {error.strerror}.") from error
    try:
        with opened:
            yield opened
        if final.exists():
            draft.chmod(final.stat().st_mode)
        sync(draft)
        _check_free(source, output, flag)  # again, since translating takes a while
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)


def _check_free(source: Path, output: Path, flag: str) -> None:
    shown = shown_path(output)
    if output.is_dir():
        raise PivotError(f"{shown} is a folder. Name a file with {flag}.")
    if not output.is_file():
        return
    if source.exists() and output.samefile(source):
        raise PivotError(f"{shown} is the input, which is never changed. Choose another {flag}.")
    if output.stat().st_size:
        raise PivotError(
            f"{shown} exists, and may hold someone's corrections. "
            f"Remove it, or choose another {flag}."
        )
