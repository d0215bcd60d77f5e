"""Where sentences end in a source line, and what stands between them in a translation."""

import re
from collections.abc import Iterator

import sentencex

from fairseq_pivot.text.languages import macrolanguage, script_of

# sentencex knows abbreviations and quotations, but not every script's full stop. So it reads a
# copy of equal length, in which the full stops that it misses are dandas, and the marks that it
# takes for full stops are letters.
_MISSED_STOPS = re.compile(
    r"[።፡]፡|(?<=[ሀ-ፚ]):[:፡]|(?<=[ሀ-ፚ] )::"  # Ethiopic, typed as two word spaces or colons
    r"|[།༎༏༐༑](?: ?[།༎])*"  # Tibetan
    r"|[។៕]"  # Khmer
    r"|(?<=[Ա-և]):(?= )|(?<=[Ա-և][»)]):(?= )"  # Armenian, typed as a colon
    r"|(?<=[\u0900-\u0b7f])(?:\|\|?|৷)|(?<=[\u0900-\u0b7f] )৷"  # the danda's look-alikes
)
_FALSE_STOPS = re.compile(
    r"[၊၌၍၎၏]"  # Burmese: the comma and the particles
    r"|[՛՜՞]"  # Armenian stress, exclamation and question, which stand inside a word
    r"|។ល។"  # Khmer for "and so on"
    r"|(?<=[ก-๎])\."  # in Thai, a dot marks an abbreviation
    r"|[。！？](?=[」』](?:と|って))"  # a Japanese quotation whose sentence goes on
)
# sentencex also cuts after an initial ("M. Dupont"), after a list's number, and inside a
# file name. A sentence does not end there.
_FALSE_END = re.compile(r"(?:(?<![^\s(])[A-ZÀ-Þ]\. |^\w{1,3}\. |[!-~])$")
_INNER_SIGN = re.compile(r"[^\w ,'’-].")  # most sentences have none
# Thai, Lao, Khmer, Burmese and Tibetan have no space between words, but one between sentences.
_SCRIPTS_WITH_NO_GAP = frozenset({"Hani", "Hans", "Hant", "Hanb", "Jpan", "Hira", "Kana", "Yiii"})


class SentenceEnds:
    """Finds the offset of each sentence of a text but the first."""

    def __init__(self, language: str) -> None:
        self._language = macrolanguage(language).partition("-")[0]

    def __call__(self, text: str) -> Iterator[int]:
        if not _INNER_SIGN.search(text):
            return
        if not text.isascii():
            text = _FALSE_STOPS.sub(lambda mark: "x" * len(mark[0]), text)
            text = _MISSED_STOPS.sub(lambda mark: "।" * len(mark[0]), text)
        end = 0
        for sentence in sentencex.segment(self._language, text)[:-1]:
            end += len(sentence)
            if not _FALSE_END.search(sentence):
                yield end


def sentence_gap(language: str) -> str:
    """What stands between two sentences of `language`: a space, or nothing."""
    return "" if script_of(language) in _SCRIPTS_WITH_NO_GAP else " "
