"""Plain text in one language, cleaned like one side of a corpus."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fairseq_pivot.corpus.cleaning import Report
from fairseq_pivot.corpus.lines import read_lines
from fairseq_pivot.corpus.reading_settings import ReadingSettings
from fairseq_pivot.corpus.sentences import hashes, lengths, tidy
from fairseq_pivot.corpus.texts import Rows, blocks
from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import shown_path


def locate_plain(entry: str, language: str, settings: ReadingSettings) -> Path:
    """The file that an entry of plain text names."""
    file = settings.path_of(entry)
    if not file.is_file():
        raise PivotError(f"plain {language} text: there is no file at {shown_path(file)}.")
    return file


def read_plain(entries: Sequence[str], language: str, settings: ReadingSettings, out: Path) -> Rows:
    """Write every tidied line of `entries` to `out`, and mark those that cleaning keeps."""
    with out.open("w", encoding="utf-8", newline="\n") as sink:
        for entry in entries:
            lines = read_lines(locate_plain(entry, language, settings), settings.encoding)
            sink.writelines(tidy(line) + "\n" for line in lines)
    sizes, keys = [np.zeros(0, np.int64)], [hashes(b"")]
    for block in blocks(out):
        sizes.append(lengths(block.decode().split("\n")[:-1]))
        keys.append(hashes(block))
    length = np.concatenate(sizes)
    empty, too_long = length == 0, length > settings.max_length
    first = np.zeros(len(length), np.bool_)
    first[np.unique(np.concatenate(keys), return_index=True)[1]] = True
    fit = ~(empty | too_long)
    dropped = {"empty": empty, "too long": too_long, "duplicate": fit & ~first}
    counts = {reason: int(rows.sum()) for reason, rows in dropped.items()}
    keep = fit & first
    report = Report(", ".join(entries), len(keep), int(keep.sum()), counts, unit="lines")
    return Rows((language,), [out], keep, [report])
