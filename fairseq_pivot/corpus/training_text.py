"""Locating, reading and cleaning the training corpora that a config names."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairseq_pivot.corpus.cleaning import Corpus
from fairseq_pivot.corpus.languages import MissingLanguageError
from fairseq_pivot.corpus.plain import locate_plain, read_plain
from fairseq_pivot.corpus.reader import locate, read_pairs
from fairseq_pivot.corpus.settings import CorpusKey, DataSettings, Languages
from fairseq_pivot.corpus.texts import Text
from fairseq_pivot.errors import PivotError


def locate_training(languages: Languages, data: DataSettings) -> Iterator[Path]:
    """The local files of every training corpus."""
    for key, entries in data.corpora(languages).items():
        for entry in entries:
            if key.origin == "plain":
                yield locate_plain(entry, key.languages[0], data)
                continue
            first, second = key.languages
            with _advice_on_pivots(_serves_several_pivots(key, languages, data), languages):
                yield from locate(entry, (first, second), data)


def read_training(languages: Languages, data: DataSettings, scratch: Path) -> dict[CorpusKey, Text]:
    """Every training corpus, cleaned into files under `scratch`."""
    texts: dict[CorpusKey, Text] = {}
    for key, entries in data.corpora(languages).items():
        if key.origin == "plain":
            texts[key] = read_plain(entries, key.languages[0], data, scratch / key.name)
            continue
        first, second = key.languages
        corpus = Corpus(scratch / key.name, (first, second), data, key.origin == "word_list")
        shared = _serves_several_pivots(key, languages, data)
        with _advice_on_pivots(shared, languages):
            for entry in entries:
                # Unlabelled columns cannot be in two pivots at once.
                corpus.add(entry, read_pairs(entry, corpus.languages, data, guess=not shared))
        corpus.require_pairs()
        texts[key] = corpus
    return texts


def _serves_several_pivots(key: CorpusKey, languages: Languages, data: DataSettings) -> bool:
    if len(languages.pivot) == 1 or key.languages == (languages.source, languages.target):
        return False
    given = data.source_pivot if languages.source in key.languages else data.pivot_target
    return isinstance(given, tuple)


@contextmanager
def _advice_on_pivots(shared: bool, languages: Languages) -> Iterator[None]:
    try:
        yield
    except MissingLanguageError as error:
        if not shared:
            raise
        example = ", ".join(f"{pivot}: PATH" for pivot in languages.pivot)
        raise PivotError(f"{error} To give each pivot its own, write {{{example}}}.") from error
