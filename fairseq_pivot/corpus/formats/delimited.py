"""TSV and CSV files: finding the separator and undoing the quoting."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from fairseq_pivot.corpus.formats.request import Request
from fairseq_pivot.corpus.formats.table import SAMPLE, Row, find_header, table_pairs
from fairseq_pivot.corpus.languages import Pair
from fairseq_pivot.corpus.lines import MAX_LINE, File, read_lines, shown
from fairseq_pivot.errors import PivotError

_QUOTED = re.compile(r'"([^"]*(?:""[^"]*)*)"')


def read_tsv(file: File, request: Request) -> Iterator[Pair]:
    lines = read_lines(file, request.encoding)
    head = list(islice(lines, SAMPLE))
    return table_pairs(shown(file), _tsv_rows(chain(head, lines), head), request)


def read_csv(file: File, request: Request) -> Iterator[Pair]:
    where, lines = shown(file), read_lines(file, request.encoding)
    head = list(islice(lines, SAMPLE))
    rows = _csv_rows(where, chain(head, lines), _separator(where, head, request))
    return table_pairs(where, rows, request)


def _tsv_rows(lines: Iterable[str], head: list[str]) -> Iterator[Row]:
    """One row a line, whatever its quotes. A cell loses them only if a spreadsheet added them."""
    cells = [cell for line in head for cell in line.split("\t") if cell]
    with_quotes = [cell for cell in cells if '"' in cell]
    spreadsheet = all(map(_QUOTED.fullmatch, with_quotes)) and (
        len(with_quotes) == len(cells) or any('""' in cell[1:-1] for cell in with_quotes)
    )

    def unquote(cell: str) -> str:
        quoted = _QUOTED.fullmatch(cell)
        return quoted[1].replace('""', '"') if quoted and (spreadsheet or '""' in cell) else cell

    for number, line in enumerate(lines, 1):
        row = line.split("\t")
        yield number, [unquote(cell) for cell in row] if '"' in line else row


def _csv_rows(where: str, lines: Iterable[str], separator: str) -> Iterator[Row]:
    csv.field_size_limit(MAX_LINE)
    ended = (line.replace("\r", " ").rstrip(" ") + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise PivotError(
            f"{where}, line {number}: not valid CSV ({error}). Look for an unbalanced quote."
        ) from error


def _separator(where: str, head: list[str], request: Request) -> str:
    """The separator that reveals a header or, failing that, gives the most rows of one width."""
    evenness = {}
    for separator in ",;\t|":
        rows: list[Row] = []
        with suppress(PivotError):  # `head` may end inside a cell
            rows.extend(_csv_rows(where, head, separator))
        if find_header(where, rows, request):
            return separator
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        evenness[separator] = max(widths.values(), default=0)
    best, rival = sorted(evenness, key=lambda separator: -evenness[separator])[:2]
    if evenness[best] == evenness[rival] > 0:
        raise PivotError(
            f"{where}, line 1: both {best!r} and {rival!r} could part the columns. "
            "Add a header that names the languages."
        )
    return best
