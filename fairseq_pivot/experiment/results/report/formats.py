"""A table as CSV, Markdown and LaTeX. In each, text stays text."""

import csv
import io
import re
from dataclasses import dataclass

from fairseq_pivot.experiment.results.report.intervals import Interval

Cell = str | int | float | Interval | None

_LATEX = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"},
    "±": r"$\pm$",
}


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    columns: list[str]
    rows: list[list[Cell]]

    def without_empty_columns(self) -> "Table":
        kept = [n for n in range(len(self.columns)) if any(r[n] is not None for r in self.rows)]
        rows = [[row[n] for n in kept] for row in self.rows]
        return Table(self.name, self.title, [self.columns[n] for n in kept], rows)

    @property
    def is_text(self) -> list[bool]:
        return self._holds(str)

    @property
    def shown(self) -> list[list[str]]:
        return [list(map(_shown, row)) for row in self.rows]

    def csv(self) -> str:
        """Numbers keep three decimals, and an interval takes three columns."""
        wide, out = self._holds(Interval), io.StringIO()
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(
            name + part
            for name, is_wide in zip(self.columns, wide, strict=True)
            for part in (("", " low", " high") if is_wide else ("",))
        )
        for row in self.rows:
            cells: list[Cell] = []
            for cell, is_wide in zip(row, wide, strict=True):
                if isinstance(cell, Interval):
                    cells += [cell.value, cell.low, cell.high]
                else:
                    cells += [cell, None, None] if is_wide else [cell]
            writer.writerow(map(_for_spreadsheet, cells))
        return out.getvalue()

    def markdown(self) -> str:
        def line(cells: list[str]) -> str:
            escaped = (re.sub(r"[\\`*_\[\]<>|&~$:@]", r"\\\g<0>", cell) for cell in cells)
            return f"| {' | '.join(escaped)} |\n"

        rule = "".join("|---" if is_text else "|--:" for is_text in self.is_text)
        return f"{line(self.columns)}{rule}|\n" + "".join(map(line, self.shown))

    def latex(self) -> str:
        """A `tabular` that needs the package booktabs."""

        def line(cells: list[str]) -> str:
            return " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in cells) + r" \\"

        layout = "".join("l" if is_text else "r" for is_text in self.is_text)
        head = [rf"\begin{{tabular}}{{{layout}}}", r"\toprule", line(self.columns), r"\midrule"]
        return "\n".join([*head, *map(line, self.shown), r"\bottomrule", r"\end{tabular}", ""])

    def _holds(self, kind: type) -> list[bool]:
        return [any(isinstance(r[n], kind) for r in self.rows) for n in range(len(self.columns))]


def _shown(cell: Cell) -> str:
    if isinstance(cell, Interval):
        return f"{round(cell.value, 1) + 0:.1f} ± {cell.margin:.1f}"  # adding 0 turns -0.0 into 0.0
    if isinstance(cell, str | None):
        return " ".join((cell or "").split())
    return f"{cell:,}" if isinstance(cell, int) else f"{cell:,.1f}"


def _for_spreadsheet(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return re.sub(r"^(?=[=+\-@])", "'", _shown(cell))  # else it would be run as a formula
    return round(cell, 3) if isinstance(cell, float) else cell
