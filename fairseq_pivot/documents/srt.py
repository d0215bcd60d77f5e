"""SubRip subtitles."""

import re

from fairseq_pivot.documents.cues import Dialect, cue_passages
from fairseq_pivot.documents.document import Document

DECLARED_ENCODING = None
_MARKUP = r"</?[A-Za-z][^<>\n]*>|\{(?:\\|[A-Za-z]:)[^{}\n]*\}|\{/?[biu]\}"


def translate(document: Document) -> None:
    document.translate(cue_passages(document.file, Dialect(_MARKUP, str, _escape)))


def _escape(text: str) -> str:
    """SRT has no escapes, so what a player would obey is written with signs that look alike."""
    text = re.sub(_MARKUP, lambda found: found[0].translate(str.maketrans("<>{}", "‹›()")), text)
    return re.sub("--+>", "→", re.sub("<(?=/?[A-Za-z])", "‹", text))
