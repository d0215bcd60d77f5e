"""CTranslate2 has no LSTM, so fairseq's beam search stands in for it."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.data.data_utils import collate_tokens
from fairseq.models.lstm import LSTMModel
from fairseq.sequence_generator import SequenceGenerator

from fairseq_pivot.inference import bundle
from fairseq_pivot.text.marks import is_filler
from fairseq_pivot.transfer.checkpoint import SIDES, Checkpoint


@dataclass(frozen=True)
class _Finished:
    """Like CTranslate2's asynchronous result, and like the result that it yields."""

    hypotheses: list[list[str]]
    scores: list[float]
    attention: list[list[list[float]]]

    def done(self) -> bool:
        return True

    def result(self) -> _Finished:
        return self


class FairseqTranslator:
    """As much of `ctranslate2.Translator` as the engine uses. It computes in fp32."""

    def __init__(
        self, folder: Path, manifest: bundle.Manifest, device: str, threads: int | None
    ) -> None:
        if threads:
            torch.set_num_threads(threads)
        checkpoint = Checkpoint.read(folder / bundle.CHECKPOINT)
        if record := checkpoint.record:
            bundle.check_dictionaries(folder, manifest, *(record["symbols"][s] for s in SIDES))
        self._source, self._target = (
            Dictionary.load(str(bundle.dictionary_path(folder, language)))
            for language in (manifest.source_lang, manifest.target_lang)
        )
        task = SimpleNamespace(source_dictionary=self._source, target_dictionary=self._target)
        self._model = LSTMModel.build_model(Namespace(**checkpoint.options("model")), task)
        self._model.load_state_dict(checkpoint.state["model"])
        self._model.eval().to(device)
        self._place, self.device = device, device.partition(":")[0]

        symbols = enumerate(self._target.symbols)
        fillers = [number for number, symbol in symbols if is_filler(symbol)]
        banned = torch.zeros(len(self._target), device=device)
        banned[[self._target.bos(), self._target.unk(), *fillers]] = -torch.inf
        output_layer = self._model.decoder.output_layer
        self._model.decoder.output_layer = lambda features: output_layer(features) + banned

    def translate_batch(
        self,
        batch: Sequence[Sequence[str]],
        beam_size: int,
        max_decoding_length: int,
        target_prefix: Sequence[Sequence[str]] | None = None,
        length_penalty: float = 1,
        num_hypotheses: int = 1,
        return_attention: bool = False,
        **_: Any,
    ) -> list[_Finished]:
        """The sentences of `batch` are equally long."""
        rows = [[*map(self._source.index, pieces), self._source.eos()] for pieces in batch]
        tokens = torch.tensor(rows, device=self._place)
        inputs = {"src_tokens": tokens, "src_lengths": torch.full((len(rows),), tokens.size(1))}
        search = SequenceGenerator(
            [self._model],
            self._target,
            beam_size,
            max_len_b=max_decoding_length,
            len_penalty=length_penalty,
        )
        forced = target_prefix and collate_tokens(
            [torch.tensor(list(map(self._target.index, pieces))) for pieces in target_prefix],
            self._target.pad(),
        ).to(self._place)
        results = []
        for found in search.generate([], {"net_input": inputs}, prefix_tokens=forced):
            best = found[:num_hypotheses]
            results.append(
                _Finished(
                    [[self._target[number] for number in h["tokens"][:-1].tolist()] for h in best],
                    [float(h["score"]) for h in best],
                    [_attention(h, tokens.size(1)) for h in best if return_attention],
                )
            )
        return results


def _attention(hypothesis: dict[str, torch.Tensor], source_length: int) -> list[list[float]]:
    """Target x source. A model without attention is taken to keep the order of the source."""
    if hypothesis["attention"].numel():
        return hypothesis["attention"].T.tolist()
    places = torch.linspace(0, source_length - 1, len(hypothesis["tokens"])).round().long()
    return torch.eye(source_length)[places].tolist()
