"""Lines that are still arriving become chunks, in bounded memory."""

import io
import sys
import threading
import time
from collections.abc import Iterable, Iterator

# The first chunk is small, for a quick first answer. Later ones grow, to fill the batches.
FIRST_CHARACTERS = 1_000
MAX_CHARACTERS = 500_000
_LINE_COST = 16  # so that empty lines fill a chunk too


class StandardInput(io.FileIO):
    """Standard input in the guise of a path, for `read_lines`. A read takes what has arrived."""

    def __init__(self) -> None:
        super().__init__(0, closefd=False)
        self.name = "standard input"
        self._begun = False

    def __str__(self) -> str:
        return str(self.name)

    def open(self, mode: str) -> StandardInput:
        return self

    def read(self, size: int | None = -1) -> bytes:
        block = super().read(size)
        if not self._begun and block.endswith(b"\n"):
            block = block.rjust(3)  # or the decoder would wait to see if a byte-order mark comes
        self._begun = True
        return block


def chunks(lines: Iterable[str], eager: bool = True) -> Iterator[list[str]]:
    """Yield `lines` in order, reading the next chunk while the caller works on this one.

    An eager chunk is whatever has arrived, so a writer that waits for each answer gets it.
    Otherwise a chunk waits until it is full, and the same text always gives the same chunks.
    """
    changed = threading.Condition()
    waiting: list[str] = []
    room = size = FIRST_CHARACTERS
    ended = False
    failure: BaseException | None = None

    def read() -> None:
        nonlocal room, ended, failure
        try:
            for line in lines:
                with changed:
                    while room <= 0:
                        changed.wait()
                    waiting.append(line)
                    room -= len(line) + _LINE_COST
                    changed.notify()
        except BaseException as error:
            failure = error
        with changed:
            ended = True
            changed.notify()

    threading.Thread(target=read, daemon=True).start()
    last = False
    while not last:
        with changed:
            while not (ended or room <= 0 or (eager and waiting)):
                changed.wait()
            chunk, last = waiting.copy(), ended
            waiting.clear()
            room = size = min(32 * size, MAX_CHARACTERS)
            changed.notify()
        if chunk:
            yield chunk
    if failure:
        raise failure


def with_progress(chunks: Iterable[list[str]]) -> Iterator[list[str]]:
    """Count on standard error the lines that the caller has finished with."""
    end = "\r" if sys.stderr.isatty() and not sys.stdout.isatty() else "\n"
    started = shown = time.monotonic()
    lines = 0

    def show(end: str) -> None:
        seconds = time.monotonic() - started
        note = f"{lines:,} {'line' if lines == 1 else 'lines'} in {seconds:.1f} s"
        print(note, end=end, file=sys.stderr, flush=True)

    for chunk in chunks:
        yield chunk
        lines += len(chunk)
        if time.monotonic() - shown > 1:
            show(end)
            shown = time.monotonic()
    show("\n")
