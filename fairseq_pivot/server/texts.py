"""A text is translated line by line. Its line breaks, and the spaces around each line, stay."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice


def lines_of(texts: Iterable[str]) -> list[str]:
    """The lines that are not blank, without their outer spaces."""
    return [bare for text in texts for line in text.splitlines() if (bare := line.strip())]


def with_lines(text: str, translations: Iterator[str]) -> str:
    """`text`, with the next of `translations` in place of each of its `lines_of`."""
    return "".join(
        line.replace(bare, next(translations), 1) if (bare := line.strip()) else line
        for line in text.splitlines(keepends=True)
    )


def versions(text: str, rivals: Iterator[Sequence[str]]) -> list[str]:
    """Different translations of `text`, best first. The nth has each line's nth rival."""
    own = list(islice(rivals, len(lines_of([text]))))
    ranks = range(max(map(len, own), default=1))
    found = (with_lines(text, (r[n] if n < len(r) else r[0] for r in own)) for n in ranks)
    return list(dict.fromkeys(found))
