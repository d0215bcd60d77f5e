"""The source words that a model knows. They decide what is a name, and which capitals to undo."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path

from fairseq_pivot.inference import bundle
from fairseq_pivot.inference.alphabet import script_of_letter
from fairseq_pivot.inference.vocabulary import SourceVocabulary
from fairseq_pivot.text.languages import UNSPACED_LETTERS, macrolanguage
from fairseq_pivot.text.protected import Kind, Span
from fairseq_pivot.text.stand_ins import WORD
from fairseq_pivot.text.subwords import Subwords

FEWEST_OCCURRENCES = 3
MOST_WORDS = 200_000
_LANGUAGES_WITH_CAPITAL_NOUNS = ("de", "lb", "gsw", "bar", "ksh", "pdc", "nds", "stq", "frr")
_TURKIC = ("tr", "az", "crh", "gag")  # where I is the capital of ı, and İ of i
_LETTERS_IN_A_PIECE = 2.5  # a word of shorter pieces is fragmented
_FEW_PIECES = 3
_UNSPACED = re.compile(f"[{UNSPACED_LETTERS}]")
_SENTENCE_START = re.compile(r"(?:^|[.!?:…] )[\W_]*$")


def write_words(subwords: Subwords, segmented: Iterable[Path], folder: Path) -> None:
    """Write the list of the words that occur often enough in the `segmented` source texts."""
    tokens = Counter[str]()
    for text in segmented:
        with text.open(encoding="utf-8", errors="replace", newline="\n") as lines:
            tokens.update(chain.from_iterable(subwords.decode(s.split()).split() for s in lines))
    counts = Counter[str]()
    for token, count in tokens.items():
        counts.update(dict.fromkeys(WORD.findall(token), count))
    words = (word for word, n in counts.most_common(MOST_WORDS) if n >= FEWEST_OCCURRENCES)
    (folder / bundle.WORDS).write_bytes("".join(f"{word}\n" for word in sorted(words)).encode())


class Words:
    """A bundle with no list of words is taken to know those that it splits into long pieces."""

    def __init__(
        self,
        folder: Path,
        manifest: bundle.Manifest,
        source: SourceVocabulary,
        target_script: str,
    ) -> None:
        self._file = (folder / bundle.WORDS).absolute()
        self._encode, self._alphabet, self._target_script = (
            source.encode,
            source.alphabet,
            target_script,
        )
        self._is_public = bool(manifest.pretrained)  # it copies names, and knows capitals
        language = macrolanguage(manifest.source_lang).partition("-")[0]
        self._nouns_have_capitals = language in _LANGUAGES_WITH_CAPITAL_NOUNS
        self._lower = _turkic_lower if language in _TURKIC else str.lower
        self._is_fragmented = lru_cache(100_000)(self._splits_finely)

    def is_plain(self, text: str) -> bool:
        """A quick test that most sentences pass. If so, `recased` and `names` find nothing."""
        if text[1:].islower() and not self._listed:
            return True
        if text.isupper():
            return False
        if self._is_public or text == text.lower():
            return True
        words = text.split()
        capitals = [word.strip(".,:;!?") for word in words if not word.islower()]
        may_be_title = len(capitals) > 1 and not self._nouns_have_capitals
        if may_be_title and not any(len(w) > 3 and w.islower() and w.isalpha() for w in words):
            return False
        if self._listed:
            return self._listed.issuperset(filter(None, capitals))
        return self._nouns_have_capitals and all(map(str.istitle, capitals))

    def recased(self, text: str) -> tuple[str, bool]:
        """`text` with the capitals of a plain sentence, and whether it was all in capitals."""
        words = WORD.findall(text)
        if text.isupper() and (len(words) > 1 or not self.knows(text.strip())):
            plain = WORD.sub(self._without_capitals, text)
            return plain, plain != text
        if self._is_public:
            return text, False
        long = [word for word in words if len(word) > 3]
        is_title = len(long) > 1 and all(word[0].isupper() for word in long)
        if is_title and not self._nouns_have_capitals and any(map(self._only_in_lower, long[1:])):
            return WORD.sub(self._without_capitals, text), False
        shouted = {word for word in long if word.isupper() and not self.knows(word)}
        if shouted:
            text = WORD.sub(lambda w: self._without_capitals(w) if w[0] in shouted else w[0], text)
        return text, False

    def names(self, text: str) -> list[Span]:
        """The unknown words with a capital, in the target's script. Neighbours are one name."""
        names: list[Span] = []
        for word in () if self._is_public else WORD.finditer(text):
            if not word[0].islower() and self._is_name(word):
                joins = names and text[names[-1].end : word.start()] in (" ", "-")
                names.append(
                    Span(names.pop().start if joins else word.start(), word.end(), Kind.NAME)
                )
        return names

    def unknown(self, text: str) -> Iterator[str]:
        """The words that the model can only guess at. A script without spaces has no such list."""
        for word in WORD.findall(text):
            if self._knows_in_any_case(word) or _UNSPACED.search(word):
                continue
            if self._listed or len(self._encode(word)) > max(len(word) / 2, _FEW_PIECES):
                yield word

    def knows(self, word: str) -> bool:
        return word in self._listed if self._listed else not self._is_fragmented(word)

    @cached_property
    def _listed(self) -> frozenset[str]:
        exists = self._file.is_file()
        return frozenset(self._file.read_text("utf-8", "replace").split() if exists else ())

    def _splits_finely(self, word: str) -> bool:
        if not self._alphabet.is_spelt(word):
            return True
        pieces = len(self._encode(word))
        return pieces > 1 and len(word) < _LETTERS_IN_A_PIECE * pieces

    def _knows_in_any_case(self, word: str) -> bool:
        lower = self._lower(word)
        return self.knows(word) or self.knows(lower) or self.knows(word[0].upper() + lower[1:])

    def _only_in_lower(self, word: str) -> bool:
        return not self.knows(word) and self.knows(self._lower(word))

    def _is_name(self, match: re.Match[str]) -> bool:
        word = match[0]
        if word == word.lower() or len(word) < 2 or self.knows(word):
            return False
        needs_other_letters = (
            self._alphabet.script == script_of_letter(word[0]) != self._target_script
        )
        if needs_other_letters or self._knows_in_any_case(word):
            return False
        if not (self._nouns_have_capitals or _opens_sentence(match)):
            return True
        # Here any word may have a capital. One of long pieces is a compound or inflected, and
        # without a list, one of short pieces may be known all the same.
        is_odd = not word.istitle() or not self._alphabet.is_spelt(word.lower())
        return (is_odd or bool(self._listed)) and self._is_fragmented(word)

    def _without_capitals(self, match: re.Match[str]) -> str:
        """The word as the model knows it best. It stays as it is if it looks like a name."""
        word, lower = match[0], self._lower(match[0])
        capital = word[0] + lower[1:]
        forms = [capital, lower] if _opens_sentence(match) else [lower, capital]
        if self._nouns_have_capitals and len(self._encode(capital)) < len(self._encode(lower)):
            forms = [capital, lower]
        guess = forms[0] if self._is_public or not self._is_fragmented(lower) else word
        return next(filter(self.knows, forms), guess)


def _turkic_lower(text: str) -> str:
    return text.replace("I", "ı").replace("İ", "i").lower()


def upper(text: str, language: str) -> str:
    return (text.replace("i", "İ") if macrolanguage(language) in _TURKIC else text).upper()


def _opens_sentence(word: re.Match[str]) -> bool:
    before = word.string[max(word.start() - 8, 0) : word.start()]
    return _SENTENCE_START.search(before) is not None
