"""Keeping held-out sentences out of training, and test sentences out of validation."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from fairseq_pivot.corpus.cleaning import Mask
from fairseq_pivot.corpus.folding import BLANK, FoldedFile, key_set, line_keys
from fairseq_pivot.corpus.matching import Matcher
from fairseq_pivot.corpus.sentences import Hashes
from fairseq_pivot.corpus.texts import Text, read_rows

# What a line gives away, from least to most.
_TRANSLATION, _OF_PIVOT_SET, _OF_DIRECT_SET = 1, 2, 3


@dataclass
class Protected:
    """Lines that other text must not give away."""

    direct: set[str] = field(default_factory=set)  # of test sets and source-target validation
    pivot: set[str] = field(default_factory=set)  # of the pivot stages' validation sets
    translations: set[str] = field(default_factory=set)  # of `direct` lines, into any pivot

    def matcher(self) -> Matcher:
        """What `Guard.remove_all` searches with."""
        levels = {_OF_DIRECT_SET: self.direct, _OF_PIVOT_SET: self.pivot}
        return Matcher({**levels, _TRANSLATION: self.translations})


class Guard:
    """Removes from the texts that it watches each row that gives a protected line away.

    A row that holds only the pivot translation of a `direct` line goes too: a multi-parallel corpus
    would otherwise teach a test pair, or its paraphrase, in two halves. This goes one step only,
    since chains of short sentences connect much of a corpus.
    """

    def __init__(self, pivots: Collection[str]) -> None:
        self._texts: dict[str, Text] = {}
        self.keys: dict[str, list[Hashes]] = {}  # of each side's lines
        self.leaked: Counter[str] = Counter()  # rows that held a protected sentence
        self.bridged: Counter[str] = Counter()  # rows that held only its pivot translation
        self._pivots = pivots
        self._folded: dict[str, list[FoldedFile]] = {}
        self._pivot_keys: dict[str, Hashes] = {}  # of each row's pivot sentence

    def watch(self, name: str, text: Text, joined_on: Sequence[str] = ()) -> None:
        """Read a text, again if it has grown. Its last rows were joined on these pivot lines."""
        self._texts[name] = text
        self._folded[name] = list(map(FoldedFile, text.files))
        self.keys[name] = [side.keys for side in self._folded[name]]
        if (side := self._pivot_side(text)) is not None:
            self._pivot_keys[name] = self.keys[name][side]
        elif joined_on:
            others = np.full(len(text.keep) - len(joined_on), BLANK)
            self._pivot_keys[name] = np.concatenate([others, line_keys(joined_on)])

    def remove_equal(self, lines: Collection[str], bridge: bool) -> set[str]:
        """Quickly drop the rows with one of `lines` as a whole side.

        With `bridge`, also drop those with a pivot translation of one, and return the translations.
        """
        wanted = key_set(line_keys(lines))
        hits = {
            name: np.logical_or.reduce([wanted.holds(side) for side in sides])
            for name, sides in self.keys.items()
        }
        translations = set[str]()
        for name, text in self._texts.items():
            self._drop(name, hits[name], self.leaked)
            if bridge and (side := self._pivot_side(text)) is not None:
                translations.update(read_rows(text.files[side], hits[name]))
        self._drop_translations(line_keys(translations))
        return translations

    def remove_all(self, matcher: Matcher) -> None:
        """Drop every row that gives a protected line away, even in part. Call it once, last."""
        translations = []
        for name, text in self._texts.items():
            sides = list(map(matcher.levels, self._folded.pop(name)))
            levels = np.maximum.reduce(sides)
            self._drop(name, levels > _TRANSLATION, self.leaked)
            if (side := self._pivot_side(text)) is not None:
                self._drop(name, sides[side] == _TRANSLATION, self.bridged)
                translations.append(self.keys[name][side][levels == _OF_DIRECT_SET])
        self._drop_translations(*translations)

    def _pivot_side(self, text: Text) -> int | None:
        sides = (side for side, code in enumerate(text.languages) if code in self._pivots)
        return next(sides, None)

    def _drop_translations(self, *translations: Hashes) -> None:
        wanted = key_set(*translations)
        for name, keys in self._pivot_keys.items():
            self._drop(name, wanted.holds(keys), self.bridged)

    def _drop(self, name: str, rows: Mask, counts: Counter[str]) -> None:
        text = self._texts[name]
        counts[name] += int((rows & text.keep).sum())
        text.keep &= ~rows
