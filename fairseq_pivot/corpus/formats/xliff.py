"""XLIFF 1.2 and 2, also as Trados and memoQ write it."""

from collections.abc import Iterator
from typing import Any

from fairseq_pivot.corpus.formats.request import Request
from fairseq_pivot.corpus.formats.units import UNLABELLED, Unit, unit_pairs
from fairseq_pivot.corpus.formats.xml import XML_LANG, elements, text_of
from fairseq_pivot.corpus.languages import Pair
from fairseq_pivot.corpus.lines import File

_UNFINISHED = {"new", "initial", "needs-translation", "needs-adaptation", "needs-l10n"}
_FINISHED = {"translated", "reviewed", "signed-off", "final"}
# A tool's proposal, which may translate another sentence.
_PROPOSED = {"fuzzy-match", "id-match", "mt-suggestion", "tm-suggestion", "leveraged-mt"}


def read_xliff(file: File, request: Request) -> Iterator[Pair]:
    return unit_pairs(file, _units(file), request)


def _units(file: File) -> Iterator[Unit]:
    """One unit for each segment. An unfinished target is empty."""
    for unit in elements(file, "{*}trans-unit", "{*}unit"):
        labels = {
            k: v for above in unit.iterancestors("{*}file", "{*}xliff") for k, v in above.items()
        }
        source_tag = labels.get("source-language") or labels.get("srcLang", "")
        target_tag = labels.get("target-language") or labels.get("trgLang")
        for segment in unit.findall("{*}segment") or [unit]:
            target = segment.find("{*}target")
            marks = {} if target is None else target.attrib
            tag = target_tag or marks.get(XML_LANG, UNLABELLED)
            finished = _is_finished(segment, marks)
            for source, translation in _sentences(segment, target):
                texts = {source_tag: text_of(source), tag: text_of(translation) if finished else ""}
                yield segment.sourceline, texts


def _is_finished(segment: Any, target_marks: Any) -> bool:
    state = target_marks.get("state") or segment.get("state")
    if state in _FINISHED or segment.get("approved") == "yes":
        return state not in _UNFINISHED
    qualifier = target_marks.get("state-qualifier", "")
    return not (state in _UNFINISHED or qualifier in _PROPOSED or qualifier.startswith("rejected"))


def _sentences(segment: Any, target: Any) -> list[tuple[Any, Any]]:
    """The source and target elements, split where XLIFF 1.2 marks sentences on both sides."""
    marked = ".//{*}mrk[@mtype='seg']"
    split_source = segment.find("{*}seg-source")
    if split_source is not None and target is not None:
        targets = {mark.get("mid"): mark for mark in target.iterfind(marked)}
        if targets and (sources := split_source.findall(marked)):
            return [(source, targets.get(source.get("mid"))) for source in sources]
    return [(segment.find("{*}source"), target)]
