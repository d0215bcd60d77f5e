"""Which two columns of a table hold the text, judged by its header and its first rows."""

import re
from collections.abc import Sequence
from statistics import fmean

from fairseq_pivot.corpus.formats import headings
from fairseq_pivot.corpus.formats.request import Request
from fairseq_pivot.text.languages import closest_tags, same_language

Cells = Sequence[str]
Places = tuple[int, int]

_NUMBER = re.compile(r"[\d\W_]*\d[\d\W_]*")
_IDENTIFIER = re.compile(r"[!-~]*(?:\d|\w[_./:]\w|://)[!-~]*")
_TOKEN = re.compile(r"[A-Za-z][\w-]*", re.ASCII)


def named_columns(header: Cells, body: Sequence[Cells], request: Request) -> list[int | None]:
    """For each language, the column that `header` gives it by code or by name, if any.

    Raises ValueError if two columns fit one language equally well.
    """
    places = [_column_of(code, header, body) for code in request.languages]
    if places[0] is not None and places[0] == places[1]:
        raise ValueError(f"'{header[places[0]]}' could be {' or '.join(request.languages)}")
    return places


def given_columns(header: Cells, columns: Sequence[str]) -> Places | None:
    """The columns that the user named, by heading or by number. None if `header` lacks one."""
    names = [cell.strip().casefold() for cell in header]
    places = []
    for column in (column.strip().casefold() for column in columns):
        if column.isdecimal() and 0 < int(column) <= len(header):
            places.append(int(column) - 1)
        elif column in names:
            places.append(names.index(column))
    return (places[0], places[1]) if len(set(places)) == 2 else None


def implied_columns(
    where: str, header: Cells, body: Sequence[Cells], request: Request
) -> Places | None:
    """The columns under a header that names one language or none, if it leaves no doubt."""
    named = named_columns(header, body, request)
    others = [place for place in range(len(header)) if place not in named]
    if any(non_text(body, place) == "language codes" for place in others):
        return None  # each row may have a direction of its own
    text = [
        place
        for place in others
        if any(_cells(body, place))
        and not (headings.is_metadata(header[place]) or non_text(body, place))
    ]
    if any(headings.is_language(header[place]) for place in text):
        return None
    first, second = named
    if first is not None or second is not None:
        if len(text) != 1:
            return None
        code = request.languages[named.index(None)]
        request.warn(f"{where}: '{header[text[0]]}' was taken for {code}, as the only other text.")
        return (text[0] if first is None else first, text[0] if second is None else second)
    sides = [[place for place in text if headings.side_of(header[place]) == n] for n in (0, 1)]
    if len(sides[0]) == len(sides[1]) == 1:
        return sides[0][0], sides[1][0]
    in_order = len(text) == 2 and text[0] not in sides[1] and text[1] not in sides[0]
    generic = all(headings.is_generic(header[place]) for place in text)
    return (text[0], text[1]) if in_order and generic else None


def non_text(body: Sequence[Cells], place: int) -> str:
    """What a column holds if that is not text: numbers, ids, tags or language codes."""
    cells = _cells(body, place)
    if not cells:
        return ""
    if sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > len(cells) / 2:
        return "numbers"
    columns = (_cells(body, other) for other in range(max(map(len, body))) if other != place)
    others = [other for other in columns if other]
    distinct = len(set(cells))
    tokens = all(map(_TOKEN.fullmatch, cells))
    repeats = 3 * distinct <= 2 * len(cells) and any(len(set(other)) > distinct for other in others)
    sentences = sum(map(holds_sentences, others))
    if (repeats or sentences > 1) and holds_codes(body, [place]):
        return "language codes"
    if sentences and (len(others) > 1 or len(cells) > 2) and all(map(_IDENTIFIER.fullmatch, cells)):
        return "ids"
    if len(others) < 2:
        return "tags" if tokens and any(len(set(o)) >= 5 * distinct for o in others) else ""
    length = fmean(map(len, cells))
    far_shorter = sum(fmean(map(len, other)) > 4 * length for other in others) > 1
    more_varied = sum(len(set(other)) > distinct for other in others) > 1
    plain = length < 30 and all(cell.isascii() and cell[-1] not in ".!?" for cell in cells)
    if (repeats and more_varied) or (tokens and sentences > 1) or (plain and far_shorter):
        return "tags"
    return ""


def holds_codes(body: Sequence[Cells], places: Sequence[int]) -> bool:
    """Whether these columns hold nothing but languages' codes or names."""
    cells = {cell for place in places for cell in _cells(body, place)}
    return bool(cells) and all(_TOKEN.fullmatch(c) and headings.is_language(c) for c in cells)


def holds_sentences(cells: Cells) -> bool:
    """Whether most cells are more than one word, in any script."""
    several = sum(" " in cell or len(cell.encode(errors="replace")) > 20 for cell in cells)
    return 2 * (several + sum(cell[-1:] in tuple(".!?。") for cell in cells)) > len(cells)


def _cells(body: Sequence[Cells], place: int) -> list[str]:
    return [cell for row in body if place < len(row) and (cell := row[place].strip())]


def _column_of(code: str, header: Cells, body: Sequence[Cells]) -> int | None:
    tags = {}
    for place, heading in enumerate(header):
        if (tag := headings.code_in(heading)) and not _fits(tag, code):
            tag = headings.language_named(heading)
        if tag and same_language(tag, code):
            tags[place] = tag
    # `id` and `No.` are Indonesian and Norwegian only above text, and if no other column is.
    plain = {place: tag for place, tag in tags.items() if not headings.is_metadata(header[place])}
    tags = plain or {
        place: tag
        for place, tag in tags.items()
        if not (non_text(body, place) or _holds_ids(body, place))
    }
    tags = {place: tag for place, tag in tags.items() if not non_text(body, place)} or tags
    fits = [list(tags)[found] for found in closest_tags(list(tags.values()), code)]
    if len(fits) > 1:
        rivals = " and ".join(f"'{header[place]}'" for place in fits[:2])
        raise ValueError(f"both {rivals} could be {code}")
    return fits[0] if fits else None


def _fits(tag: str, code: str) -> bool:
    """Whether `tag` is `code`, and not a phrase or a heading such as `de_notes` that begins so."""
    subtags = tag.split("-")[1:]
    own = re.split("[_@-]", code.lower())
    is_tag = all(len(s) <= 4 or s in own or s in ("latin", "cyrillic") for s in subtags)
    return is_tag and same_language(tag, code)


def _holds_ids(body: Sequence[Cells], place: int) -> bool:
    cells = _cells(body, place)
    return bool(cells) and all(map(_IDENTIFIER.fullmatch, cells))
