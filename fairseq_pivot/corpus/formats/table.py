"""From the rows of any table to pairs: finding the header, and checking each row against it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from fairseq_pivot.corpus.formats import columns, headings
from fairseq_pivot.corpus.formats.request import NAME_COLUMNS, Request
from fairseq_pivot.corpus.languages import Pair, missing_language
from fairseq_pivot.errors import PivotError
from fairseq_pivot.text.languages import same_variety

Row = tuple[int, list[str]]  # a line number and cells

SAMPLE = 200  # rows that decide a table's layout
_TITLE_ROWS = 10  # rows that may stand above a header
_SENTENCE_END = re.compile(r"[.!?…。！？؟।۔።។။][\s\"'»”’)]*$")
_CURE = "Quote or mend any cell that holds the separator."


class Layout(NamedTuple):
    start: int  # how many rows stand above the text
    places: columns.Places
    header: list[str]  # empty if there is none


def table_pairs(where: str, rows: Iterable[Row], request: Request) -> Iterator[Pair]:
    """The pairs of a table, which messages call `where`."""
    rows = (row for row in rows if any(map(str.strip, row[1])))
    top = list(islice(rows, SAMPLE))
    if not top:
        return
    layout = find_header(where, top, request) or _infer_layout(where, top, request)
    start, (first, second), header = layout
    widths = Counter(len(cells) for _, cells in top[start:])
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    needed = max(first, second) + 1
    width = len(header) or max(usual, needed)
    noted, left_out = [], []
    count = 0
    for number, cells in chain(top[start:], rows):
        count += 1
        if len(cells) < needed:
            raise PivotError(
                f"{where}, line {number}: {len(cells)} column(s) where the table has {width}. "
                "Look for a line break inside a cell, or mend the row."
            )
        if len(cells) > width and any(map(str.strip, cells[width:])):
            # A separator inside a sentence looks the same as a note, and would shift the cells.
            ends = [bool(_SENTENCE_END.search(cell[-20:])) for cell in cells]
            if not (ends[first] and ends[second]) or any(ends[width:]):
                left_out.append(number)
                continue
            noted.append(number)
        if cells != header:  # joined files repeat their header
            yield cells[first], cells[second]
    if len(left_out) > count / 2:
        raise PivotError(
            f"{where}, line {left_out[0]}: over {width} columns, as in most rows. {_CURE}"
        )
    for numbers, fate in (noted, "Extra cells ignored"), (left_out, "Left out"):
        if numbers:
            more = f" and {len(numbers) - 1:,} more" if numbers[1:] else ""
            request.warn(f"{where}, line {numbers[0]}{more}: over {width} columns. {fate}. {_CURE}")


def find_header(where: str, top: list[Row], request: Request) -> Layout | None:
    """The layout under a row that names both languages, or the columns that the user gave."""
    by_number = request.columns and all(map(str.isdecimal, request.columns))
    for start, (number, cells) in enumerate(top[:_TITLE_ROWS], 1):
        if request.columns:
            if not by_number and (places := columns.given_columns(cells, request.columns)):
                return Layout(start, places, cells)
            continue
        try:
            first, second = columns.named_columns(cells, _body(top, start), request)
        except ValueError as error:
            if start > 1:  # a row of text such as "French<TAB>Französisch"
                continue
            raise PivotError(f"{where}, line {number}: {error}.{NAME_COLUMNS}") from error
        if first is None or second is None:
            continue
        # Some tables give the two codes in every row, beside the text.
        below = [row for row in _body(top, start) if row != cells]
        follows_full_row = start > 1 and _filled(top[start - 2][1]) >= _filled(cells) > 3
        is_data = columns.holds_codes(below, (first, second)) if below else follows_full_row
        if len(cells) == 2 or not is_data:
            return Layout(start, (first, second), cells)
    return None


def _infer_layout(where: str, top: list[Row], request: Request) -> Layout:
    """The layout of a table in which no row names both languages."""
    if not (request.guess or request.columns):
        raise missing_language(where, request.languages, [])
    wide = [place for place, (_, cells) in enumerate(top[:_TITLE_ROWS]) if cells[1:]]
    if not wide:
        raise PivotError(
            f"{where}, line {top[0][0]}: only one column. Tabs part the columns, or commas or "
            "semicolons in a .csv file; line-aligned files go by the prefix before .LANGUAGE."
        )
    # A spreadsheet pads a title with empty cells.
    filled = next((p for p in wide if _filled(top[p][1]) > 1), wide[0])
    has_header = _is_header(top[filled][1], _body(top, filled + 1), request.languages)
    start = filled if has_header else wide[0]
    number, cells = top[start]
    where, header = f"{where}, line {number}", cells if has_header else []
    start += has_header
    body = _body(top, start)
    if request.columns:
        places = columns.given_columns(max([cells, *body[:1]], key=len), request.columns)
        if not places:
            raise PivotError(
                f"{where}: no two columns {' and '.join(request.columns)} among "
                f"{', '.join(cell[:30] for cell in cells[:10])}."
            )
        return Layout(start, places, header)
    if has_header:
        try:
            places = columns.implied_columns(where, header, body, request)
        except ValueError as error:
            raise PivotError(f"{where}: {error}.{NAME_COLUMNS}") from error
        if not places:
            found = [cell.strip() for cell in header if cell.strip()]
            table = f"{where}: by its header, the table"
            raise missing_language(table, request.languages, found, NAME_COLUMNS)
        return Layout(start, places, header)
    for place in (0, 1):
        if kind := columns.non_text(body, place):
            raise PivotError(f"{where}: column {place + 1} holds {kind}, not text.{NAME_COLUMNS}")
    return Layout(start, (0, 1), [])


def _is_header(cells: list[str], body: list[list[str]], languages: Pair) -> bool:
    """Whether a table's first row is headings, and not its first pair."""
    filled = {place: cell.strip() for place, cell in enumerate(cells) if cell.strip()}
    if not all(headings.words_of(cell) and not cell.isdecimal() for cell in filled.values()):
        return False
    # A heading is unlike the cells below it, and is no sentence.
    labels = [
        cell
        for place, cell in filled.items()
        if not _SENTENCE_END.search(cell)
        and not any(row[place : place + 1] == [cell] for row in body if row != cells)
    ]
    named = [cell for cell in labels if headings.language_named(cell)]
    # Most words of three letters are some language's code.
    coded = [c for c in labels if headings.is_language(c) and len(headings.code_in(c)) != 3]
    generic = [c for c in labels if headings.is_generic(c) or re.fullmatch(r"[^\d ]+_[^\d ]+", c)]
    signs = {*named, *coded, *generic, *filter(headings.is_metadata, labels)}
    if len(signs) > 1:
        return True
    if any(cell.istitle() and len(cell) > 4 for cell in named):
        return True
    # In a word list, a lone code such as `de` is more likely a word.
    tags = [
        headings.language_named(cell) or headings.code_in(cell)
        for cell in labels
        if not headings.is_metadata(cell)
    ]
    asked = any(same_variety(tag, code) for tag in tags for code in languages)
    sentences = any(map(columns.holds_sentences, zip(*body, strict=False)))
    return sentences and len(labels) == len(filled) and (asked or any("_" in c for c in generic))


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _body(top: list[Row], start: int) -> list[list[str]]:
    return [cells for _, cells in top[start:]]
