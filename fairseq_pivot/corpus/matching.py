"""Finding held-out sentences in other text, whatever their case, spacing and punctuation.

The rule is stated for users in docs/held-out.md.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate, chain, islice

import numpy as np
import regex
from numpy.typing import NDArray

from fairseq_pivot.corpus.folding import FoldedFile, fold_lines, key_set, line_keys
from fairseq_pivot.corpus.search import HashSet, SubstringSearch
from fairseq_pivot.corpus.sentences import hashes, lengths
from fairseq_pivot.text.languages import UNSPACED_LETTERS

Levels = NDArray[np.int8]
_SpansByRow = dict[int, list[tuple[int, set[int]]]]  # each match's level, and its two ends


# Sizes are in Latin letters or their like, as `lengths` counts them.
_ANYWHERE, _WORDS = 16, 3  # a sentence of this size and this many words counts wherever it stands
_ANYWHERE_IN_FEWER_WORDS = 32  # for languages whose words are as long as sentences
_AS_SENTENCE = 8  # a shorter one of several words counts where punctuation sets it apart
_UNSPACED_WORD = 5  # stands in for a word where no spaces mark them

_UNSPACED = regex.compile(f"[{UNSPACED_LETTERS}]")
_WORD = regex.compile(r"[\p{L}\p{N}]\S*")
_INSIDE_NUMBER = re.compile(r"(?<=\d)(?=\d)")  # so that "page 1" is not found in "page 12"
# An end too many does little harm, so this needs no list of abbreviations. Thai and Lao end a
# sentence with a space, and Greek asks with a semicolon.
_SENTENCE_END = regex.compile(
    r"[\p{Sentence_Terminal}…།។៕](?!(?<=\d\.)\d)|;(?<=\p{Greek};)"
    r"| (?:(?<=[\p{Thai}\p{Lao}]{12} )|(?=[\p{Thai}\p{Lao}]{12}))"
)
# What sets a short sentence apart inside a line: those ends, quotes, brackets, colons and dashes.
_CLAUSE_EDGE = regex.compile(
    rf"{_SENTENCE_END.pattern}|[\p{{Ps}}\p{{Pe}}\"«»“”:：;|–—]| - | (?<={_UNSPACED.pattern} )"
)


class Matcher:
    """Finds the lines of a file that give away one of some other lines. All text is tidied."""

    def __init__(self, lines_by_level: Mapping[int, Collection[str]]) -> None:
        """A level is a positive number, and a line that matches at several gets the highest."""
        self._whole: dict[int, HashSet] = {}
        patterns: dict[tuple[bytes, bool], int] = {}
        for level, lines in sorted(lines_by_level.items()):
            runs = list(_sentence_runs(lines))
            parts = hashes(b"".join(run + b"\n" for run, *_ in runs))
            self._whole[level] = key_set(line_keys(lines), parts)
            for run, size, words in runs:
                if _counts_anywhere(size, words):
                    patterns[run, True] = level
                elif size >= (_AS_SENTENCE if words > 1 else _ANYWHERE):
                    patterns[run, False] = level
        self._rules = [(level, anywhere) for (_, anywhere), level in patterns.items()]
        self._search = SubstringSearch([run for run, _ in patterns])

    def levels(self, file: FoldedFile) -> Levels:
        """The level of each line of `file`, or 0 for no match. A file can be searched once."""
        levels = np.zeros(len(file.keys), np.int8)
        for level, whole in self._whole.items():
            levels[whole.holds(file.keys)] = level
        done = 0
        for block, folded in file.consume():
            for row, level in self._inside(block, folded):
                levels[done + row] = max(level, int(levels[done + row]))
            done += folded.count(b"\n")
        return levels

    def _inside(self, block: bytes, folded: bytes) -> Iterator[tuple[int, int]]:
        """The row and level of each match inside a line of `block`."""
        long: _SpansByRow = defaultdict(list)
        short: _SpansByRow = defaultdict(list)
        for pattern, row, start, end in self._search.find(folded):
            level, anywhere = self._rules[pattern]
            (long if anywhere else short)[row].append((level, {start, end}))
        lines = block.split(b"\n") if long or short else []
        in_numbers = _part_ends([_INSIDE_NUMBER.split(lines[row].decode()) for row in long])
        for (row, matches), (*cuts, _) in zip(long.items(), in_numbers, strict=True):
            yield from ((row, level) for level, span in matches if span.isdisjoint(cuts))
        clauses = _part_ends([_CLAUSE_EDGE.split(lines[row].decode()) for row in short])
        for (row, matches), ends in zip(short.items(), clauses, strict=True):
            yield from ((row, level) for level, span in matches if span <= {0, *ends})


def _part_ends(split_lines: Sequence[Sequence[str]]) -> list[list[int]]:
    """Where each part of a line ends, as an offset in the folded line."""
    sizes = map(len, fold_lines(list(chain.from_iterable(split_lines))))
    return [list(accumulate(islice(sizes, len(parts)))) for parts in split_lines]


def _counts_anywhere(size: int, words: int) -> bool:
    return size >= (_ANYWHERE if words >= _WORDS else _ANYWHERE_IN_FEWER_WORDS)


def _sentence_runs(lines: Collection[str]) -> Iterator[tuple[bytes, int, int]]:
    """Each sentence folded, with its size and words; a short one also with those that follow it.

    The runs are what finds "Mr. Li left.", which the split takes for two sentences.
    """
    split = [_SENTENCE_END.split(line) for line in lines]
    sentences = list(chain.from_iterable(split))
    folded = fold_lines(sentences)
    sizes = lengths([sentence.decode() for sentence in folded]).tolist()
    measured = zip(folded, sizes, map(_count_words, sentences, sizes, strict=True), strict=True)
    for line in split:
        parts = [part for part in islice(measured, len(line)) if part[0]]
        for first in range(len(parts)):
            run, size, words = b"", 0, 0
            for part in parts[first : first + _ANYWHERE_IN_FEWER_WORDS]:
                run, size, words = run + part[0], size + part[1], words + part[2]
                yield run, size, words
                if _counts_anywhere(size, words):
                    break


def _count_words(sentence: str, size: int) -> int:
    words = len(_WORD.findall(sentence))
    return max(words, size // _UNSPACED_WORD) if _UNSPACED.search(sentence) else words
