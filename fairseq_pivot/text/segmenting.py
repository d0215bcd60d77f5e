"""Splitting whole texts into subwords. Most words come again, so each is split only once."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from fairseq_pivot.text import stand_ins
from fairseq_pivot.text.normalise import normalise
from fairseq_pivot.text.subwords import Subwords

_MOST_WORDS = 500_000  # in memory at a time
_LONGEST_KEPT = 40  # characters; in a script without spaces, a "word" hardly comes twice
_BATCH_LINES = 50_000


class _Segmenter(dict[str, str]):
    """The pieces of each word, with spaces between them."""

    def __init__(self, subwords: Subwords, with_stand_ins: bool = False) -> None:
        self._subwords, self._with_stand_ins = subwords, with_stand_ins
        # No line holds a line break, so a model that looks across spaces gets each line whole.
        self.separator = " " if subwords.splits_each_word_alone() else "\n"

    def __missing__(self, word: str) -> str:
        (pieces,) = self._subwords.encode([word])
        joined = " ".join(stand_ins.apart(pieces) if self._with_stand_ins else pieces)
        if len(word) <= _LONGEST_KEPT:
            if len(self) == _MOST_WORDS:
                self.clear()
            self[word] = joined
        return joined

    def line(self, text: str) -> str:
        return " ".join(filter(None, map(self.__getitem__, text.split(self.separator))))


def normalised_lines(texts: Iterable[Path]) -> Iterator[str]:
    for text in texts:
        with text.open(encoding="utf-8", newline="\n") as lines:
            yield from (normalise(line.removesuffix("\n")) for line in lines)


def segmented_lines(subwords: Subwords, texts: Iterable[Path]) -> Iterator[list[str]]:
    """The pieces of each line of `texts`."""
    return map(str.split, map(_Segmenter(subwords).line, normalised_lines(texts)))


def segmented_pairs(
    sides: Sequence[Sequence[Path]],
    subwords: Sequence[Subwords],
    dictionaries: Sequence[Container[str]],
) -> Iterator[tuple[str, str]]:
    """Each training pair in pieces, with the stand-ins that both dictionaries hold.

    Each argument has the source's entry, then the target's. A side is files of raw text.
    """
    source, target = sides
    pairs: Iterator[tuple[str, str]] = zip(
        normalised_lines(source), normalised_lines(target), strict=True
    )
    if learnt := stand_ins.StandIns(*dictionaries):
        names = stand_ins.rare_capitalised_words(normalised_lines(dict.fromkeys(source)))
        pairs = learnt.in_pairs(pairs, names)
    first, second = (_Segmenter(model, bool(learnt)).line for model in subwords)
    return ((first(one), second(other)) for one, other in pairs)


def count_pieces(subwords: Subwords, texts: Iterable[Path]) -> Counter[str]:
    segmenter, lines, counts = _Segmenter(subwords), normalised_lines(texts), Counter[str]()
    while batch := list(islice(lines, _BATCH_LINES)):
        words = Counter(segmenter.separator.join(batch).split(segmenter.separator))
        for word, count in words.items():
            for piece in segmenter[word].split():
                counts[piece] += count
    return counts


def pieces_in(segmented: Path) -> set[str]:
    with segmented.open(encoding="utf-8", newline="\n") as lines:
        return set(chain.from_iterable(map(str.split, lines)))


def write_lines(lines: Iterable[list[str]], out: Path) -> None:
    with out.open("w", encoding="utf-8", newline="\n") as sink:
        sink.writelines(" ".join(pieces) + "\n" for pieces in lines)
