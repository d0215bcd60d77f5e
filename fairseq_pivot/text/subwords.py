"""SentencePiece, subword-nmt and fastBPE behind one interface.

The backends are imported when a model is opened, so that `translate` pays only for its own.
"""

import io
import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

from fairseq_pivot.errors import PivotError

SPECIALS = frozenset({"<s>", "<pad>", "</s>", "<unk>"})
# SentencePiece writes a space as U+2581, so a literal one travels as a control character,
# which no normalised line holds.
SPACE_MARK, LITERAL_MARK = "\u2581", "\x91"


class Subwords(ABC):
    """Splits normalised lines into pieces that a fairseq dictionary can hold, and joins them."""

    kind: ClassVar[str]  # also fairseq's name for it, after --bpe
    file_name: ClassVar[str]
    file_flag: ClassVar[str]
    content: bytes

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    @abstractmethod
    def encode(self, lines: Sequence[str]) -> list[list[str]]:
        """The pieces of each line. None is a fairseq special symbol or holds white space."""

    @abstractmethod
    def decode(self, pieces: Sequence[str]) -> str:
        """The line that `pieces` spell."""

    def save(self, folder: Path) -> None:
        """Write the one file that `load_subwords(folder)` needs."""
        folder.mkdir(parents=True, exist_ok=True)
        for backend in BACKENDS.values():
            if backend is not type(self):
                (folder / backend.file_name).unlink(missing_ok=True)
        (folder / self.file_name).write_bytes(self.content)

    def fairseq_flags(self) -> list[str]:
        """Flags for raw text in fairseq's commands. They name the file this was loaded from."""
        return ["--bpe", self.kind, self.file_flag, str(self.path)]


class SentencePiece(Subwords):
    kind = "sentencepiece"
    file_name = "sentencepiece.model"
    file_flag = "--sentencepiece-model"

    def __init__(self, path: Path) -> None:
        from sentencepiece import SentencePieceProcessor

        super().__init__(path)
        self.content = path.read_bytes()
        self._model = SentencePieceProcessor()
        try:
            self._model.load_from_serialized_proto(self.content)
        except (RuntimeError, ValueError) as error:
            raise PivotError(f"{path} is neither a SentencePiece model nor BPE codes.") from error

    def encode(self, lines: Sequence[str]) -> list[list[str]]:
        escaped = [line.replace(SPACE_MARK, LITERAL_MARK) for line in lines]
        # For a list it starts threads, which takes ten times as long as one sentence.
        encode = partial(self._model.encode, out_type=str)
        return [
            pieces
            if SPECIALS.isdisjoint(pieces)
            else [part for piece in pieces for part in (piece if piece in SPECIALS else [piece])]
            for pieces in (encode(escaped) if len(escaped) > 1 else map(encode, escaped))
        ]

    def decode(self, pieces: Sequence[str]) -> str:
        line = self._model.decode_pieces(list(pieces)) if pieces else ""
        return line.replace(LITERAL_MARK, SPACE_MARK).strip()


class _Codes(Subwords):
    """A list of BPE merges (Sennrich et al., 2016), read from either tool's file format."""

    file_flag = "--bpe-codes"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        lines = path.read_text(encoding="utf-8-sig", errors="replace").strip("\n").split("\n")
        self._version = lines.pop(0) if lines[0].startswith("#version:") else None
        rows = [line.strip(" ").split(" ") for line in lines]
        for number, row in enumerate(rows, 2 if self._version else 1):
            if len(row) != 2 and not (len(row) == 3 and row[2].isdigit()):
                raise PivotError(f"{path}, line {number}: not a BPE merge such as 'e r</w>'.")
        # Without these merges no word ends in a piece that reads as a joint or a special symbol,
        # in fairseq's own encoders too.
        self._merges = [
            (left, right)
            for left, right, *_ in rows
            if (piece := (left + right).removesuffix("</w>")) not in SPECIALS
            and not piece.endswith("@@")
        ]
        if not self._merges:
            raise PivotError(f"{path} holds no BPE merges.")
        if self._version is None:  # fastBPE's count column implies subword-nmt's version 0.2
            self._version = f"#version: 0.{2 if len(rows[0]) == 3 else 1}"

    def decode(self, pieces: Sequence[str]) -> str:
        return "".join(p[:-2] if p.endswith("@@") else p + " " for p in pieces).rstrip()


class SubwordNmt(_Codes):
    kind = "subword_nmt"
    file_name = "subword_nmt.codes"

    def __init__(self, path: Path) -> None:
        from subword_nmt.apply_bpe import BPE

        super().__init__(path)
        codes = "\n".join([str(self._version), *map(" ".join, self._merges), ""])
        self.content = codes.encode()
        self._model = BPE(io.StringIO(codes))

    def encode(self, lines: Sequence[str]) -> list[list[str]]:
        if len(self._model.cache) > 1_000_000:  # it would keep every word of a corpus
            self._model.cache.clear()
        return [self._model.segment_tokens(line.split()) for line in lines]


class FastBpe(_Codes):
    kind = "fastbpe"
    file_name = "fastbpe.codes"

    def __init__(self, path: Path) -> None:
        try:
            from fastBPE import fastBPE
        except ImportError as error:
            raise PivotError(
                "fastBPE is not installed. With a C++ compiler at hand, run: "
                "pip install cython setuptools && pip install --no-build-isolation fastBPE"
            ) from error
        super().__init__(path)
        if self._version == "#version: 0.1":
            raise PivotError(f"fastBPE cannot apply the old codes in {path}; use subword_nmt.")
        # fastBPE aborts the process on two merges that make the same piece.
        first: dict[str, str] = {}
        for left, right in self._merges:
            first.setdefault(left + right, f"{left} {right} 0\n")
        self.content = "".join(first.values()).encode()
        with tempfile.TemporaryDirectory() as scratch:
            self.save(Path(scratch))
            self._model = fastBPE(str(Path(scratch, self.file_name)))

    def encode(self, lines: Sequence[str]) -> list[list[str]]:
        return [line.split() for line in self._model.apply(list(lines))]


BACKENDS: dict[str, type[SentencePiece | SubwordNmt | FastBpe]] = {
    "sentencepiece": SentencePiece,
    "subword_nmt": SubwordNmt,
    "fastbpe": FastBpe,
}


def load_subwords(path: Path) -> Subwords:
    """Open a folder written by `Subwords.save`, a SentencePiece model or a codes file."""
    if path.is_file():
        with path.open("rb") as file:
            first = file.readline(1000)
        if first == b"\n":  # a SentencePiece model is a protocol buffer whose first tag is 0x0A
            return SentencePiece(path)
        return FastBpe(path) if re.fullmatch(rb"\S+ \S+ \d+\s*", first) else SubwordNmt(path)
    for backend in BACKENDS.values():
        if (path / backend.file_name).is_file():
            return backend(path / backend.file_name)
    raise PivotError(f"there is no subword model at {path}.")
