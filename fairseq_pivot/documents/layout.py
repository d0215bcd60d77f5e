"""The layout within a program's message: its lines and columns, and its wrapped sentences."""

import math
import re

from fairseq_pivot.documents.wrapping import width, wrap

# Line ends, columns, list marks, and the bar and interval of Symfony's plural forms.
_LAYOUT = (
    r"\s*\n\s*(?:[-*•] +)?|\s*\t\s*|(?<![.!?\s]) {2,}| {3,}"
    r"|(?:^|\s*\|\s*)[\[\]]-?\w+, ?[\w*]+[\[\]]|\s*\|\s*"
)
_WRAPPED_WIDTH = 40  # a shorter line was ended on purpose


def split_at_layout(text: str, breaks: str) -> tuple[list[str], list[str]]:
    """The texts of a message, and the layout after each. The codes `breaks` count as layout."""
    texts, gaps, done = [], [], 0
    for gap in re.finditer(f"{_LAYOUT}|[{breaks}]" if breaks else _LAYOUT, text):
        if gap[0].count("\n") == 1 and gap[0].isspace():
            line = text[: gap.start()].rpartition("\n")[2]
            following = text[gap.end() :].partition("\n")[0]
            if _runs_on(line, following, indented=not gap[0].endswith("\n")):
                continue
        texts.append(text[done : gap.start()])
        gaps.append(gap[0])
        done = gap.end()
    return [*texts, text[done:]], [*gaps, ""]


def _runs_on(line: str, following: str, indented: bool) -> bool:
    """Whether a line break only wraps a sentence."""
    if (
        not line
        or not following
        or line[-1] in ".!?:。！？："
        or re.search(r"\S  |\t", following.replace(".  ", ". "))
    ):
        return False
    if following[0].islower():
        return width(line) >= _WRAPPED_WIDTH or (
            not indented and " " in line and ":" not in following
        )
    return width(line) >= _WRAPPED_WIDTH * 1.5 and following[0].isalnum() and not indented


def wrap_like(source: str, translation: str) -> str:
    """Wrap a translation to the width and the indentation of its source."""
    lines = source.split("\n")
    if len(lines) == 1 or translation == source:
        return translation
    columns = max(width(line.strip()) for line in lines)
    indentation = lines[1][: len(lines[1]) - len(lines[1].lstrip())]
    return f"\n{indentation}".join(
        wrap(translation, math.ceil(width(translation) / columns), columns)
    )
