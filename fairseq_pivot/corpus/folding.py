"""Text folded for comparison: its letters, marks and digits alone, in one case and width."""

import unicodedata
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fairseq_pivot.corpus.search import HashSet
from fairseq_pivot.corpus.sentences import Hashes, hashes
from fairseq_pivot.corpus.texts import blocks

BLANK = hashes(b"\n")[0]  # the key of a line with no letter or digit, which matches nothing


class FoldedFile:
    """A scratch file of tidied text, with a folded copy beside it and a key for each line."""

    def __init__(self, file: Path) -> None:
        self._file, self._copy = file, file.with_name(f"{file.name}.folded")
        self._sizes = []
        keys = [hashes(b"")]
        with self._copy.open("wb") as copy:
            for block in blocks(file):
                folded = _fold(block.decode())
                self._sizes.append(copy.write(folded))
                keys.append(hashes(folded))
        self.keys: Hashes = np.concatenate(keys)

    def consume(self) -> Iterator[tuple[bytes, bytes]]:
        """Runs of whole lines, as written and folded. Then deletes the copy, to free the disk."""
        with self._copy.open("rb") as copy:
            yield from zip(blocks(self._file), map(copy.read, self._sizes), strict=True)
        self._copy.unlink()


def fold_lines(lines: Collection[str]) -> list[bytes]:
    """Each of `lines` folded, as UTF-8."""
    return _fold("\n".join([*lines, ""])).split(b"\n")[:-1]


def line_keys(lines: Collection[str]) -> Hashes:
    """The hash of each of `lines`, folded."""
    return hashes(_fold("\n".join([*lines, ""])))


def key_set(*keys: Hashes) -> HashSet:
    """All of `keys` but `BLANK`."""
    joined = np.concatenate([hashes(b""), *keys])
    return HashSet(joined[joined != BLANK])


def _fold(text: str) -> bytes:
    text = text.replace("ß", "ss").replace("ẞ", "ss")
    points = _folding().take(np.frombuffer(text.encode("utf-32-le"), "<u4"))
    return points.compress(points != 0).tobytes().decode("utf-32-le").encode()


@cache
def _folding() -> NDArray[np.uint32]:
    """What each code point folds to, or 0. Those above the first two planes stay as they are."""
    table = np.arange(0x110000, dtype="<u4")
    table[:0x20000] = [
        ord(character.casefold()[0]) if unicodedata.category(character)[0] in "LMN" else 0
        for character in map(chr, range(0x20000))
    ]
    table[0xFF01:0xFF5F] = table[0x21:0x7F]  # full-width letters and digits
    table[0xFE00:0xFE10] = 0  # variation selectors, which follow many emoji
    # Turkish pairs I with ı and İ with i, and other programs lower İ to i and a dot.
    table[ord("ı")], table[0x307] = ord("i"), 0
    table[ord("\n")] = ord("\n")
    return table
