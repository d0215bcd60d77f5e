"""Lines from all requests wait in one queue, and go to the models together."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from starlette.requests import ClientDisconnect

type Work[Result] = Callable[[list[str]], list[Result]]

# A turn at the models holds this many characters for each worker. More would fill the batches
# better, and keep a short request waiting longer behind a file.
TURN_CHARACTERS = 4000
_SENTENCE_CHARACTERS = 300  # a longer line seldom meets another of its length


class _Job(NamedTuple):
    lines: list[str]
    results: asyncio.Future[list[Any]]


class Batcher:
    """Hands waiting lines to its workers. Use it from one event loop.

    A free worker starts at once, so a lone request never waits for company. The translator puts
    only sentences of one length into a batch, which keeps a translation independent of its
    neighbours. So sentences queue by length: a worker takes the one that has waited longest,
    and with it all the others of that length.
    """

    def __init__(self, workers: int) -> None:
        self._pool = ThreadPoolExecutor(workers, "translate")
        self._free = workers
        self._turn_characters = TURN_CHARACTERS * workers
        self._waiting: dict[tuple[Work[Any], int], deque[_Job]] = {}  # the oldest first

    async def run[Result](
        self,
        work: Work[Result],
        lines: Sequence[str],
        length: Callable[[str], int],
        is_abandoned: Callable[[], Awaitable[bool]],
    ) -> list[Result]:
        """`work(lines)`, done together with the lines of others who ask for the same `work`.

        Many lines take several turns, with other requests in between.
        """
        found: dict[str, Result] = {}
        for turn in self._turns(lines):
            if found and await is_abandoned():
                raise ClientDisconnect
            is_sentence = len(turn) == 1 and len(turn[0]) <= _SENTENCE_CHARACTERS
            job = _Job(turn, asyncio.get_running_loop().create_future())
            queue = work, length(turn[0]) if is_sentence else 0
            self._waiting.setdefault(queue, deque()).append(job)
            self._start()
            found.update(zip(turn, await job.results, strict=True))
        return [found[line] for line in lines]

    def _turns(self, lines: Sequence[str]) -> Iterator[list[str]]:
        """The different lines, with those of like length together."""
        turn: list[str] = []
        size = 0
        for line in sorted(dict.fromkeys(lines), key=len):
            if turn and size + len(line) > self._turn_characters:
                yield turn
                turn, size = [], 0
            turn.append(line)
            size += len(line)
        if turn:
            yield turn

    def _start(self) -> None:
        while self._free and self._waiting:
            work, _ = queue = next(iter(self._waiting))
            left = self._waiting.pop(queue)
            jobs, size = [], 0
            while left and size < self._turn_characters // 2:
                jobs.append(left.popleft())
                size += sum(map(len, jobs[-1].lines))
            if left:
                self._waiting[queue] = left
            self._free -= 1
            done = asyncio.get_running_loop().run_in_executor(self._pool, _together, work, jobs)
            done.add_done_callback(partial(self._finish, jobs))

    def _finish(self, jobs: list[_Job], done: asyncio.Future[list[Any]]) -> None:
        self._free += 1
        self._start()
        for job, outcome in zip(jobs, done.result(), strict=True):
            if job.results.cancelled():
                continue
            if isinstance(outcome, Exception):
                job.results.set_exception(outcome)
            else:
                job.results.set_result(outcome)


def _together[Result](work: Work[Result], jobs: list[_Job]) -> list[list[Result] | Exception]:
    """Each job's results, or its error. One job's error does not fail the others."""
    try:
        results = iter(work([line for job in jobs for line in job.lines]))
        return [[next(results) for _ in job.lines] for job in jobs]
    except Exception as error:
        return [_together(work, [job])[0] for job in jobs] if len(jobs) > 1 else [error]
