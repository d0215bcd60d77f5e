"""Sentences that mean the same in French, English and German.

They have agreement in gender, number and case, French elision and adjectives after the noun, and
German's verb-second and verb-final orders. Words are drawn by Zipf's law, so a small corpus
misses many of them.
"""

import random
import re
from collections.abc import Sequence
from typing import NamedTuple

from fairseq_pivot.demo import lexicon
from fairseq_pivot.demo.lexicon import Adjective, Noun

# By gender, or "p" for the plural: the article and the adjective's ending after it.
_GERMAN = {
    ("nominative", True): {"m": "der e", "f": "die e", "n": "das e", "p": "die en"},
    ("nominative", False): {"m": "ein er", "f": "eine e", "n": "ein es", "p": "# e"},
    ("accusative", True): {"m": "den en", "f": "die e", "n": "das e", "p": "die en"},
    ("accusative", False): {"m": "einen en", "f": "eine e", "n": "ein es", "p": "# e"},
    ("dative", True): {"m": "dem en", "f": "der en", "n": "dem en"},
    ("dative", False): {"m": "einem en", "f": "einer en", "n": "einem en"},
}


class Text(NamedTuple):
    fr: str
    en: str
    de: str


def sentences(count: int, seed: int = 1) -> list[Text]:
    """`count` distinct sentences. A longer list starts like a shorter one."""
    grammar, found = _Grammar(seed), dict[Text, None]()
    while len(found) < count:
        found[grammar.sentence()] = None
    return list(found)


class _Grammar:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def sentence(self) -> Text:
        if self._chance(0.25):
            adverb = Text(*self._pick(lexicon.ADVERBS))
            main = self._clause("{verb} {subject} {rest} {participle}")
            text = Text(
                f"{adverb.fr}, {main.fr}", f"{adverb.en}, {main.en}", f"{adverb.de} {main.de}"
            )
        elif self._chance(0.15):
            who, plural = self._phrase(lexicon.PEOPLE, [], "nominative")
            that = self._clause("{subject} {rest} {participle} {verb}")
            says = Text("disent", "say", "sagen") if plural else Text("dit", "says", "sagt")
            text = Text(
                f"{who.fr} {says.fr} que {that.fr}",
                f"{who.en} {says.en} that {that.en}",
                f"{who.de} {says.de}, dass {that.de}",
            )
        else:
            text = self._clause("{subject} {verb} {rest} {participle}")
        fr = re.sub(r"\b(l|qu)[ea] (?=[aeiouéèh])", r"\1'", text.fr)
        en = re.sub(r"\ba (?=[aeiou])", "an ", text.en)
        de = text.de.replace(" in dem ", " im ")
        lines = (" ".join(line.split()) for line in (fr, en, de))
        return Text(*(line[0].upper() + line[1:] + "." for line in lines))

    def _clause(self, german_order: str) -> Text:
        subject, plural = self._phrase(lexicon.PEOPLE, lexicon.PERSONAL_ADJECTIVES, "nominative")
        rest, _ = self._phrase(lexicon.THINGS, lexicon.ADJECTIVES, "accusative")
        if self._chance(0.3):
            place, _ = self._phrase(lexicon.PLACES, [], "dative")
            rest = Text(
                f"{rest.fr} dans {place.fr}", f"{rest.en} in {place.en}", f"{rest.de} in {place.de}"
            )
        verb = self._pick(lexicon.VERBS)
        if perfect := self._chance(0.4):
            fr, en, de = ("ont", "have", "haben") if plural else ("a", "has", "hat")
            fr, en = f"{fr} {verb.fr}é", f"{en} {verb.en_past}"
        elif plural:
            fr, en, de = verb.fr + "ent", verb.en, verb.de_plural
        else:
            fr, en, de = verb.fr + "e", _english_s(verb.en), verb.de_singular
        participle = verb.de_participle if perfect else ""
        return Text(
            f"{subject.fr} {fr} {rest.fr}",
            f"{subject.en} {en} {rest.en}",
            german_order.format(subject=subject.de, verb=de, rest=rest.de, participle=participle),
        )

    def _phrase(
        self, nouns: Sequence[Noun], adjectives: Sequence[Adjective], case: str
    ) -> tuple[Text, bool]:
        """A noun phrase, and whether it is plural."""
        noun, definite = self._pick(nouns), self._chance(0.6)
        plural, feminine = case != "dative" and self._chance(0.3), noun.fr_gender == "f"
        article, ending = _GERMAN[case, definite]["p" if plural else noun.de_gender].split()
        if definite:
            first = Text("les" if plural else "la" if feminine else "le", "the", article)
        elif plural:
            first = Text(*self._pick(lexicon.NUMBERS))
        else:
            first = Text("une" if feminine else "un", "a", article)

        fr = [noun.fr]
        en = [_english_s(noun.en) if plural else noun.en]
        de = [noun.de_plural if plural else noun.de]
        if adjectives and self._chance(0.4):
            adjective = self._pick(adjectives)
            fr.append(adjective.fr_feminine if feminine else adjective.fr)
            en.insert(0, adjective.en)
            de.insert(0, adjective.de + ending)
        if plural:
            fr = [_french_plural(word) for word in fr]
        words = zip(first, (fr, en, de), strict=True)
        return Text(*(" ".join([start, *rest]) for start, rest in words)), plural

    def _chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def _pick[T](self, words: Sequence[T]) -> T:
        return self.random.choices(words, [1 / (rank + 2) for rank in range(len(words))])[0]


def _english_s(word: str) -> str:
    return re.sub(r"(?<=[^aeiou])y$", "ie", word) + ("es" if word.endswith(("sh", "ch")) else "s")


def _french_plural(word: str) -> str:
    return word if word.endswith(("s", "x")) else word + ("x" if word.endswith("eau") else "s")
