"""Which of the served languages a text is in."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from fairseq_pivot.errors import PivotError
from fairseq_pivot.server.directions import language_name
from fairseq_pivot.text.languages import closest_tags, macrolanguage, standard_code

SAMPLE_CHARACTERS = 2000
_SURE = 0.9
# A text that is taken for the target language is copied, so that needs these odds.
_ODDS_TO_COPY = 10

_loading = threading.Lock()


class Detection(NamedTuple):
    language: str
    confidence: float  # from 0 to 100


def detect(text: str, languages: Sequence[str]) -> list[Detection]:
    """`languages` from the likeliest down. All are unlikely for a text in some other language.

    A language that the identifier does not know gets the score of the likeliest one that is not
    in `languages`, since it is usually taken for a relative.
    """
    chances = _chances(text)
    labels = {code: _label(code) for code in languages}
    other = max(chance for label, chance in chances.items() if label not in labels.values())
    found = (Detection(code, round(100 * chances.get(labels[code], other), 2)) for code in labels)
    return sorted(found, key=lambda own: (-own.confidence, not labels[own.language]))


def choose_source(text: str, sources: Sequence[str], target: str) -> Detection:
    """The language to translate `text` from: one of `sources`, or `target` if it is in that."""
    labels = [_label(code) for code in sources]
    if unknown := [c for c, label in zip(sources, labels, strict=True) if _is_vague(label, labels)]:
        if len(sources) > 1:
            raise PivotError(
                f"{language_name(unknown[0])} cannot be told from the other languages. "
                f"Name the source: {', '.join(sources)}."
            )
        return detect(text, sources)[0]
    chances = _chances(text)
    likeliest = max(chances, key=chances.__getitem__)
    if chances[likeliest] > _SURE and likeliest not in (*labels, _label(target)):
        raise PivotError(
            f"The text seems to be {language_name(likeliest)}, which is not supported. "
            f"If it is not, name the source: {', '.join(sources)}."
        )
    chance, source = max((chances[_label(code)], code) for code in sources)
    if (own := chances.get(_label(target), 0)) > _ODDS_TO_COPY * chance:
        chance, source = own, target
    return Detection(source, round(100 * chance, 2))


def _is_vague(label: str, labels: Sequence[str]) -> bool:
    return not label or labels.count(label) > 1


def _chances(text: str) -> dict[str, float]:
    return dict(_identifier().rank(text[:SAMPLE_CHARACTERS]))


def _identifier() -> LanguageIdentifier:
    with _loading:  # or each of the first requests would load a copy
        return _loaded_identifier()


@cache
def _loaded_identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@cache
def _label(code: str) -> str:
    """What the identifier calls a language; empty if it does not know it."""
    labels = _identifier().labels
    places = closest_tags(labels, standard_code(code)) or closest_tags(labels, macrolanguage(code))
    return str(labels[places[0]]) if places else ""
