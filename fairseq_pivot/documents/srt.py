"""SubRip subtitles."""

import re

from fairseq_pivot.documents.cues import TEXT_LINE, Dialect, cue_passages
from fairseq_pivot.documents.document import Document

DECLARED_ENCODING = None
# Players also show text that follows a stray blank line.
_TEXT = rf"^({TEXT_LINE}(?:\n{TEXT_LINE})*)"
_MARKUP = r"</?[A-Za-z][^<>\n]*>|\{(?:\\|[A-Za-z]:)[^{}\n]*\}|\{/?[biu]\}|\\[Nh]"


def translate(document: Document) -> None:
    document.translate(cue_passages(document.file, Dialect(_TEXT, _MARKUP, str, _escape)))


def _escape(text: str) -> str:
    """SRT has no escapes, so what a player would obey is written with signs that look alike."""
    text = re.sub(_MARKUP, lambda found: found[0].translate(str.maketrans("<>{}\\", "‹›()⧵")), text)
    return re.sub("--+>", "→", re.sub("<(?=/?[A-Za-z])", "‹", text))
