"""Noise on whole words (Lample et al. 2018), for a batch at a time."""

from dataclasses import dataclass

import torch
from fairseq.data import Dictionary
from torch import Tensor
from torch.nn import functional

from fairseq_pivot.errors import PivotError
from fairseq_pivot.text.marks import word_boundaries


@dataclass(frozen=True)
class Rates:
    drop: float  # the share of words that go
    blank: float  # the share that become one <unk>
    move: int  # the farthest that a word moves

    def __post_init__(self) -> None:
        if min(self.drop, self.blank, self.move) < 0 or self.drop + self.blank > 1:
            raise PivotError(
                "No --noise flag can be negative, and --noise-drop with --noise-blank is at most 1."
            )


class Noise:
    """Draws from torch's generator, which fairseq seeds for each update.

    So the noise is new whenever a sentence comes round, and a resumed training gets the same.
    """

    def __init__(self, dictionary: Dictionary, rates: Rates, left_pad: bool) -> None:
        self._dictionary, self._rates, self._left_pad = dictionary, rates, left_pad
        self._opens, self._closes = map(torch.tensor, word_boundaries(dictionary.symbols))

    def __call__(self, tokens: Tensor, rows: Tensor) -> Tensor:
        """Return `tokens` (sentences x length) with noise in the `rows` that are true."""
        pad, device, rates = self._dictionary.pad(), tokens.device, self._rates
        tokens, rows = tokens.cpu(), rows.cpu()[:, None]
        text = (tokens != pad) & (tokens != self._dictionary.eos())
        after_word = functional.pad((self._closes[tokens] | ~text)[:, :-1], (1, 0), value=True)
        first = text & (self._opens[tokens] | after_word)
        word = (first.cumsum(1) - 1).clamp_min(0)
        fate, shift = (torch.rand(tokens.shape).gather(1, word) for _ in range(2))

        dropped = text & rows & (fate < rates.drop)
        dropped &= (text & ~dropped).any(1, keepdim=True)  # no sentence loses every word
        blanked = text & rows & (fate >= 1 - rates.blank)
        tokens = tokens.masked_fill(blanked, self._dictionary.unk())
        tokens = tokens.masked_fill(dropped | (blanked & ~first), pad)

        width = tokens.size(1) + rates.move + 1
        place = torch.where(text, word + shift * rows * (rates.move + 1), width)
        place[tokens == pad] = -1 if self._left_pad else width + 1
        tokens = tokens.gather(1, place.argsort(dim=1, stable=True))
        return tokens[:, (tokens != pad).any(0)].to(device)
