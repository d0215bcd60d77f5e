"""The pairs of languages that some bundles translate between, alone or in a cascade."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from langcodes import Language

from fairseq_pivot.corpus.languages import MissingLanguageError, Pair
from fairseq_pivot.corpus.reader import read_pairs
from fairseq_pivot.corpus.reading_settings import ReadingSettings
from fairseq_pivot.documents.document import usual_code
from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import shown_path
from fairseq_pivot.inference import bundle
from fairseq_pivot.inference.translator import Translator
from fairseq_pivot.text.languages import (
    closest_tags,
    is_registered,
    parse_tag,
    same_language,
    script_of,
)
from fairseq_pivot.text.normalise import normalise
from fairseq_pivot.text.subwords import load_subwords

Chain = tuple[Path, ...]

_LIBRETRANSLATE_CODES = {"zt": "zh-Hant", "pb": "pt-BR"}


class Direction:
    """One pair of languages, under the codes that clients know, and its translator."""

    def __init__(self, pair: Pair, bundles: Chain, terms: list[Pair], **search: Any) -> None:
        self.source, self.target = pair
        self.bundles, self.term_count = bundles, len(terms)
        self.translator = Translator(*bundles, terms=terms or None, **search)
        self._beam_size = search["beam_size"]
        self._subwords = load_subwords(bundles[0] / bundle.SOURCE_SUBWORDS)

    def length(self, line: str) -> int:
        """About how many pieces the model will read. It is exact for a plain sentence."""
        return len(self._subwords.encode([normalise(line)])[0])

    def rivals(self, lines: list[str]) -> list[list[str]]:
        """All the translations that the search finds for each line, best first."""
        return [[h.text for h in found] for found in self.translator.n_best(lines, self._beam_size)]


class Directions:
    """All that is served. `search` goes to each `Translator`."""

    def __init__(
        self,
        bundles: Sequence[Path],
        terms: Sequence[Path] = (),
        encoding: str = "utf-8",
        beam_size: int = 5,
        **search: Any,
    ) -> None:
        chains = _chains(bundles)
        by_pair = _terms_by_pair(terms, chains, encoding)
        self.all = [
            Direction(pair, chain, by_pair[pair], beam_size=beam_size, **search)
            for pair, chain in chains.items()
        ]
        self.languages = list(dict.fromkeys(code for pair in chains for code in pair))

    def find(self, source: str, target: str) -> Direction | None:
        """The direction for two codes in any spelling, or None if it is not served."""
        own_source = _closest((direction.source for direction in self.all), source)
        by_target = {d.target: d for d in self.all if d.source == own_source}
        return by_target.get(_closest(by_target, target) or "")

    def language(self, code: str) -> str | None:
        """The served language that `code` names."""
        return _closest(self.languages, code)

    def sources_for(self, target: str) -> list[str]:
        return [d.source for d in self.all if self.find(d.source, target) is d]

    def not_served(self, source: str, target: str) -> PivotError:
        served = ", ".join(f"{direction.source} to {direction.target}" for direction in self.all)
        return PivotError(f"{source} to {target} is not supported. This server has {served}.")


def language_name(code: str) -> str:
    """The English name of a language, or its code if that is made up."""
    if not is_registered(code) or parse_tag(code).variants:
        return code
    return str(Language.get(code, normalize=False).display_name())


def _closest(codes: Iterable[str], asked: str) -> str | None:
    """The one of `codes` that `asked` means. A bare language means its usual script first."""
    asked = _LIBRETRANSLATE_CODES.get(asked.lower(), asked)
    served = list(dict.fromkeys(codes))
    if asked in served:
        return asked
    fits = [served[place] for place in closest_tags(served, asked)]
    tag = parse_tag(asked)
    if len(fits) > 1 or tag.script or tag.region:
        fits = [code for code in fits if script_of(code) == script_of(asked)]
    return fits[0] if len(fits) == 1 else None


def _chains(bundles: Sequence[Path]) -> dict[Pair, Chain]:
    """The fewest bundles for each pair. Between equally few, the order of `bundles` decides."""
    direct: dict[Pair, Path] = {}
    for path in bundles:
        manifest = bundle.Manifest.read(path)
        pair = usual_code(manifest.source_lang), usual_code(manifest.target_lang)
        if not direct.setdefault(pair, path).samefile(path):
            raise PivotError(
                f"{shown_path(direct[pair])} and {shown_path(path)} both translate "
                f"{' to '.join(pair)}. Name one of them, or serve each on a --port of its own."
            )
    chains: dict[Pair, Chain] = {pair: (path,) for pair, path in direct.items()}
    waiting = deque(chains)
    while waiting:
        source, pivot = waiting.popleft()
        for (read, target), path in direct.items():
            is_new = (source, target) not in chains and not same_language(source, target)
            if is_new and same_language(pivot, read):
                chains[source, target] = (*chains[source, pivot], path)
                waiting.append((source, target))
    return chains


def _terms_by_pair(
    files: Sequence[Path], chains: dict[Pair, Chain], encoding: str
) -> dict[Pair, list[Pair]]:
    """A file applies to each pair whose languages it names.

    One that names none applies as it would in `translate`: to the cascade of all the bundles.
    """
    settings = ReadingSettings.model_validate({"encoding": encoding})
    every_bundle = {path for chain in chains.values() for path in chain}
    whole = [pair for pair, chain in chains.items() if set(chain) == every_bundle]
    terms: dict[Pair, list[Pair]] = defaultdict(list)
    for file in files:
        found, missing = {}, None
        for pair in chains:
            try:
                found[pair] = list(read_pairs(str(file), pair, settings, guess=False))
            except MissingLanguageError as error:
                missing = error
        if not found and whole:
            found[whole[0]] = list(read_pairs(str(file), whole[0], settings))
        if not found and not file.exists() and missing:
            raise missing
        if not any(term and translation for rows in found.values() for term, translation in rows):
            raise PivotError(
                f"{shown_path(file)} holds no terms for a pair that is served. With several "
                f"pairs, a file must name its languages, as in the header row "
                f"{'<TAB>'.join(next(iter(chains)))}."
            )
        for pair, rows in found.items():
            terms[pair] += rows
    return terms
