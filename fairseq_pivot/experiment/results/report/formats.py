"""A table as CSV, Markdown and LaTeX. In each, a user's text stays text."""

import csv
import io
import re
from dataclasses import dataclass, field, replace

from fairseq_pivot.experiment.results.report.intervals import Interval
from fairseq_pivot.experiment.results.selection import one_line


@dataclass(frozen=True)
class Exact:
    """A number that is shown with all its digits, such as a p-value or a learning rate."""

    value: float


Cell = str | int | float | Exact | Interval | None

_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "#$%&_{}"},
        **{"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "|": r"\textbar{}"},
        **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"},
        **{"±": r"$\pm$", "†": r"\dag{}", "‡": r"\ddag{}", "§": r"\S{}"},
    }
)


@dataclass(frozen=True)
class Emphasis:
    """How a score stands out."""

    is_best: bool = False
    marks: str = ""  # of significance


@dataclass(frozen=True)
class Row:
    cells: dict[str, Cell]  # by column
    emphasis: dict[str, Emphasis] = field(default_factory=dict)  # by column
    method: str | None = None  # whose colour it has on the page

    def text(self, column: str) -> str:
        cell = self.cells.get(column)
        if isinstance(cell, Interval):
            return f"{round(cell.value, 1) + 0:.1f} ± {cell.margin:.1f}"  # + 0 turns -0.0 into 0.0
        if isinstance(cell, Exact):
            return str(cell.value)
        if isinstance(cell, str | None):
            return one_line(cell or "")
        return f"{cell:,}" if isinstance(cell, int) else f"{cell:,.1f}"

    def emphasis_of(self, column: str) -> Emphasis:
        return self.emphasis.get(column, Emphasis())


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    rows: list[Row]
    note: str = ""  # explains the emphasis

    @property
    def columns(self) -> list[str]:
        """The columns that hold anything."""
        names = dict.fromkeys(name for row in self.rows for name in row.cells)
        return [name for name in names if any(r.cells.get(name) is not None for r in self.rows)]

    def without(self, *columns: str) -> Table:
        rows = [replace(row, cells=row.cells | dict.fromkeys(columns)) for row in self.rows]
        return replace(self, rows=rows)

    def columns_with(self, kind: type = str) -> set[str]:
        return {name for r in self.rows for name, cell in r.cells.items() if isinstance(cell, kind)}

    @property
    def most_marks(self) -> dict[str, int]:
        """By column, the largest number of marks in a cell."""
        return {c: max(len(row.emphasis_of(c).marks) for row in self.rows) for c in self.columns}

    def csv(self) -> str:
        """Plain values: scores keep three decimals, and an interval takes three columns."""
        wide = self.columns_with(Interval)
        parts = {name: ["", " low", " high"] if name in wide else [""] for name in self.columns}
        writer = csv.writer(out := io.StringIO(), lineterminator="\n")
        writer.writerow(_for_spreadsheet(name + part) for name in parts for part in parts[name])
        for row in self.rows:
            cells: list[Cell] = []
            for name in parts:
                if isinstance(cell := row.cells.get(name), Interval):
                    cells += [cell.value, cell.low, cell.high]
                else:
                    cells += [cell] * len(parts[name])
            writer.writerow(map(_for_spreadsheet, cells))
        return out.getvalue()

    def markdown(self) -> str:
        def escaped(text: str) -> str:
            return re.sub(r"[\\`*_\[\]<>|&~$:@]", r"\\\g<0>", text)

        def cell(row: Row, column: str) -> str:
            text, emphasis = escaped(row.text(column)), row.emphasis_of(column)
            return f"{f'**{text}**' if emphasis.is_best else text} {emphasis.marks}".strip()

        columns, is_text = self.columns, self.columns_with(str)
        lines = [list(map(escaped, columns)), ["---" if c in is_text else "--:" for c in columns]]
        lines += [[cell(row, name) for name in columns] for row in self.rows]
        table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        return table + (f"\n{escaped(self.note)}\n" if self.note else "")

    def latex(self) -> str:
        """A `tabular` that needs the package booktabs."""
        most_marks, is_text = self.most_marks, self.columns_with(str)

        def cell(row: Row, column: str) -> str:
            text, emphasis = _latex(row.text(column)), row.emphasis_of(column)
            if not isinstance(row.cells.get(column), str):
                text = re.sub("^-", "$-$", text)
            if emphasis.is_best:
                text = rf"\textbf{{{text}}}"
            if most_marks[column]:  # a blank for each missing mark keeps the digits in line
                blanks = r"\phantom{\dag}" * (most_marks[column] - len(emphasis.marks))
                text += rf"\textsuperscript{{{_latex(emphasis.marks)}{blanks}}}"
            return text

        layout = "".join("l" if name in is_text else "r" for name in most_marks)
        head = " & ".join(map(_latex, most_marks)) + r" \\"
        body = [" & ".join(cell(row, name) for name in most_marks) + r" \\" for row in self.rows]
        lines = [rf"\begin{{tabular}}{{{layout}}}", r"\toprule", head, r"\midrule", *body]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])

    def latex_float(self) -> str:
        """A whole `table` with its caption, to paste into a paper."""
        caption = _latex(f"{self.title}. {self.note}")
        lines = [r"\begin{table}", r"\centering\small\setlength{\tabcolsep}{4pt}", self.latex()]
        return "\n".join(lines) + "\n".join([rf"\caption{{{caption}}}", r"\end{table}", ""])


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(_LATEX))  # else a flag's -- becomes a dash


def _for_spreadsheet(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return re.sub(r"^(?=[=+\-@])", "'", one_line(cell))  # else it would be run as a formula
    if isinstance(cell, Exact):
        return cell.value
    return round(cell, 3) if isinstance(cell, float) else cell
