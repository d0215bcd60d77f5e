"""A faster `fairseq-preprocess`, which writes the same files."""

import os
from collections.abc import Callable, Iterator
from typing import TextIO

import numpy as np
import torch
from fairseq import file_chunker_utils
from fairseq.data import Dictionary
from fairseq.tokenizer import tokenize_line
from torch import Tensor


def load_quick_dictionary(filename: str) -> Dictionary:
    """Load a dictionary that encodes quickly, and have fairseq read lines quickly too."""
    # This is the only call that fairseq-preprocess makes to a task.
    file_chunker_utils.ChunkLineIterator = _QuickLines
    return _QuickDictionary.load(filename)


class _QuickLines(file_chunker_utils.ChunkLineIterator):
    """Reads a whole file without asking for the position after each line, as fairseq does."""

    def __init__(self, fd: TextIO, start_offset: int, end_offset: int) -> None:
        super().__init__(fd, start_offset, end_offset)
        is_whole = start_offset == 0 and end_offset >= os.fstat(fd.fileno()).st_size
        self._whole_file = fd if is_whole else None

    def __iter__(self) -> Iterator[str]:
        if self._whole_file:
            return iter(self._whole_file)
        return super().__iter__()


class _QuickDictionary(Dictionary):
    """Builds a line's tensor at once, where fairseq fills it one id at a time."""

    def encode_line(
        self,
        line: str,
        line_tokenizer: Callable[[str], list[str]] = tokenize_line,
        add_if_not_exist: bool = True,
        consumer: Callable[[str, int], None] | None = None,
        append_eos: bool = True,
        reverse_order: bool = False,
    ) -> Tensor:
        words = line_tokenizer(line)[:: -1 if reverse_order else 1]
        ids = list(map(self.add_symbol if add_if_not_exist else self.index, words))
        if consumer:
            for word, number in zip(words, ids, strict=True):
                consumer(word, number)
        return torch.from_numpy(np.array(ids + [self.eos_index] * append_eos, np.int32))
