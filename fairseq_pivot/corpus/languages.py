"""A corpus's pair of languages, and the error for a corpus that lacks it."""

from collections.abc import Sequence

from fairseq_pivot.errors import PivotError

Pair = tuple[str, str]


class MissingLanguageError(PivotError):
    """A corpus is readable, but does not hold the two languages asked for."""


def missing_language(
    where: object, languages: Pair, found: Sequence[str], advice: str = ""
) -> MissingLanguageError:
    has = f"; it has {', '.join(found[:10])}" if found else ""
    return MissingLanguageError(f"{where} holds no {'-'.join(languages)} pairs{has}.{advice}")
