"""Where, in a translation, to put what the model did not see or did not write."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from fairseq_pivot.text.languages import UNSPACED_LETTERS

_UNSPACED = re.compile(f"[{UNSPACED_LETTERS}]")
# Thai's and Lao's leading vowels, and the signs that stack two consonants
_BINDS_NEXT = "เแโใไເແໂໃໄ\u17d2\u1039\u200d"
_BINDS_PREVIOUS = "ะาำๅະາຳ\u200c\u200d"
_CLOSING = ".,;:!?)]»”…。、，"
_SIGN_COST = 0.5  # punctuation has vague attention, and belongs outside a pair unless it is clear


@dataclass
class Word:
    """A word or sign of a translation. `attention` is its share for each source piece."""

    space: str  # before it
    text: str
    attention: Sequence[float]
    is_item: bool = False


class Kept(NamedTuple):
    """Tags and unknown characters that go round the model, with the spaces beside them."""

    position: int  # in source pieces
    text: str
    open_tags: frozenset[str] = frozenset()  # the pairs that enclose the text after it
    is_markup: bool = False


def is_boundary(text: str, position: int) -> bool:
    """Whether a word may end at `position`: in a script without spaces, after any syllable."""
    if not 0 < position < len(text):
        return True
    before, after = text[position - 1], text[position]
    if before in _BINDS_NEXT or after in _BINDS_PREVIOUS or unicodedata.category(after)[0] == "M":
        return False
    return not (_is_in_spaced_word(before) and _is_in_spaced_word(after))


def _is_in_spaced_word(character: str) -> bool:
    is_letter = unicodedata.category(character)[0] in "LMN" or character in "\u200c\u200d"
    return is_letter and not _UNSPACED.match(character)


def insert(words: list[Word], marker: str, position: int, attention: Sequence[float]) -> None:
    """Add an item that stood at the source's `position`, where the least attention crosses it."""
    leads = (sum(word.attention[:position]) - sum(word.attention[position:]) for word in words)
    totals = list(accumulate(leads, initial=0))
    end = len(words)
    while end and words[end - 1].text in _CLOSING and position < len(attention) - 1:
        end -= 1  # it was not the last of its sentence
    cuts = (n for n in range(end + 1) if not 0 < n < end or _may_part(words[n - 1], words[n]))
    cut = max(cuts, key=totals.__getitem__)
    spaced = [not _UNSPACED.search(word.text) for word in words[max(cut - 1, 0) : cut + 1]]
    space = " " * any(spaced)
    if cut < len(words) and words[cut].text not in _CLOSING:
        words[cut].space = words[cut].space or space
    words.insert(cut, Word(space * bool(cut), marker, attention, is_item=True))


def _may_part(before: Word, after: Word) -> bool:
    """Whether an item may come between them: not at a hyphen or an apostrophe."""
    return bool(after.space or after.text in _CLOSING or _UNSPACED.search(before.text + after.text))


def joined(
    words: Sequence[Word], kept: Sequence[Kept], open_tags: frozenset[str] = frozenset()
) -> str:
    """The text of `words`, which starts inside `open_tags`, with `kept` in its own order."""
    parts: list[str] = []
    done = 0
    for word, region in zip(words, _regions(words, kept, open_tags), strict=True):
        parts += _between(kept[done:region], word.space, word.text), word.text
        done = region
    return "".join([*parts, _between(kept[done:], "", "")]).strip(" ")


def _regions(
    words: Sequence[Word], kept: Sequence[Kept], open_tags: frozenset[str]
) -> Iterator[int]:
    """For each word, how many of `kept` come before it.

    `kept` cuts the source into regions. A word scores its attention to its own region and to all
    that lie inside the same tags, so tags follow their words when the order changes. The best
    assignment that never goes back is found by dynamic programming.
    """
    if not (kept and words):
        return iter([0] * len(words))
    edges = list(pairwise([0, *(item.position for item in kept), len(words[0].attention)]))
    tags = [open_tags, *(item.open_tags for item in kept)]
    # A pair that held words is never left empty, if there are words enough.
    bonus = [10 * bool(own and start < end) for own, (start, end) in zip(tags, edges, strict=True)]
    totals, origins = [0.0] * len(edges), []
    for number, word in enumerate(words):
        shares = [sum(word.attention[start:end]) for start, end in edges]
        is_sign = not (word.is_item or any(map(str.isalnum, word.text)))
        alike = dict.fromkeys(tags, 0.0)
        for own, share in zip(tags, shares, strict=True):
            alike[own] += share
        best, origin, new = (-math.inf if number else 0.0, 0), [], []
        for region, total in enumerate(totals):
            entering = best[0] + bonus[region], best[1]
            score, previous = max((total, region), entering)
            stray = _SIGN_COST * (is_sign and len(tags[region]))
            new.append(score + alike[tags[region]] + shares[region] / 2 - stray)
            origin.append(previous)
            best = max(best, (total, region))
        totals = new
        origins.append(origin)
    regions = [totals.index(max(totals))]
    for origin in reversed(origins[1:]):
        regions.append(origin[regions[-1]])
    return reversed(regions)


def _between(kept: Sequence[Kept], space: str, following: str) -> str:
    """What stands before the word `following`, which the model wrote after `space`."""
    if not kept:
        return space
    text = re.sub(" +", " ", "".join(item.text for item in kept))
    core, leads, trails = text.strip(" "), text.startswith(" "), text.endswith(" ")
    if not all(item.is_markup for item in kept):
        is_word = core[-1].isalnum() or not core[-1].isprintable()  # a marker is not printable
        spaced = trails or (space and (is_word or not leads))
        return " " * leads + core + " " * bool(spaced and following not in _CLOSING)
    if not space or " " in core:
        return " " * bool(space and leads) + core + " " * bool(space and trails)
    if leads and trails:
        return f" {core} "
    clings_to_next = leads or (not trails and kept[-1].open_tags and not kept[-1].position)
    return f" {core}" if clings_to_next else f"{core} "
