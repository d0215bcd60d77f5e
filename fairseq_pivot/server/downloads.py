"""Translated files wait in memory until their clients fetch them."""

import asyncio
import secrets

from fairseq_pivot.server.uploads import Translated

KEPT_MINUTES = 30
KEPT_BYTES = 200_000_000  # beyond this, the oldest files go early
_LEAST_BYTES = 10_000  # that a file counts as, so that their number has a limit too


class Downloads:
    """Each file has a name that cannot be guessed, since clients fetch it without their key."""

    def __init__(self) -> None:
        self._files: dict[str, Translated] = {}
        self._bytes = 0

    def add(self, file: Translated) -> str:
        while self._files and self._bytes + _size(file) > KEPT_BYTES:
            self._remove(next(iter(self._files)))
        token = secrets.token_urlsafe(24)
        self._files[token] = file
        self._bytes += _size(file)
        asyncio.get_running_loop().call_later(60 * KEPT_MINUTES, self._remove, token)
        return token

    def get(self, token: str) -> Translated | None:
        return self._files.get(token)

    def _remove(self, token: str) -> None:
        if file := self._files.pop(token, None):
            self._bytes -= _size(file)


def _size(file: Translated) -> int:
    return max(len(file.content), _LEAST_BYTES)
