"""Searching much text for thousands of hashes or byte strings at once."""

from collections.abc import Sequence

import numpy as np
from ahocorasick_rs import BytesAhoCorasick, Implementation
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fairseq_pivot.corpus.cleaning import Mask
from fairseq_pivot.corpus.sentences import Hashes

_TABLE_BITS = 22
_MOST_FOR_DFA = 20_000  # short patterns: the fastest automaton takes kilobytes for each
_WORD = 8  # bytes
_GRAM_WORDS = (8, 4, 2)
_MULTIPLIERS = np.cumprod(np.full(_GRAM_WORDS[0], 0x9E3779B97F4A7C15, np.uint64))


class HashSet:
    """Like `np.isin`, without sorting the millions of hashes that are looked up."""

    def __init__(self, members: Hashes) -> None:
        self._members = np.unique(members)
        # A table of the members' high bits rules out most hashes, far faster than a search.
        self._table = np.zeros(1 << _TABLE_BITS, np.bool_)
        self._table[_high_bits(members)] = True

    def holds(self, hashes: Hashes) -> Mask:
        found = self._table.take(_high_bits(hashes))
        likely = hashes[found]
        places = np.searchsorted(self._members, likely)
        found[found] = self._members.take(places, mode="clip") == likely
        return found


class SubstringSearch:
    """Finds every occurrence of many patterns, none of which has a line feed.

    An automaton of thousands of sentences is slow, so it reads only the lines that may hold one.
    Wherever a pattern stands, it covers whole words of the text, read as 8-byte numbers, and a few
    such words in a row (a gram) are rarely found by chance. Patterns too short for a gram have a
    small automaton of their own, which reads everything.
    """

    def __init__(self, patterns: Sequence[bytes]) -> None:
        by_words: dict[int, list[int]] = {words: [] for words in (*_GRAM_WORDS, 0)}
        for number, pattern in enumerate(patterns):
            words = next((n for n in _GRAM_WORDS if len(pattern) >= _span(n)), 0)
            by_words[words].append(number)
        self._short = by_words.pop(0)
        self._long = [number for numbers in by_words.values() for number in numbers]
        few = len(self._short) <= _MOST_FOR_DFA
        self._short_automaton = BytesAhoCorasick(
            [patterns[number] for number in self._short],
            implementation=Implementation.DFA if few else Implementation.ContiguousNFA,
        )
        self._long_automaton = BytesAhoCorasick(
            [patterns[number] for number in self._long],
            implementation=Implementation.ContiguousNFA,
        )
        self._grams = {
            words: HashSet(_middle_grams([patterns[number] for number in numbers], words))
            for words, numbers in by_words.items()
            if numbers
        }

    def find(self, text: bytes) -> list[tuple[int, int, int, int]]:
        """The number of each match's pattern and line, and its start and end in that line."""
        starts = np.append(0, np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1)
        found = []
        if self._short:
            matches = self._short_automaton.find_matches_as_indexes(text, overlapping=True)
            rows = np.searchsorted(starts, [start for _, start, _ in matches], side="right") - 1
            for (pattern, start, end), row, offset in zip(
                matches, rows.tolist(), starts[rows].tolist(), strict=True
            ):
                found.append((self._short[pattern], row, start - offset, end - offset))
        bounds = [*starts.tolist(), len(text)]
        rows = np.searchsorted(starts, self._gram_offsets(text), side="right") - 1
        for row in np.unique(rows).tolist():
            line = text[bounds[row] : bounds[row + 1]]
            matches = self._long_automaton.find_matches_as_indexes(line, overlapping=True)
            found += [(self._long[n], int(row), start, end) for n, start, end in matches]
        return found

    def _gram_offsets(self, text: bytes) -> NDArray[np.intp]:
        words = np.frombuffer(text, "<u8", len(text) // _WORD)
        places = [
            np.flatnonzero(grams.holds(sliding_window_view(words, size) @ _MULTIPLIERS[:size]))
            for size, grams in self._grams.items()
            if len(words) >= size
        ]
        return np.concatenate([np.zeros(0, np.intp), *places]) * _WORD


def _span(words: int) -> int:
    """The fewest bytes that cover so many whole words, wherever they start."""
    return words * _WORD + _WORD - 1


def _middle_grams(patterns: Sequence[bytes], words: int) -> Hashes:
    """A gram of each pattern at each of the 8 alignments. Sentences differ most in the middle."""
    span = _span(words)
    middles = b"".join(pattern[(len(pattern) - span) // 2 :][:span] for pattern in patterns)
    table = np.frombuffer(middles, np.uint8).reshape(-1, span)
    grams = sliding_window_view(table, words * _WORD, axis=1).reshape(-1, words * _WORD)
    hashes: Hashes = np.ascontiguousarray(grams).view("<u8") @ _MULTIPLIERS[:words]
    return hashes


def _high_bits(hashes: Hashes) -> NDArray[np.int64]:
    return (hashes >> np.uint64(64 - _TABLE_BITS)).view(np.int64)
