"""Carrying embedding and output rows from one dictionary to another, by token."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from fairseq_pivot.text.marks import JOINER, is_text, marks_word_starts, without_marks


@dataclass(frozen=True)
class TokenMap:
    """For each of the child's tokens, the parent rows that it starts from."""

    rows: list[list[int]]
    copied: int  # tokens that the parent has
    spelt: int  # new tokens that the parent's pieces spell
    fresh: int  # new tokens that they do not

    @classmethod
    def between(cls, parent: Sequence[str], child: Sequence[str]) -> TokenMap:
        known = {token: row for row, token in enumerate(parent)}
        # Pieces that agree on where words begin and end are tried first, then bare letters.
        spellings = [(_with_boundaries(parent), _with_boundaries(child)), (without_marks,) * 2]
        pieces = [
            ({of_parent(t): row for t, row in reversed(known.items()) if is_text(t)}, of_child)
            for of_parent, of_child in spellings
        ]

        def start_of(token: str) -> list[int]:
            if token in known:
                return [known[token]]
            attempts = (_spell(form(token), table) for table, form in pieces if is_text(token))
            return next(filter(None, attempts), [])

        rows = [start_of(token) for token in child]
        copied = sum(token in known for token in child)
        fresh = rows.count([])
        return cls(rows, copied, len(child) - copied - fresh, fresh)

    def carry(self, parent: Tensor, child: Tensor) -> Tensor:
        """The mean of each token's parent rows; a fresh token keeps its row of `child`.

        Args:
            parent: parent tokens x width, or a bias
            child: likewise for the child's tokens
        """
        counts = torch.tensor([len(rows) for rows in self.rows])
        flat = torch.tensor([row for rows in self.rows for row in rows], dtype=torch.long)
        table = parent.float().view(len(parent), -1)
        means = functional.embedding_bag(flat, table, counts.cumsum(0) - counts)
        return torch.where(counts[:, None] > 0, means, child.view_as(means)).view_as(child)


def _with_boundaries(dictionary: Sequence[str]) -> Callable[[str], str]:
    """A function that writes this dictionary's tokens so that they join by concatenation."""
    if marks_word_starts(dictionary):
        return str
    return lambda token: token.removesuffix(JOINER) if token.endswith(JOINER) else token + " "


def _spell(text: str, pieces: Mapping[str, int]) -> list[int]:
    """The rows of the fewest pieces that join to `text`; empty if none do."""
    best: dict[int, list[int]] = {0: []}
    for end in range(1, len(text) + 1):
        ways = [
            [*rows, pieces[text[start:end]]]
            for start, rows in best.items()
            if text[start:end] in pieces
        ]
        if ways:
            best[end] = min(ways, key=len)
    return best.get(len(text), [])
