"""Which format a file has, and translating it in that format."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_pivot.corpus.lines import COMPRESSIONS
from fairseq_pivot.documents.output import writing
from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import shown_path

if TYPE_CHECKING:
    from fairseq_pivot.documents.document import Counts, Outcome

# Each key is a module of this package, with `DECLARED_ENCODING` and `translate(document)`.
_SUFFIXES = {
    "po": "po pot",
    "xliff": "xlf xliff xlf2 sdlxliff mqxliff mxliff",
    "srt": "srt",
    "webvtt": "vtt",
    "markdown": "md markdown mdown mkd",
    "html": "html htm xhtml",
}
SUFFIXES = [f".{suffix}" for suffixes in _SUFFIXES.values() for suffix in suffixes.split()]
# Translated line by line, these would come out broken.
_UNSUPPORTED = {
    "Save it as HTML or plain text": "doc docx odt rtf pdf epub mobi pages ppt pptx odp idml",
    "Save its text as plain text, a sentence a line": "xls xlsx ods csv parquet tmx tbx",
    "Convert it to PO or XLIFF": (
        "json jsonl xml yaml yml toml ini properties strings stringsdict xcstrings resx arb ftl qm"
    ),
    "Translate the PO file that it was compiled from (msgunfmt gives one)": "mo gmo",
    "Convert it to SRT or WebVTT": "ass ssa sub sbv ttml dfxp",
    "Convert it to Markdown or HTML": "rst tex adoc mdx ipynb svg",
    "Unpack it": "zip tar tgz 7z rar",
}


def is_document(path: Path, source_lang: str = "") -> bool:
    """Whether the suffix of `path` names a format with structure. If not, it is plain text.

    A suffix that is `source_lang` names that language, so `text.pot` can hold Potawatomi.
    Raises PivotError for a kind of file that cannot be translated.
    """
    suffix = _suffix(path)
    if suffix == source_lang.lower():
        return False
    advice = _look_up(_UNSUPPORTED, suffix)
    if suffix == "ts" and _is_qt_catalog(path):  # ts is also the code of Tsonga
        advice = "Convert it to PO or XLIFF with Qt's lconvert"
    if advice:
        raise PivotError(f"{shown_path(path)}: .{suffix} files cannot be translated. {advice}.")
    return bool(_look_up(_SUFFIXES, suffix))


def translate_document(
    source: Path,
    output: Path | None,
    translate: Callable[[list[str]], list[str]],
    source_lang: str,
    target_lang: str,
    encoding: str = "utf-8",
    observe: Callable[[Outcome], None] = lambda _: None,
) -> Counts:
    """Write `source` with its text translated to `output`, or to standard output if that is None.

    `translate` gets lines in which markup is `<g id="1">...</g>` or `<x id="2"/>`. `encoding` is
    that of a file that declares none. `observe` is told of each passage that went to `translate`.
    """
    from fairseq_pivot.documents.document import Document
    from fairseq_pivot.documents.text_file import TextFile

    if not is_document(source):
        raise PivotError(
            f"{shown_path(source)} is not named as a PO, XLIFF, SRT, WebVTT, Markdown or HTML file."
        )
    name = _look_up(_SUFFIXES, _suffix(source))
    if output and _look_up(_SUFFIXES | _UNSUPPORTED, _suffix(output)) not in (name, ""):
        raise PivotError(
            f"{shown_path(output)}: a translation has the format of its input. "
            f"Give it the suffix .{_SUFFIXES[name].split()[0]}."
        )
    file_format = import_module(f"{__package__}.{name}")
    with writing(source, output) as stream:
        file = TextFile(source, encoding, file_format.DECLARED_ENCODING)
        document = Document(file, translate, source_lang, target_lang)
        file_format.translate(document)
        counts = document.finish()
        stream.write(file.to_bytes())
        for outcome in document.outcomes:
            observe(outcome)
    return counts


def _suffix(path: Path) -> str:
    name = Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path
    return name.suffix.lower().removeprefix(".")


def _look_up(table: dict[str, str], suffix: str) -> str:
    return next((key for key, suffixes in table.items() if suffix in suffixes.split()), "")


def _is_qt_catalog(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        start = stream.read(500)
    return b"<!DOCTYPE TS" in start or b"<TS " in start
