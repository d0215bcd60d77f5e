"""Excel and OpenDocument workbooks, read by calamine."""

import io
from collections.abc import Iterator
from pathlib import Path

from fairseq_pivot.corpus.formats.request import Request
from fairseq_pivot.corpus.formats.table import SAMPLE, Row, find_header, table_pairs
from fairseq_pivot.corpus.languages import Pair, missing_language
from fairseq_pivot.corpus.lines import File, open_zip, read_blocks, shown
from fairseq_pivot.errors import PivotError


def read_workbook(file: File, request: Request) -> Iterator[Pair]:
    """The pairs of the only sheet, or of each visible sheet whose header names the languages."""
    sheets = _sheets(file)
    places = {name: f"{shown(file)}, sheet '{name}'" for name in sheets}
    chosen = list(sheets)
    if len(sheets) > 1 and not (request.columns and all(map(str.isdecimal, request.columns))):
        chosen = [n for n in sheets if find_header(places[n], sheets[n][:SAMPLE], request)]
        if not chosen:
            advice = " Head the columns of the sheets to read with their languages."
            found = [f"the sheet '{name}'" for name in sheets]
            raise missing_language(shown(file), request.languages, found, advice)
    for name, rows in sheets.items():
        if name in chosen:
            yield from table_pairs(places[name], rows, request)
        else:
            request.warn(f"{places[name]} was left out: no header there names both languages.")


def _sheets(file: File) -> dict[str, list[Row]]:
    """The rows that hold something, for each visible sheet that has any."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    content = b"".join(read_blocks(file))
    if isinstance(file, Path) and content.startswith(b"PK"):
        open_zip(file).close()  # which refuses a bomb
    sheets = {}
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for sheet in workbook.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                grid = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
                cells = grid.to_python(skip_empty_area=False)
                rows = ((number, list(map(_text, row))) for number, row in enumerate(cells, 1))
                sheets[sheet.name] = [row for row in rows if any(map(str.strip, row[1]))]
    except CalamineError as error:
        raise PivotError(f"{shown(file)} is not a whole workbook: {error}.") from error
    return {name: rows for name, rows in sheets.items() if rows}


def _text(cell: object) -> str:
    """A spreadsheet stores the number 7 as 7.0."""
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)
