"""The edits that TER counts (Snover et al., 2006), exactly as sacreBLEU counts them.

TER repeatedly shifts the phrase that lowers the edit distance most, and measures that distance
within a band round the diagonal. Two things make it cheaper here. Only the band is stored, so
memory grows with a line's length and not with its square. And the plain edit distance, which
RapidFuzz computes in microseconds, is never larger, so it rules out most shifts unmeasured.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

# The limits of Tercom and sacreBLEU.
MAX_SHIFT_WORDS = 10
MAX_SHIFT_DISTANCE = 50
MAX_CANDIDATES = 1000  # shifts considered for one line
BAND = 25
_OUTSIDE = 10**9  # the cost of a cell outside the band


class _Shift(NamedTuple):
    """Move `length` words from `start` to `target`."""

    start: int
    length: int
    target: int

    def applied(self, words: list[int]) -> list[int]:
        start, length, target = self
        rest = words[:start] + words[start + length :]
        place = target - length if target > start + length else target
        rest[place:place] = words[start : start + length]
        return rest

    def rank(self, distance: int) -> tuple[int, int, int, int]:
        """Lower is better: the least distance, then the longest phrase, then the earliest."""
        return distance, -self.length, self.start, self.target


class _Row(NamedTuple):
    """Edit distances from some words to the reference's prefixes of `first` words and more."""

    first: int
    costs: list[int]

    def at(self, column: int) -> int:
        offset = column - self.first
        return self.costs[offset] if 0 <= offset < len(self.costs) else _OUTSIDE


class _Table:
    """The banded edit distance from a hypothesis to a reference, with a row for each prefix."""

    def __init__(self, words: list[int], reference: list[int]) -> None:
        self.words, self.reference = words, reference
        self._columns = [-1, *reference]
        self._slope = len(reference) / len(words)
        self._band = math.ceil(self._slope / 2 + BAND) if self._slope / 2 > BAND else BAND
        self._rows = [_Row(0, list(range(len(self._columns))))]
        for number, word in enumerate(words, 1):
            self._rows.append(self._next_row(self._rows[-1], number, word))
        self.distance = self._rows[-1].costs[-1]

    def _next_row(self, previous: _Row, number: int, word: int) -> _Row:
        centre = math.floor(number * self._slope)
        first = max(0, centre - self._band)
        columns = self._columns[first : centre + self._band if number < len(self.words) else None]
        above = previous.costs[first - previous.first :]
        above += [_OUTSIDE] * (len(columns) - len(above))
        costs, cost, diagonal = [], _OUTSIDE, previous.at(first - 1)
        for wanted, up in zip(columns, above, strict=False):
            cost = (up if up < cost else cost) + 1
            if diagonal < cost:
                cost = diagonal if wanted == word else diagonal + 1
            costs.append(cost)
            diagonal = up
        return _Row(first, costs)

    def distance_after(self, shift: _Shift) -> int:
        """Computes only the rows that the shift changes by more than a constant."""
        words, unchanged = shift.applied(self.words), min(shift.start, shift.target)
        row, settled = self._rows[unchanged], max(shift.start, shift.target) + shift.length
        for number in range(unchanged + 1, len(words) + 1):
            row = self._next_row(row, number, words[number - 1])
            if number >= settled:
                gaps = set(map(int.__sub__, row.costs, self._rows[number].costs, strict=True))
                if len(gaps) == 1:
                    return self.distance + gaps.pop()
        return row.costs[-1]

    def alignment(self) -> tuple[list[int], list[bool], list[bool]]:
        """The place after each reference prefix in the hypothesis, and each side's right words."""
        i, j = len(self.words), len(self.reference)
        places, right, matched = [0] * (j + 1), [False] * i, [False] * j
        while i and j:
            cost, above = self._rows[i].at(j), self._rows[i - 1]
            equal = self.words[i - 1] == self.reference[j - 1]
            if above.at(j - 1) + (not equal) == cost:
                places[j] = i
                i, j = i - 1, j - 1
                right[i] = matched[j] = equal
            elif above.at(j) + 1 == cost:
                i -= 1
            else:
                places[j] = i
                j -= 1
        return places, right, matched


def count_edits(hypothesis: Sequence[str], reference: Sequence[str]) -> int:
    """The shifts, insertions, deletions and substitutions from `hypothesis` to `reference`."""
    if not (hypothesis and reference):
        return len(hypothesis) + len(reference)
    ids: dict[str, int] = {}
    words, wanted = ([ids.setdefault(w, len(ids)) for w in s] for s in (hypothesis, reference))
    shifts, allowed = 0, MAX_CANDIDATES
    while True:
        table = _Table(words, wanted)
        candidates = list(islice(_candidates(table), allowed))
        allowed -= len(candidates)
        if not (allowed and (shift := _best(table, set(candidates)))):
            return shifts + table.distance
        words, shifts = shift.applied(words), shifts + 1


def _candidates(table: _Table) -> Iterator[_Shift]:
    """Shifts of a phrase with a wrong word to where the reference has it and it is lacking."""
    words, reference = table.words, table.reference
    places, right, matched = table.alignment()
    positions = defaultdict(list)
    for position, word in enumerate(reference):
        positions[word].append(position)
    for start, word in enumerate(words):
        if all(right[start : start + MAX_SHIFT_WORDS]):
            continue
        found = positions[word]
        nearest = bisect_left(found, start - MAX_SHIFT_DISTANCE)
        for there in found[nearest : bisect_right(found, start + MAX_SHIFT_DISTANCE)]:
            longest = min(MAX_SHIFT_WORDS, len(words) - start, len(reference) - there)
            for length in range(1, longest + 1):
                end = start + length
                if words[end - 1] != reference[there + length - 1]:
                    break
                in_place = start < places[there + 1] <= end
                if not (in_place or all(right[start:end]) or all(matched[there : there + length])):
                    for target in dict.fromkeys(places[there : there + length + 1]):
                        yield _Shift(start, length, target)


def _best(table: _Table, candidates: set[_Shift]) -> _Shift | None:
    """The best of the shifts that lower the distance, if any does."""

    def at_best(shift: _Shift) -> tuple[int, ...]:
        shifted, most = shift.applied(table.words), table.distance - 1
        return shift.rank(Levenshtein.distance(shifted, table.reference, score_cutoff=most))

    best, to_beat = None, (table.distance, -MAX_SHIFT_WORDS - 1, 0, 0)
    for bound, shift in sorted((at_best(shift), shift) for shift in candidates):
        if bound > to_beat:
            break
        if (rank := shift.rank(table.distance_after(shift))) < to_beat:
            best, to_beat = shift, rank
    return best
