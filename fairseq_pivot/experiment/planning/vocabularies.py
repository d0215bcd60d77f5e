"""Planning the steps from raw text to a data folder for fairseq."""

from collections.abc import Iterable, Sequence

from fairseq_pivot.experiment.planning.choices import choose_subword_size
from fairseq_pivot.experiment.planning.texts import Sides, Text
from fairseq_pivot.experiment.steps.step import File
from fairseq_pivot.experiment.steps.subwords import (
    SUBWORDS,
    Binarize,
    LearnSubwords,
    Part,
    Segment,
    Vocabulary,
    dictionary_name,
)
from fairseq_pivot.text.settings import SubwordSettings
from fairseq_pivot.text.tags import language_tag


def learn(label: str, texts: Sequence[Text], settings: SubwordSettings, seed: int) -> LearnSubwords:
    """Plan one subword model for all sides of `texts`, learnt from nothing else."""
    tokens = sum(len(text.train) * text.tokens for text in texts)
    size = None if settings.model else settings.size or choose_subword_size(tokens)
    return LearnSubwords(
        label=f"subwords.{label}",
        train=by_language(text.train for text in texts),
        valid=by_language(text.valid for text in texts),
        subwords=settings.model_copy(update={"size": size, "model": None, "per_stage": False}),
        model=File.given(settings.model) if settings.model else None,
        seed=seed,
    )


def vocabulary(step: LearnSubwords, languages: Iterable[str]) -> Vocabulary:
    """The subword model of `step`, with a dictionary of the pieces that it found in `languages`."""
    names = map(dictionary_name, sorted(set(languages).intersection(step.train)))
    return Vocabulary(subwords=step / SUBWORDS, dictionaries=tuple(step / name for name in names))


def subword_size(vocabulary: Vocabulary) -> int | None:
    """The size that was asked for; None for a subword model that is not learnt here."""
    step = vocabulary.subwords.step
    return step.subwords.size if isinstance(step, LearnSubwords) else None


def segment(
    texts: Sequence[tuple[Text, int]],
    valid: Sides,
    languages: tuple[str, str],
    vocabularies: tuple[Vocabulary, Vocabulary],
) -> Segment:
    """Plan one corpus of the `texts`, each repeated so many times, named after `languages`.

    A sentence that is to become another language than the target gets that language's tag. One
    with no tag becomes the target, so the finished model needs none.
    """

    def part(sides: Sides, repeats: int = 1) -> Part:
        (_, source), (into, target) = sides.items()
        tag = None if into == languages[1] else language_tag(into)
        return Part(sides=(source, target), repeats=repeats, tag=tag)

    return Segment(
        label=f"segment.{'-'.join(languages)}",
        languages=languages,
        vocabularies=vocabularies,
        train=[part(text.train, repeats) for text, repeats in texts],
        valid=part(valid),
    )


def binarize(text: Segment) -> File:
    label = f"binarize.{'-'.join(text.languages)}"
    return Binarize(label=label, languages=text.languages, text=text / ".") / "data"


def by_language(texts: Iterable[Sides]) -> Sides:
    """The files of several texts, joined for each language."""
    files: Sides = {}
    for sides in texts:
        for language, side in sides.items():
            files[language] = tuple(dict.fromkeys(files.get(language, ()) + side))
    return files
