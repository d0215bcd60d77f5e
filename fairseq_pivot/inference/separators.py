"""Giving a number the target's separators, where a copy would be read as another number."""

import re
from functools import lru_cache

from fairseq_pivot.text.languages import parse_tag, standard_code

# With the source's mark for thousands as a comma. Four groups may be an IP address.
_GROUPED = re.compile(r"[-+−±]?[1-9]\d{0,2}(?:,\d{3}){1,2}(?:\.\d+)?")
_SWAPPED = str.maketrans(".,", ",.")


def with_separators(number: str, source: str, target: str) -> str:
    """`number` as the language `target` writes it, if it is surely a number with thousands.

    English 10,000 would be ten in German. But 3.5 may name a version, and 1.250 have decimals.
    """
    if not (_GROUPED.fullmatch(number) or _GROUPED.fullmatch(number.translate(_SWAPPED))):
        return number
    (group, decimal), (new_group, new_decimal) = _separators(source), _separators(target)
    if {group, decimal} != {".", ","} or new_decimal != group:
        return number
    if group == "." and re.fullmatch(r"[^.,]+\.(?!000)\d+", number):
        return number
    if not _GROUPED.fullmatch(number.translate(_SWAPPED) if group == "." else number):
        return number
    return number.translate({ord(group): new_group, ord(decimal): new_decimal})


@lru_cache
def _separators(language: str) -> tuple[str, str]:
    """CLDR's marks for thousands and for decimals; none for a language that it lacks."""
    from babel import Locale, UnknownLocaleError

    try:
        locale = Locale(standard_code(language), parse_tag(language).region or None)
    except UnknownLocaleError, ValueError:
        return "", ""
    symbols = locale.number_symbols["latn"]
    return symbols["group"], symbols["decimal"]
