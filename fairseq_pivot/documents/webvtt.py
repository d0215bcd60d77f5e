"""WebVTT subtitles."""

import html
import re
from functools import partial

from fairseq_pivot.documents.cues import TEXT_LINE, TIMES, Dialect, cue_passages
from fairseq_pivot.documents.document import Document
from fairseq_pivot.documents.text_file import Edit

DECLARED_ENCODING = None
_DIALECT = Dialect(
    rf"^{TIMES}\n({TEXT_LINE}(?:\n{TEXT_LINE})*)",
    r"<rt\b[^<>]*>[^<>\n]*</rt>|<[^<>\s][^<>\n]*>|\{\\[^{}\n]*\}",
    html.unescape,
    partial(html.escape, quote=False),
)


def translate(document: Document) -> None:
    file = document.file
    if not file.text.lstrip().startswith("WEBVTT"):
        raise file.error(0, "a WebVTT file starts with WEBVTT. If this is SRT, name it .srt.")
    if stated := re.match(r"WEBVTT.*\n(?:.+\n)*?Language: *([\w-]+)", file.text):
        document.check_language(stated.start(1), stated[1])
        file.edit([Edit(*stated.span(1), document.target_tag)])
    document.translate(cue_passages(file, _DIALECT))
