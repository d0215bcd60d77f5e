"""Sharing out what goes round the model among the sentences of a text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from operator import attrgetter

from fairseq_pivot.inference.alphabet import Lifted
from fairseq_pivot.inference.marked import MARKER, Item
from fairseq_pivot.inference.placement import Kept

_DEEPEST = 20  # pairs of tags that tell one region of a sentence from another


class LiftedQueue:
    """Tags, items and unknown characters, in the order of the text."""

    def __init__(self, lifted: Sequence[Lifted], items: Mapping[str, Item]) -> None:
        self._kept: list[Kept] = []
        self._partners: list[str | None] = []
        self._done = 0
        open_tags: list[str] = []
        for position, text in (part for run in lifted for part in _tag_by_tag(run, items)):
            item = items.get(marker := text.strip(" "))
            partner = item.partner if item else None
            if partner and partner > marker:  # markers are given out from left to right
                open_tags.append(marker)
            elif partner in open_tags:
                open_tags.remove(partner)
            is_markup = bool(item and item.kind.is_markup)
            self._kept.append(Kept(position, text, frozenset(open_tags[-_DEEPEST:]), is_markup))
            self._partners.append(partner)

    def take(self, start: int, end: int) -> tuple[str, frozenset[str], list[Kept]]:
        """For the next sentence: the text before it, the pairs open there, and what is inside.

        A tag at its edge is inside if its partner is, since the words may change their order.
        """
        key = attrgetter("position")
        first = bisect_right(self._kept, start, self._done, key=key)
        last = bisect_left(self._kept, end, first, key=key)
        after = bisect_right(self._kept, end + 1, last, key=key)
        inside = {own.text.strip(" ") for own in self._kept[first:last]}
        first = next((n for n in range(self._done, first) if self._partners[n] in inside), first)
        last = max((n + 1 for n in range(last, after) if self._partners[n] in inside), default=last)
        before = _text(self._kept[self._done : first])
        self._done = last
        return (
            before,
            self._kept[first - 1].open_tags if first else frozenset(),
            [
                k._replace(position=min(max(k.position, start), end) - start)
                for k in self._kept[first:last]
            ],
        )

    def rest(self) -> str:
        return _text(self._kept[self._done :])


def _tag_by_tag(run: Lifted, items: Mapping[str, Item]) -> Iterator[Lifted]:
    """Cut `run` so that each tag stands alone. A space at a cut goes to both sides."""
    tags = (tag for tag in MARKER.finditer(run.text) if items[tag[0]].kind.is_markup)
    cuts = [0, *(edge for tag in tags for edge in tag.span()), len(run.text)]
    for start, end in pairwise(cuts):
        if core := run.text[start:end].strip(" "):
            leads = " " in run.text[max(start - 1, 0) : start + 1]
            trails = " " in run.text[end - 1 : end + 1]
            yield Lifted(run.position, " " * leads + core + " " * trails)


def _text(kept: Sequence[Kept]) -> str:
    return re.sub("  +", " ", "".join(own.text for own in kept))
