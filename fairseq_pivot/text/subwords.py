"""SentencePiece, subword-nmt and fastBPE behind one interface.

The backends are imported when a model is opened, so that `translate` pays only for its own.
"""

import io
import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar

from fairseq_pivot.errors import PivotError
from fairseq_pivot.text.marks import JOINER, SPECIALS, WORD_START

_END = "</w>"  # in BPE codes, the end of a word


class Subwords(ABC):
    """Splits normalised lines into pieces that a fairseq dictionary can hold, and joins them."""

    kind: ClassVar[str]  # also fairseq's name for it, after --bpe
    file_name: ClassVar[str]
    file_flag: ClassVar[str]
    joiner: ClassVar[str]  # ends a piece that does not end its word
    # These travel as control characters, which no normalised line holds. fairseq would split a
    # piece at Mongolian's narrow no-break space, as at any white space.
    _stand_ins: ClassVar[dict[str, str]] = {"\u202f": "\x92"}
    content: bytes

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    @classmethod
    def escape(cls, line: str) -> str:
        """A normalised line as the backend is to see it, in learning as in splitting."""
        for character, stand_in in cls._stand_ins.items():
            line = line.replace(character, stand_in)
        return line

    @classmethod
    def _unescape(cls, line: str) -> str:
        for character, stand_in in cls._stand_ins.items():
            line = line.replace(stand_in, character)
        return line

    @abstractmethod
    def encode(self, lines: Sequence[str]) -> list[list[str]]:
        """The pieces of each line. None is a fairseq special symbol or holds white space."""

    @abstractmethod
    def decode(self, pieces: Sequence[str]) -> str:
        """The line that `pieces` spell."""

    @abstractmethod
    def can_make(self, piece: str) -> bool:
        """Whether `piece` is in the model's vocabulary, or is how it passes on unknown text."""

    @abstractmethod
    def merged_pieces(self) -> list[str]:
        """What each BPE merge makes, in the order of learning. A unigram model has none."""

    def splits_each_word_alone(self) -> bool:
        """Whether a line's pieces are always those of its words, one after the other."""
        return True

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
    joiner = ""
    # A literal word mark would come back as a space.
    _stand_ins: ClassVar[dict[str, str]] = {**Subwords._stand_ins, WORD_START: "\x91"}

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
        escaped = list(map(self.escape, lines))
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
        # A piece from elsewhere keeps its mark. Marian can write those of its source side.
        return self._unescape(line.replace(WORD_START, " ")).strip(" ")

    def can_make(self, piece: str) -> bool:
        def known(text: str) -> bool:
            return self._model.piece_to_id(text) != self._model.unk_id()

        return known(piece) or not any(map(known, piece))

    def merged_pieces(self) -> list[str]:
        ids = list(range(len(self._model)))
        if not all(score.is_integer() for score in self._model.get_score(ids)):  # BPE's are ranks
            return []
        return [piece for piece in self._model.id_to_piece(ids) if len(piece) > 1]

    def splits_each_word_alone(self) -> bool:
        pieces = self._model.id_to_piece(list(range(len(self._model))))
        marks_the_first = self._model.normalize("a").startswith(WORD_START)
        return marks_the_first and not any(WORD_START in piece[1:] for piece in pieces)


class _Codes(Subwords):
    """A list of BPE merges (Sennrich et al., 2016), read from either tool's file format."""

    file_flag = "--bpe-codes"
    joiner = JOINER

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
            if (piece := (left + right).removesuffix(_END)) not in SPECIALS
            and not piece.endswith(JOINER)
        ]
        if not self._merges:
            raise PivotError(f"{path} holds no BPE merges.")
        if self._version is None:  # fastBPE's count column implies subword-nmt's version 0.2
            self._version = f"#version: 0.{2 if len(rows[0]) == 3 else 1}"

    def decode(self, pieces: Sequence[str]) -> str:
        parts = (p.removesuffix(JOINER) if p.endswith(JOINER) else p + " " for p in pieces)
        return self._unescape("".join(parts).rstrip())

    def can_make(self, piece: str) -> bool:
        # In the old codes, a word's end is a symbol of its own that need not be merged.
        old = self._version == "#version: 0.1" and piece + JOINER in self._vocabulary
        return old or piece in self._vocabulary or len(piece.removesuffix(JOINER)) == 1

    def merged_pieces(self) -> list[str]:
        merged = map("".join, self._merges)
        return [p.removesuffix(_END) if p.endswith(_END) else p + JOINER for p in merged]

    @cached_property
    def _vocabulary(self) -> frozenset[str]:
        return frozenset(self.merged_pieces())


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
        return [self._model.segment_tokens(self.escape(line).split()) for line in lines]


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
        return [line.split() for line in self._model.apply(list(map(self.escape, lines)))]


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
