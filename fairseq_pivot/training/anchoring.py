"""`--anchor-text`: on that text, the model keeps the predictions of its parents.

This is distillation from a frozen copy (Li and Hoiem 2016, "Learning without Forgetting"). Its
gradient is zero until the model drifts, so the text need not be well translated, or make sense.
"""

import random
from argparse import Namespace
from collections.abc import Container
from pathlib import Path

import torch
from fairseq.data import Dictionary, LanguagePairDataset
from fairseq.models import BaseFairseqModel
from fairseq.tasks.translation import TranslationTask
from fairseq.utils import apply_to_sample
from torch import Tensor, nn
from torch.nn import functional

from fairseq_pivot.errors import PivotError
from fairseq_pivot.training.batching import Sample, keep_last_batch
from fairseq_pivot.training.tuned.forward import Forward
from fairseq_pivot.training.tuned.packing import Packed

_BATCH_TOKENS = 512  # where batches are counted in sentences


class Anchor:
    """One batch of the anchor text for each update, and the loss on it."""

    def __init__(
        self,
        task: TranslationTask,
        args: Namespace,
        teacher: BaseFairseqModel,
        known: Container[str],
    ) -> None:
        """`teacher` has the parents' weights. They have learnt to write the `known` pieces."""
        self._teacher, self._weight = teacher.eval().requires_grad_(False), args.anchor_weight
        self._unknown = torch.tensor([piece not in known for piece in task.tgt_dict.symbols])
        self._pad, tokens = task.tgt_dict.pad(), args.max_tokens or _BATCH_TOKENS
        files = (
            Path(f"{args.anchor_text}.{x}") for x in (task.cfg.source_lang, task.cfg.target_lang)
        )
        source, target = map(_read, files, (task.src_dict, task.tgt_dict), strict=True)
        if len(source) != len(target):
            raise PivotError(
                f"--anchor-text has {len(source):,} source lines and {len(target):,} target lines."
            )
        self._pairs = LanguagePairDataset(
            *(source, list(map(len, source)), task.src_dict),
            *(target, list(map(len, target)), task.tgt_dict),
            left_pad_source=task.cfg.left_pad_source,
            shuffle=False,
        )
        keep_last_batch(self._pairs)
        longest = tuple(min(tokens, positions) for positions in task.max_positions())
        rows, _ = self._pairs.filter_indices_by_size(self._pairs.ordered_indices(), longest)
        if not len(rows):
            raise PivotError("--anchor-text has no pair that fits into a batch.")
        self._batches = self._pairs.batch_by_size(rows, max_tokens=tokens)
        random.Random(args.seed).shuffle(self._batches)

    def loss(self, model: BaseFairseqModel, update: int, tuned: torch.dtype | None) -> Tensor:
        """The weighted cross-entropy for one token. `tuned` is the tuned step's precision."""
        rows, weights = self._batches[update % len(self._batches)], next(model.parameters())
        batch = self._pairs.collater([self._pairs[row] for row in rows])
        batch = apply_to_sample(lambda tensor: tensor.to(weights.device), batch)
        with torch.no_grad():
            logits = self._logits(self._teacher.to(weights), batch, tuned)
            wanted = logits.masked_fill_(self._unknown.to(weights.device), -torch.inf).softmax(1)
        # With dropout the two would differ from the start. cuDNN's LSTM must stay in training mode.
        modes = {module: module.training for module in model.modules()}
        for module in modes:
            module.training = isinstance(module, nn.RNNBase)
        loss = functional.cross_entropy(self._logits(model, batch, tuned), wanted)
        for module, mode in modes.items():
            module.training = mode
        return self._weight * loss

    def _logits(self, model: BaseFairseqModel, batch: Sample, tuned: torch.dtype | None) -> Tensor:
        """Target tokens x vocabulary, in fp32."""
        inputs = batch["net_input"]
        if not tuned:
            return model(**inputs)[0][batch["target"] != self._pad].float()
        source, target = (
            Packed(inputs[k], self._pad) for k in ("src_tokens", "prev_output_tokens")
        )
        features = Forward(source, target, tuned).features(model)[: target.count]
        return model.decoder.output_projection(features)


def _read(file: Path, dictionary: Dictionary) -> list[Tensor]:
    if not file.is_file():
        raise PivotError(f"--anchor-text: there is no file at {file}.")
    with file.open(encoding="utf-8", newline="\n") as lines:
        return [torch.tensor([*map(dictionary.index, s.split()), dictionary.eos()]) for s in lines]
