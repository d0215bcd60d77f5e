"""`--new-piece-rate`: the embeddings of pieces that the parents lack learn faster than the rest.

A rate that is gentle enough for a trained model would leave a new letter unlearnt.
"""

from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager

import torch
from fairseq.models import BaseFairseqModel
from fairseq.optim import FairseqOptimizer

from fairseq_pivot.transfer.checkpoint import ROW_PER_TOKEN, SIDES, Side


class NewPieces:
    def __init__(
        self, model: BaseFairseqModel, known: Mapping[Side, Container[str]], factor: float
    ) -> None:
        """`known` holds the pieces of each side's parent."""
        self._factor = factor
        self._rows: dict[str, list[int]] = {}
        for side in SIDES:
            symbols = getattr(model, side).dictionary.symbols
            rows = [row for row, piece in enumerate(symbols) if piece not in known[side]]
            self._rows |= {f"{side}.{table}": rows for table in ROW_PER_TOKEN if rows}

    @contextmanager
    def hastened(self, model: BaseFairseqModel, optimizer: FairseqOptimizer) -> Iterator[None]:
        """Multiply the change that the optimizer makes to their rows within the block."""
        # Under --fp16 it updates copies in fp32, and overwrites the model's tensors with those.
        halves, fulls = (getattr(optimizer, f"fp{bits}_params", ()) for bits in (16, 32))
        copies = dict(zip(halves, fulls, strict=True)) if isinstance(fulls, list) else {}
        tables = [
            (tensor.data, rows)
            for name, weights in model.named_parameters()
            if (rows := self._rows.get(name.replace("module.", "")))
            for tensor in {weights, copies.get(weights, weights)}
        ]
        earlier = [table[rows] for table, rows in tables]
        yield
        for (table, rows), before in zip(tables, earlier, strict=True):
            table[rows] = torch.lerp(before, table[rows], self._factor)
