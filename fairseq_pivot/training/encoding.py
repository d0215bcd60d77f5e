"""A faster `fairseq-preprocess`, which writes the same files."""

from collections.abc import Callable

import numpy as np
import torch
from fairseq.data import Dictionary
from fairseq.tokenizer import tokenize_line
from torch import Tensor


class QuickDictionary(Dictionary):
    """fairseq's own fills a tensor one id at a time, which is most of the time of binarizing."""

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
