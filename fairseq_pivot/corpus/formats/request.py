"""What a reader is asked for."""

from collections.abc import Callable
from dataclasses import dataclass, field

from fairseq_pivot.corpus.languages import Pair

NAME_COLUMNS = " Name the two text columns with --columns or data.columns."


@dataclass(frozen=True)
class Request:
    """How to read one corpus, which may be several files."""

    languages: Pair
    encoding: str
    columns: Pair | None  # the user's choice, by heading or by number from 1
    guess: bool  # whether unlabelled text may count as `languages`
    warn: Callable[[str], None]
    varieties: dict[str, str] = field(default_factory=dict)  # the tag first read for each language
