"""TMX translation memories."""

from collections.abc import Iterator

from fairseq_pivot.corpus.formats.request import Request
from fairseq_pivot.corpus.formats.units import Unit, unit_pairs
from fairseq_pivot.corpus.formats.xml import XML_LANG, elements, text_of
from fairseq_pivot.corpus.languages import Pair
from fairseq_pivot.corpus.lines import File


def read_tmx(file: File, request: Request) -> Iterator[Pair]:
    return unit_pairs(file, _units(file), request)


def _units(file: File) -> Iterator[Unit]:
    for unit in elements(file, "{*}tu"):
        texts: dict[str, str] = {}
        for variant in unit.iterchildren("{*}tuv"):
            tag = variant.get(XML_LANG) or variant.get("lang", "")  # TMX 1.1 has no xml:lang
            segment = next(variant.iterchildren("{*}seg"), variant)  # some tools write no <seg>
            texts.setdefault(tag, text_of(segment))
        yield unit.sourceline, texts
