"""From units that label their own languages, as in a translation memory, to pairs."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from fairseq_pivot.corpus.formats.headings import language_named
from fairseq_pivot.corpus.formats.request import Request
from fairseq_pivot.corpus.languages import Pair, missing_language
from fairseq_pivot.corpus.lines import File, check_line_size, shown
from fairseq_pivot.errors import PivotError
from fairseq_pivot.text.languages import closest_tags, same_language, same_variety, usual_variety

Unit = tuple[int, dict[str, Any]]  # a line number, and text by language tag

UNLABELLED = "unlabelled"
_SAMPLE = 5000  # units in which the closest tag for each language is looked for


def unit_pairs(file: File, units: Iterable[Unit], request: Request) -> Iterator[Pair]:
    """Pick the two languages from each unit, and for each language one variety throughout."""
    units = iter(units)
    sample = list(islice(units, _SAMPLE))
    seen = dict.fromkeys(tag for _, unit in sample for tag in unit)
    choices: dict[tuple[str, ...], list[str | None]] = {}
    wanted = _wanted_tags(file, list(seen), request)
    for number, unit in chain(sample, units):
        tags = tuple(unit)
        if tags not in choices:
            if not seen.keys() >= unit.keys():
                seen.update(dict.fromkeys(tags))
                wanted = _wanted_tags(file, list(seen), request, wanted)
            choices[tags] = _choose(tags, wanted, request)
        first, second = map(unit.get, choices[tags])  # type: ignore[arg-type]
        for text in first, second:
            if not isinstance(text, str | None):
                raise PivotError(f"{shown(file)}, line {number}: {str(text)[:40]} is not a string.")
            check_line_size(file, number, text or "")
        yield first or "", second or ""
    if all(None in choice for choice in choices.values()):
        raise missing_language(shown(file), request.languages, list(seen))
    for side, code in enumerate(request.languages):
        lacking = (tags for tags, choice in choices.items() if choice[side] is None)
        if passed := {tag for tags in lacking for tag in tags if same_language(tag, code)}:
            request.warn(
                f"{shown(file)}: {code} was read from '{wanted[side][0]}', so units in "
                f"{', '.join(sorted(passed))} count as empty."
            )


def _choose(tags: tuple[str, ...], wanted: list[list[str]], request: Request) -> list[str | None]:
    """The tags of one unit to read. An unlabelled text may stand for the language not found."""
    choice = [next((tag for tag in side if tag in tags), None) for side in wanted]
    if request.guess and UNLABELLED in tags and choice.count(None) == 1:
        choice[choice.index(None)] = UNLABELLED
    return choice


def _wanted_tags(
    file: File, tags: list[str], request: Request, earlier: list[list[str]] | None = None
) -> list[list[str]]:
    """For each language, the spellings in `tags` of the variety to read, best first."""
    if request.columns:
        given = (column.split("+") for column in request.columns)
        return [[t for name in names for t in tags if same_variety(t, name)] for names in given]
    wanted = []
    for side, code in enumerate(request.languages):
        codes, fits = tags, closest_tags(tags, code)
        if not fits:
            codes = [language_named(tag) or tag for tag in tags]
            fits = closest_tags(codes, code)
        best = [codes[place] for place in fits]
        for tag in best:
            rival = earlier[side][0] if earlier and earlier[side] else best[0]
            before = request.varieties.setdefault(code, tag)  # in an earlier file of a pattern
            if usual_variety(before) != usual_variety(tag):
                rival = before
            elif same_variety(language_named(rival) or rival, tag) or same_variety(rival, tag):
                continue
            raise PivotError(
                f"{shown(file)}: both '{rival}' and '{tag}' could be {code}. Name one variety as "
                f"the language, or mix them with '{rival}+{tag}' in --columns or data.columns."
            )
        same = [place for place, tag in enumerate(codes) if best and same_variety(tag, best[0])]
        wanted.append([tags[place] for place in dict.fromkeys(fits + same)])
    if shared := set(wanted[0]) & set(wanted[1]):
        raise PivotError(
            f"{shown(file)}: '{shared.pop()}' could be {' or '.join(request.languages)}."
        )
    return wanted
