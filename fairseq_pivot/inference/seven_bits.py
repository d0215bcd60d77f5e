"""Exact int8 products on x86 processors without the VNNI instructions.

Those add each two products of bytes in 16 bits, and cut off what does not fit. With CTranslate2's
weights of up to 127 that changes translations. With weights of up to 63, every sum fits.
"""

import io
import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np

_WEIGHTS = "model.bin"
_LARGEST = 63
_FLOAT32, _INT8 = 0, 1  # CTranslate2's numbers for them


def seven_bit_files(folder: Path) -> dict[str, BinaryIO]:
    """The files of a CTranslate2 model, in memory, with each matrix rounded to 7 bits by row."""
    files: dict[str, BinaryIO] = {
        file.name: io.BytesIO(file.read_bytes())
        for file in folder.iterdir()
        if file.name != _WEIGHTS and file.is_file()
    }
    files[_WEIGHTS] = rounded = io.BytesIO()
    with (folder / _WEIGHTS).open("rb") as stored:
        rounded.write(stored.read(4) + _read_name(stored) + stored.read(4))  # versions and family
        (count,), place, added = _read(stored, "I"), rounded.tell(), 0
        rounded.write(bytes(4))
        for _ in range(count):
            name = _read_name(stored)[2:-1]
            shape = _read(stored, "I" * _read(stored, "B")[0])
            kind, size = _read(stored, "BI")
            content = stored.read(size)
            if name.endswith(b"weight") and len(shape) == 2 and kind == _FLOAT32:
                matrix = np.frombuffer(content, np.float32).reshape(shape)
                largest = np.maximum(matrix.max(1), -matrix.min(1))
                scales = _LARGEST / np.where(largest > 0, largest, _LARGEST)
                _write(rounded, name + b"_scale", shape[:1], _FLOAT32, scales.tobytes())
                kind, content = _INT8, np.rint(matrix * scales[:, None]).astype(np.int8).tobytes()
                added += 1
            _write(rounded, name, shape, kind, content)
        rounded.write(stored.read())  # the names under which a matrix is shared
    rounded.seek(place)
    rounded.write(struct.pack("=I", count + added))
    rounded.seek(0)
    return files


def _read(file: BinaryIO, layout: str) -> tuple[int, ...]:
    return struct.unpack(f"={layout}", file.read(struct.calcsize(f"={layout}")))


def _read_name(file: BinaryIO) -> bytes:
    """A name as it is stored: its size in two bytes, its letters and a zero."""
    (size,) = _read(file, "H")
    return struct.pack("=H", size) + file.read(size)


def _write(file: BinaryIO, name: bytes, shape: tuple[int, ...], kind: int, content: bytes) -> None:
    layout = f"=H{len(name) + 1}sB{len(shape)}IBI"
    file.write(struct.pack(layout, len(name) + 1, name, len(shape), *shape, kind, len(content)))
    file.write(content)
