"""The settings that `clean` and `run` share."""

import re
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PositiveInt

from fairseq_pivot.corpus.lines import text_encoding
from fairseq_pivot.settings import Settings
from fairseq_pivot.text.languages import same_language

DOWNLOADED = ("opus:", "sacrebleu:")  # how a corpus that is no path begins


def language_code(given: Any) -> str:
    """A code that is safe in `train.SRC-TGT.SRC`, where a hyphen parts the two languages."""
    if isinstance(given, bool):  # from a YAML 1.1 reader, as PyYAML is
        raise ValueError(f"{given} is not a language code. Put 'no' or 'yes' in quotes.")
    code = str(given)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]{0,15}([_@-][A-Za-z0-9]{1,16}){0,7}", code):
        raise ValueError(f"'{code}' is not a language code such as fr, pt-BR or gsw.")
    return re.sub("[@-]", "_", code)


def check_distinct(*codes: str) -> None:
    """Raise ValueError if two of the codes could name one language."""
    for one, other in combinations(codes, 2):
        if same_language(one, other):
            raise ValueError(f"'{one}' and '{other}' name the same language.")


class ReadingSettings(Settings):
    """What `clean` and `run` share: where corpora are, how they are read and which pairs stay."""

    root: Path = Path()
    encoding: Annotated[str, AfterValidator(text_encoding)] = "utf-8"
    # For a corpus as the config names it: each language's column, by its heading or number.
    columns: dict[str, dict[str, str]] = Field(default_factory=dict)
    max_length: PositiveInt = 1000  # characters, so that no line passes fairseq's 1,024 positions
    max_ratio: float = Field(3.0, ge=1)
    opus_url: str = Field("https://object.pouta.csc.fi", pattern="^https?://")

    def path_of(self, entry: str) -> Path:
        """Where an entry of the config points."""
        return self.root / Path(entry).expanduser()
