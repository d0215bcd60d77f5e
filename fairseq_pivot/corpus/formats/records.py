"""JSON, JSON Lines and Parquet: records whose keys are languages, at any depth."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from fairseq_pivot.corpus.formats import columns, headings
from fairseq_pivot.corpus.formats.request import NAME_COLUMNS, Request
from fairseq_pivot.corpus.formats.table import SAMPLE
from fairseq_pivot.corpus.formats.units import Unit, unit_pairs
from fairseq_pivot.corpus.languages import MissingLanguageError, Pair
from fairseq_pivot.corpus.lines import File, read_lines, read_text, shown
from fairseq_pivot.errors import PivotError
from fairseq_pivot.text.languages import same_language

_decode = json.JSONDecoder(strict=False).decode
_WRAPPERS = ("data", "rows", "records", "items", "pairs")
_is_language = lru_cache(maxsize=4096)(headings.is_language)
_is_metadata = lru_cache(maxsize=4096)(headings.is_metadata)


def read_json(file: File, request: Request) -> Iterator[Pair]:
    """One object a line, or one document that holds a list of objects."""
    return _record_pairs(file, _json_records(file, request.encoding), request)


def read_parquet(file: File, request: Request) -> Iterator[Pair]:
    return _record_pairs(file, enumerate(_parquet_records(file), 1), request)


def _json_records(file: File, encoding: str) -> Iterator[Unit]:
    lines = (row for row in enumerate(read_lines(file, encoding), 1) if row[1].strip())
    try:
        first = list(islice(lines, 1))
    except PivotError:  # a document may be one line of any length
        first = [(1, "[")]
    record = _parse(first[0][1]) if first else {}
    if not isinstance(record, dict) or _listed_records(record):
        yield from enumerate(_document_records(file, encoding), 1)
        return
    for number, line in chain(first, lines):
        if not isinstance(record := _parse(line), dict):
            raise PivotError(
                f"{shown(file)}, line {number}: not a JSON object. JSON Lines has one on each line."
            )
        yield number, record


def _parse(line: str) -> Any:
    try:
        return _decode(line)
    except ValueError, RecursionError:
        return None


def _document_records(file: File, encoding: str) -> list[dict[str, Any]]:
    try:
        document = _decode(read_text(file, encoding))
    except (ValueError, RecursionError) as error:
        raise PivotError(f"{shown(file)} is not valid JSON: {error}.") from error
    records = _listed_records(document) or [document] if isinstance(document, dict) else document
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise PivotError(f"{shown(file)} is not a list of JSON objects, one for each pair.")
    return records


def _listed_records(document: dict[str, Any]) -> list[Any]:
    """The list in a wrapper such as `{"version": 1, "data": [...]}`."""
    for key in document if len(document) == 1 else _WRAPPERS:
        value = document.get(key)
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return value
    return []


def _parquet_records(file: File) -> Iterator[dict[str, Any]]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError as error:
        raise PivotError(
            f"reading {shown(file)} needs pyarrow: pip install 'fairseq-pivot[parquet]'"
        ) from error
    try:
        with file.open("rb") as stream:
            for batch in parquet.ParquetFile(stream).iter_batches(1024):
                yield from batch.to_pylist()
    except (ArrowException, OSError, UnicodeError) as error:
        raise PivotError(f"{shown(file)} is not a whole Parquet file: {error}") from error


def _record_pairs(file: File, records: Iterator[Unit], request: Request) -> Iterator[Pair]:
    """The first records choose the two keys, as a table's first rows choose its columns."""
    sample = list(islice(records, SAMPLE))
    flat = [_flatten(record) for _, record in sample]
    keys = list(dict.fromkeys(chain.from_iterable(flat)))
    body = [[str(record.get(key) or "") for key in keys] for record in flat]
    places = _choose_keys(file, keys, body, request)
    tags: dict[str, str] = {}
    if places:
        for place, code in zip(places, request.languages, strict=True):
            own = headings.code_in(keys[place])
            tags[keys[place]] = own if same_language(own, code) and not request.columns else code

    (first, first_tag), (second, second_tag) = tags.items() or [(None, "")] * 2

    def labelled(record: dict[str, Any]) -> dict[str, Any]:
        """Keys that first turn up after the sample may be languages too."""
        inner = record.get("translation", record)  # the two usual layouts need no flattening
        if isinstance(inner, dict) and first in inner and second in inner:
            return {first_tag: inner[first], second_tag: inner[second]}
        record = _flatten(record)
        unit = {tag: record[key] for key, tag in tags.items() if key in record}
        if len(unit) == 2 or (places and request.columns):
            return unit
        others = (key for key in record if key not in tags and not _is_metadata(key))
        return {key: record[key] for key in others} | unit

    units = ((number, labelled(record)) for number, record in chain(sample, records))
    try:
        yield from unit_pairs(file, units, replace(request, columns=None) if places else request)
    except MissingLanguageError as error:
        raise MissingLanguageError(f"{error}{NAME_COLUMNS}") from error


def _choose_keys(
    file: File, keys: list[str], body: list[list[str]], request: Request
) -> columns.Places | None:
    if request.columns:
        return columns.given_columns(keys, request.columns)
    try:
        first, second = columns.named_columns(keys, body, request)
        if first is not None and second is not None:
            return first, second
        return columns.implied_columns(shown(file), keys, body, request) if request.guess else None
    except ValueError as error:
        raise PivotError(f"{shown(file)}: {error}.{NAME_COLUMNS}") from error


def _flatten(record: dict[str, Any], above: str = "", depth: int = 5) -> dict[str, Any]:
    """Name each value by its path, as in `source.text`. A path starts anew at a language."""
    flat = {}
    for key, value in record.items():
        name = key if not above or _is_language(key) else f"{above}.{key}"
        if isinstance(value, dict) and depth:
            for path, leaf in _flatten(value, name, depth - 1).items():
                flat[f"{key}.{path}" if path in flat or path in record else path] = leaf
        else:
            flat[name] = value
    return flat
